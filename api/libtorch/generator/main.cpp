// Writes libtorch's operators from the registry's schemas: each as a function, and as a method of its `self`.
// Usage: generate_operators FUNCTIONS.inc METHODS.inc DEFINITIONS.cpp

#include <fmt/format.h>

#include <cstdio>
#include <fstream>
#include <set>
#include <sstream>

#include "api/libtorch/generator/signature.h"
#include "operators/registry.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// Written by hand, or a part of the script language that libtorch has no function for.
const std::set<std::string_view> left_out = {
    // By hand.
    "backward", "cpu", "cuda", "data", "device", "dim", "element_size", "get_device", "grad", "is_complex",
    "is_contiguous", "is_floating_point", "item", "ndimension", "numel", "select", "size", "sizes",
    "storage_offset", "stride", "strides", "tensor", "to", "type_as",
    // Of the language, or keywords of C++.
    "as_tensor", "bool", "byte", "char", "double", "float", "half", "int", "len", "long", "short", "str",
    "type"};

std::string parameter_list(const std::vector<CppSignature::Parameter>& parameters, bool with_defaults) {
  std::vector<std::string> texts;
  for (const auto& [type, name, default_value] : parameters)
    texts.push_back(type + " " + name +
                    (with_defaults && !default_value.empty() ? " = " + default_value : ""));
  return fmt::format("{}", fmt::join(texts, ", "));
}

class OperatorWriter {
 public:
  void add(const std::string& operator_name, size_t overload, CppSignature signature) {
    if (!make_unambiguous(signature.name, signature.parameters)) return;
    functions += fmt::format("{} {}({});\n", signature.result, signature.name,
                             parameter_list(signature.parameters, true));
    const std::string start = !signature.target.empty() ? fmt::format("apply_to({}, ", signature.target)
                              : signature.has_options   ? "apply_with(options, "
                                                        : fmt::format("apply_for<{}>(", signature.result);
    definitions += fmt::format(
        "{} {}({}) {{\n  static constinit const eager::Operator op_(\"{}\", {});\n  return {}op_, "
        "{{{}}});\n}}\n",
        signature.result, signature.name, parameter_list(signature.parameters, false), operator_name,
        overload, start, fmt::join(signature.operands, ", "));
    if (signature.target != "out") add_method(signature);
  }

  std::string functions;
  std::string methods;
  std::string definitions;

 private:
  /// Where two overloads take the same arguments, script chooses the first. C++ would refuse to choose, so
  /// the later one loses the defaults that let it compete. False if that leaves nothing of it.
  bool make_unambiguous(std::string call, std::vector<CppSignature::Parameter>& parameters) {
    std::vector<std::string> calls{call};  // With no argument, with one, and so on.
    for (const CppSignature::Parameter& parameter : parameters) calls.push_back(call += "," + parameter.type);
    if (!calls_.insert(call).second) return false;
    bool has_default = true;
    for (size_t index = parameters.size(); index-- > 0;) {
      has_default =
          has_default && !parameters[index].default_value.empty() && calls_.insert(calls[index]).second;
      if (!has_default) parameters[index].default_value.clear();
    }
    return true;
  }

  void add_method(const CppSignature& signature) {
    std::vector<CppSignature::Parameter> rest;
    std::vector<std::string> arguments;
    for (const CppSignature::Parameter& parameter : signature.parameters) {
      const bool is_self = parameter.name == "self" && parameter.type == "const Tensor&";
      arguments.push_back(is_self ? "*this" : parameter.name);
      if (!is_self) rest.push_back(parameter);
    }
    if (rest.size() == arguments.size() || !make_unambiguous("Tensor::" + signature.name, rest)) return;
    methods +=
        fmt::format("{} {}({}) const;\n", signature.result, signature.name, parameter_list(rest, true));
    definitions +=
        fmt::format("{} Tensor::{}({}) const {{ return libtorch::{}({}); }}\n", signature.result,
                    signature.name, parameter_list(rest, false), signature.name, fmt::join(arguments, ", "));
  }

  std::set<std::string> calls_;
};

/// Leaving a file alone spares the build from compiling all that includes it.
void write_if_changed(const std::string& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  if (old.view() != text) replace_file(path, text);
}

void generate(char** paths) {
  constexpr std::string_view space = "aten::";
  std::set<std::string> names;
  for (const std::string& name : operator_names()) {
    if (!name.starts_with(space) || std::isupper(name[space.size()]) != 0 ||
        left_out.contains(name.substr(space.size())))
      continue;
    names.insert(name);
    if (!name.ends_with('_')) names.insert(name + "_");  // The registry derives it if it can.
  }
  OperatorWriter writer;
  for (const std::string& name : names) {
    for (size_t overload = 0; const Operator* op : find_operators(name)) {
      if (const std::optional<CppSignature> signature = CppSignature::of(op->schema)) {
        for (const CppSignature& one : signature->overloads()) writer.add(name, overload, one);
      }
      ++overload;
    }
  }
  const std::string head = "// Generated from the operator registry by api/libtorch/generator.\n";
  write_if_changed(paths[0], head + writer.functions);
  write_if_changed(paths[1], head + writer.methods);
  write_if_changed(paths[2], head +
                                 "#include \"api/libtorch/apply.h\"\n\nnamespace rushlight::libtorch "
                                 "{\nusing namespace detail;\n\n" +
                                 writer.definitions + "}\n");
}

}  // namespace
}  // namespace rushlight::core

int main(int count, char** arguments) try {
  if (count != 4)
    rushlight::core::fail("usage: generate_operators FUNCTIONS.inc METHODS.inc DEFINITIONS.cpp");
  rushlight::core::generate(arguments + 1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
