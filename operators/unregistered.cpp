#include "operators/unregistered.h"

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

}  // namespace

void refuse_missing(const Node& missing) {
  const std::string& name = missing.attribute("name").string();
  if (!is_custom_name(name) || name.find_first_of("( ") != std::string::npos)
    refuse("{} is not supported", name);
  refuse(
      "{} is not supported until it is registered. Before loading the model, call register_operator with its "
      "schema, which is like \"{}\". Mark each tensor that it writes as Tensor(a!)",
      name, likely_schema(missing, name));
}

}  // namespace rushlight::core
