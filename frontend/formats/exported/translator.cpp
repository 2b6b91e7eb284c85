#include "frontend/formats/exported/translator.h"

#include <algorithm>

#include "runtime/ir/nesting.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

constexpr std::string_view operator_prefix = "torch.ops.";
constexpr std::string_view higher_order_prefix = "torch.ops.higher_order.";

/// Python's functions of symbolic numbers whose operators have other names.
constexpr std::pair<std::string_view, std::string_view> renamed_functions[] = {
    {"_operator.truediv", "aten::div"},
    {"_operator.mod", "aten::remainder"},
    {"_operator.and_", "aten::__and__"},
    {"_operator.or_", "aten::__or__"},
    {"_operator.xor", "aten::__xor__"},
    {"_operator.lshift", "aten::__lshift__"},
    {"_operator.rshift", "aten::__rshift__"},
    {"torch.sym_not", "aten::__not__"},
    {"torch.sym_max", "prim::max"},
    {"torch.sym_min", "prim::min"},
    {"torch.sym_float", "aten::Float"},
    {"torch.sym_int", "aten::Int"},
    {"math.trunc", "aten::Int"},
    {"torch._sym_sqrt", "aten::sqrt"},
    {"torch.sym_sqrt", "aten::sqrt"}};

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
    value = writer_.convert(value, output.type, output.name);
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
  if (target.starts_with(higher_order_prefix)) {
    bind(outputs,
         call_higher_order(std::string_view(target).substr(higher_order_prefix.size()), given, outputs));
  } else if (target.starts_with(operator_prefix)) {
    bind(outputs, call_operator(target, given, outputs));
  } else {
    bind(outputs, {call_python(target, leaves_of(given.positional))});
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
  // Whether a view is possible depends on strides, which need not be those of the export.
  const std::string name = target == "torch.ops.aten.view.default" ? "aten::reshape" : operator_name(target);
  Arguments arguments;
  for (const Json& argument : given.positional) arguments.positional.push_back(value_of(argument));
  for (const auto& [keyword, argument] : given.named)
    arguments.named.emplace_back(keyword, value_of(argument));
  std::vector<std::string_view> names;
  for (const Json& input : nodes_[position_]["inputs"].items()) names.emplace_back(input["name"].text());
  names.erase(names.begin(), names.end() - std::ssize(given.positional) - std::ssize(given.named));
  return results_of(call_named(name, arguments, names, {}, outputs));
}

Var* Translator::call_python(std::string_view target, const Vars& inputs) {
  if (target == "_operator.pos" && inputs.size() == 1) return inputs[0];
  if (target == "torch.sym_ite" && inputs.size() == 3)
    return writer_.tuple_item(writer_.make_tuple({inputs[2], inputs[1]}),
                              writer_.call("aten::Int", {inputs[0]}));
  if (target == "torch.sym_sum") {
    Var* total = writer_.constant(0);
    for (Var* term : inputs) total = writer_.call("aten::add", {total, term});
    return total;
  }
  for (const auto& [function, name] : renamed_functions) {
    if (target == function) return writer_.call(name, Arguments{inputs});
  }
  const auto [module, function] = split_path(target);
  if (module != "_operator" && module != "math") return writer_.missing(std::string(target), inputs);
  return writer_.call(fmt::format("aten::{}", function), Arguments{inputs});
}

Vars inline_graph(const Json& argument, Writer& writer, const Vars& inputs) {
  return Translator(argument["as_graph"]["graph"], writer).run(inputs);
}

}  // namespace rushlight::core::exported
