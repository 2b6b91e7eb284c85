#include "frontend/formats/exported/translator.h"

#include <algorithm>

#include "frontend/formats/exported/python_numbers.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

constexpr std::string_view operator_prefix = "torch.ops.";
constexpr std::string_view higher_order_prefix = "torch.ops.higher_order.";

/// These wrap an unsigned number around to an integer tensor's dtype. Most others raise.
constexpr std::string_view wrapping_operators[] = {
    "add",        "sub",         "rsub",    "mul",    "div",     "floor_divide", "remainder", "fmod",
    "eq",         "ne",          "lt",      "le",     "gt",      "ge",           "isin",      "bitwise_and",
    "bitwise_or", "bitwise_xor", "__and__", "__or__", "__xor__", "__iand__",     "__ior__",   "__ixor__"};

/// The last place that a Python traceback names.
std::string innermost_line(std::string_view trace) {
  constexpr std::string_view file_mark = "File \"";
  constexpr std::string_view line_mark = "\", line ";
  const size_t file = trace.rfind(file_mark);
  const size_t line = trace.find(line_mark, file);
  if (line == std::string_view::npos || line < file + file_mark.size()) return {};
  const std::string_view number = trace.substr(line + line_mark.size());
  return fmt::format("{}:{}", trace.substr(file + file_mark.size(), line - file - file_mark.size()),
                     number.substr(0, number.find_first_not_of("0123456789")));
}

LocationPtr location_of(const Json& node, LocationPtr caller) {
  const std::optional<Json> metadata = node.find("metadata");
  const std::optional<Json> trace = metadata ? metadata->find("stack_trace") : std::nullopt;
  const auto source = std::make_shared<Source>(Source{"model.json", {}, {}});
  source->find_original = [line = trace ? innermost_line(trace->text()) : ""](size_t) { return line; };
  const auto name = std::make_shared<std::string>(node.find("name").value_or(node["target"]).text());
  return std::make_shared<Location>(Location{source, 0, name, std::move(caller)});
}

std::string schema_text(const std::string& name, const Arguments& arguments,
                        const std::vector<std::string_view>& names,
                        const std::vector<std::string_view>& written, std::span<const Argument> outputs) {
  Vars inputs = arguments.positional;
  for (const auto& [keyword, var] : arguments.named) inputs.push_back(var);
  std::string parameters;
  for (size_t index = 0; index < inputs.size(); ++index) {
    std::string type = is_never(inputs[index]) ? "Tensor" : ir_text_of(*inputs[index]->type);
    if (type == "NoneType") type = "Tensor?";
    if (type.starts_with("Tensor") && std::ranges::count(written, names[index]) > 0)
      type.insert(6, fmt::format("({}!)", static_cast<char>('a' + index % 26)));
    parameters += fmt::format("{}{} {}", index == 0 ? "" : ", ", type, names[index]);
  }
  std::vector<TypePtr> results;
  for (const Argument& output : outputs) {
    if (!output.type->is(TypeKind::None)) results.push_back(output.type);
  }
  return fmt::format("{}({}) -> {}", name, parameters,
                     ir_text_of(results.size() == 1 ? *results[0] : *Type::tuple(results)));
}

Var* missing_until_decomposed(Writer& writer, std::string what) {
  Var* result = writer.missing(std::move(what));
  result->node()->set_attribute("advice",
                                "call run_decompositions() on the exported program before saving it");
  return result;
}

}  // namespace

const Json& Translator::Given::operator[](size_t index) const {
  if (index >= positional.size()) fail("a node has {} arguments, which is too few", positional.size());
  return positional[index];
}

Translator::Translator(const Json& graph, Writer& writer, std::vector<std::string> expendable)
    : graph_(graph), writer_(writer), nodes_(graph["nodes"].items()), expendable_(std::move(expendable)) {}

Vars Translator::run(const Vars& inputs) {
  const Nesting nesting;
  const std::vector<Argument> declared = read_arguments(graph_["inputs"]);
  if (declared.size() != inputs.size())
    fail("a graph takes {} inputs, but gets {}", declared.size(), inputs.size());
  bind(declared, inputs);
  const LocationPtr caller = writer_.builder.location;
  for (; position_ < nodes_.size(); ++position_) {
    writer_.builder.location = location_of(nodes_[position_], caller);
    translate(nodes_[position_]);
  }
  writer_.builder.location = caller;
  Vars outputs;
  for (const Json& output : graph_["outputs"].items()) outputs.push_back(value_of(output));
  return outputs;
}

Var* Translator::value_of(const Argument& argument) {
  if (argument.kind == Argument::Kind::Literal) return writer_.constant(argument.literal);
  if (argument.kind == Argument::Kind::WideInteger)
    return writer_.missing(fmt::format("an int as large as {} in this place", argument.literal.real()));
  if (argument.kind == Argument::Kind::Name) {
    const auto found = values_.find(argument.name);
    if (found == values_.end()) fail("the graph uses {:?} before it makes it", argument.name);
    return found->second;
  }
  Vars items;
  for (const Argument& item : argument.items) items.push_back(value_of(item));
  const auto never = std::ranges::find_if(items, is_never);
  return never != items.end() ? *never : writer_.make_list(items);
}

Vars Translator::leaves_of(std::span<const Json> arguments) {
  Vars leaves;
  for (const Json& json : arguments) {
    const Argument argument = read_argument(json);
    if (argument.kind != Argument::Kind::List) leaves.push_back(value_of(argument));
    for (const Argument& item : argument.items) leaves.push_back(value_of(item));
  }
  return leaves;
}

void Translator::bind(const Argument& output, Var* value) {
  if (output.kind == Argument::Kind::Name) {
    const bool is_loose = has_kind(value, TypeKind::Scalar) || has_kind(value, TypeKind::Float);
    if (output.type->is(TypeKind::Bool) && has_kind(value, TypeKind::Scalar))
      value = writer_.call("aten::Bool", {value});
    if (output.type->is(TypeKind::Int) && is_loose) value = writer_.call("aten::Int", {value});
    if (has_kind(value, TypeKind::Union)) value = writer_.cast(value, without_none(value->type));
    const bool is_subclass =
        output.type->is(TypeKind::Tensor) && has_kind(value, TypeKind::Tuple) && !value->type->name.empty();
    if (!is_subclass) value = writer_.convert(value, output.type, output.name);
    if (value->name.empty()) value->name = output.name;
    values_[output.name] = value;
  } else if (output.kind == Argument::Kind::List && has_kind(value, TypeKind::List)) {
    const std::vector<TypePtr> types(output.items.size(), value->type->parts[0]);
    bind(output.items, writer_.builder.add(NodeKind::ListUnpack, {value}, types).outputs());
  } else if (output.kind == Argument::Kind::List) {
    bind(output.items, {value});
  }
}

void Translator::bind(const std::vector<Argument>& outputs, const Vars& values) {
  if (values.size() == 1 && is_never(values[0])) {
    for (const Argument& output : outputs) bind(output, values[0]);
  } else if (outputs.size() == values.size()) {
    for (size_t index = 0; index < outputs.size(); ++index) bind(outputs[index], values[index]);
  } else if (outputs.size() == 1 && outputs[0].kind == Argument::Kind::List) {
    bind(outputs[0].items, values);
  } else if (std::ranges::any_of(
                 outputs, [](const Argument& output) { return output.kind != Argument::Kind::Literal; })) {
    fail("a node has {} results, but the graph expects {}", values.size(), outputs.size());
  }
}

void Translator::translate(const Json& node) {
  constexpr int keyword = 2;
  Given given;
  for (const Json& input : node["inputs"].items()) {
    const std::optional<Json> kind = input.find("kind");
    if (kind && kind->integer() == keyword) {
      given.named.emplace_back(input["name"].text(), input["arg"]);
    } else {
      given.positional.push_back(input["arg"]);
    }
  }
  const std::string target = node["target"].text();
  const std::vector<Argument> outputs = read_arguments(node["outputs"]);
  if (target.starts_with("torch._functorch.") || target.starts_with("torch._C._functorch.") ||
      target.starts_with("torch.autograd.forward_ad.")) {
    bind(outputs, {missing_until_decomposed(writer_, "vmap or jvp in an exported graph")});
  } else if (target.starts_with(higher_order_prefix)) {
    bind(outputs,
         call_higher_order(std::string_view(target).substr(higher_order_prefix.size()), given, outputs));
  } else if (target.starts_with(operator_prefix)) {
    bind(outputs, call_operator(target, given, outputs));
  } else {
    bind(outputs, {call_number_function(target, given, outputs)});
  }
}

/// "aten::add" for "torch.ops.aten.add.Tensor".
std::string Translator::operator_name(std::string_view target) {
  if (target.starts_with(operator_prefix)) target.remove_prefix(operator_prefix.size());
  const auto [space, name] = split_path(split_path(target).first);
  if (space == "rl") refuse("{} is not supported", target);
  return fmt::format("{}::{}", space, name);
}

Vars Translator::results_of(Var* value) {
  return has_kind(value, TypeKind::Tuple) ? writer_.unpack_tuple(value) : Vars{value};
}

Var* Translator::call_named(const std::string& name, const Arguments& arguments,
                            const std::vector<std::string_view>& names,
                            const std::vector<std::string_view>& written, std::span<const Argument> outputs) {
  Var* result = writer_.call(name, arguments);
  if (!is_custom_name(name) || !result->is_made_by(NodeKind::Missing)) return result;
  if (result->node()->attribute("name").string() == name && result->name.empty())
    result->node()->set_attribute("schema", schema_text(name, arguments, names, written, outputs));
  return result;
}

Vars Translator::call_operator(const std::string& target, const Given& given,
                               const std::vector<Argument>& outputs) {
  // It repeats what the checks of the arguments imply, and names the device of the export.
  if (target == "torch.ops.aten._assert_tensor_metadata.default") return {};
  if (target == "torch.ops.export.access_subclass_inner_tensor.default") return {inner_tensor(given)};
  std::vector<std::string_view> names;
  for (const Json& input : nodes_[position_]["inputs"].items()) names.emplace_back(input["name"].text());
  names.erase(names.begin(), names.end() - std::ssize(given.positional) - std::ssize(given.named));
  const std::string name = operator_name(target);
  const auto operand = [&](const Json& json, std::string_view parameter) {
    const Argument argument = read_argument(json);
    if (argument.kind != Argument::Kind::WideInteger) return value_of(argument);
    return wide_operand(argument, name, parameter, computed_dtypes(given, outputs));
  };
  Arguments arguments;
  for (const Json& argument : given.positional)
    arguments.positional.push_back(operand(argument, names[arguments.positional.size()]));
  for (const auto& [keyword, argument] : given.named)
    arguments.named.emplace_back(keyword, operand(argument, keyword));
  if (std::ranges::any_of(arguments.positional,
                          [](const Var* var) { return has_kind(var, TypeKind::Tuple); }))
    return {missing_until_decomposed(writer_, name + " on a subclass of Tensor")};
  if (is_autocasting_) autocast(name, given, outputs, arguments);
  if (Var* fused = fuse_integer_product(name, arguments)) return {fused};
  return results_of(call_named(name, arguments, names, {}, outputs));
}

std::vector<DType> Translator::computed_dtypes(const Given& given,
                                               const std::vector<Argument>& outputs) const {
  std::vector<DType> dtypes;
  const auto add = [&](const Argument& value) {
    if (value.kind == Argument::Kind::Name && value.type->is(TypeKind::Tensor))
      dtypes.push_back(read_dtype(graph_["tensor_values"][value.name]["dtype"]));
  };
  std::ranges::for_each(outputs, add);
  // A comparison computes in its operands' dtype.
  if (dtypes.empty() || dtypes[0] == DType::Bool) {
    for (const Json& operand : given.positional) add(read_argument(operand));
  }
  return dtypes;
}

Var* Translator::wide_operand(const Argument& number, std::string_view name, std::string_view parameter,
                              const std::vector<DType>& dtypes) {
  if (std::ranges::any_of(dtypes, [](DType dtype) { return category(dtype) >= category(DType::F32); }))
    return writer_.constant(number.literal);
  if (!number.bits || !name.starts_with("aten::")) return value_of(number);
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  if (parameter == "max" && (name.starts_with("clamp") || name == "clip")) return writer_.constant(INT64_MAX);
  const bool wraps = parameter != "alpha" && std::ranges::count(wrapping_operators, name) > 0;
  return wraps || std::ranges::count(dtypes, DType::U64) > 0 ? writer_.constant(*number.bits)
                                                             : value_of(number);
}

Var* Translator::call_number_function(std::string_view target, const Given& given,
                                      const std::vector<Argument>& outputs) {
  Vars inputs;
  for (const Json& json : given.positional) {
    const Argument argument = read_argument(json);
    if (argument.kind == Argument::Kind::WideInteger && only_needs_magnitudes(target)) {
      inputs.push_back(writer_.constant(argument.literal));
    } else {
      std::ranges::copy(leaves_of({&json, 1}), std::back_inserter(inputs));
    }
  }
  // An int to a negative power is a float.
  if (target == "_operator.pow" && !inputs.empty() && !outputs.empty() &&
      outputs[0].type->is(TypeKind::Float))
    inputs[0] = writer_.call("aten::Float", {inputs[0]});
  return call_python(writer_, target, inputs);
}

Vars Translator::inline_graph(const Json& argument, Writer& writer, const Vars& inputs) const {
  Translator inner(argument["as_graph"]["graph"], writer);
  inner.is_autocasting_ = is_autocasting_;
  return inner.run(inputs);
}

}  // namespace rushlight::core::exported
