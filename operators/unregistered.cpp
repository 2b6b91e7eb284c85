#include "operators/unregistered.h"

#include <algorithm>
#include <array>

#include "operators/added_operators.h"
#include "runtime/ir/text/printer.h"
#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

std::string likely_schema(const Node& missing, const std::string& name) {
  if (const Value* known = missing.find_attribute("schema")) return known->string();
  std::string parameters;
  for (size_t index = 0; const Var* input : missing.inputs()) {
    parameters += fmt::format("{}{} arg{}", index == 0 ? "" : ", ", ir_text_of(*input->type), index);
    ++index;
  }
  const bool is_used = !missing.outputs().empty() && !missing.output()->uses().empty();
  return fmt::format("{}({}) -> {}", name, parameters, is_used ? "Tensor" : "()");
}

/// No host can register these, since they take packed parameters or quantized tensors.
bool is_pytorchs_own(std::string_view name) {
  return std::ranges::count(std::array{"quantized", "_quantized", "prepacked", "mkldnn", "mkldnn_prepacked",
                                       "onednn", "sparse", "export"},
                            name.substr(0, name.find("::"))) > 0;
}

}  // namespace

void refuse_missing(const Node& missing) {
  const std::string& name = missing.attribute("name").string();
  if (const Value* advice = missing.find_attribute("advice"))
    refuse("{} is not supported; {}", name, advice->string());
  if (name == "prim::ConstantMKLDNNTensor")
    refuse(
        "the file lacks the weights that optimize_for_inference converted; save the model before that step");
  if (!is_custom_name(name) || is_pytorchs_own(name) || name.find_first_of("( ") != std::string::npos)
    refuse("{} is not supported", name);
  refuse(
      "{} is not supported until it is registered. Before loading the model, call register_operator with its "
      "schema, which is like \"{}\". Mark each tensor that it writes as Tensor(a!)",
      name, likely_schema(missing, name));
}

}  // namespace rushlight::core
