#include "runtime/ir/text/printer.h"

#include <algorithm>

#include "runtime/ir/function.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/notation.h"

namespace rushlight::core {
namespace {

/// Appends to a comma-separated list.
void add_item(std::string& list, std::string_view item) {
  if (!list.empty() && !item.empty()) list += ", ";
  list += item;
}

std::string members_text_of(const Type& type) {
  std::string text;
  for (const TypePtr& part : type.parts) add_item(text, ir_text_of(*part));
  return "(" + text + ")";
}

std::string text_of(const SymbolicLayout& layout) {
  std::string text;
  for (const Size size : layout.sizes) add_item(text, to_string(size));
  if (layout.rank() > 0) add_item(text, "strides=" + to_string(layout.strides));
  return fmt::format("{}({})", ir_name_of(layout.dtype), text);
}

std::string attributes_of(const Node& node) {
  std::string text;
  if (node.is(NodeKind::AutoFunctionalized)) text = "op=" + literal_text_of(node.op->schema.name);
  if (node.callee != nullptr && HintedBody::of(node) == nullptr)
    text = "name=" + literal_text_of(node.callee->schema().name);
  for (const auto& [key, value] : node.attributes) {
    if (value.is_none()) continue;
    add_item(text, key + "=" + literal_text_of(value.is(Value::Tag::Bool) ? Value(value.integer()) : value));
  }
  if (const auto* asked = dynamic_cast<const TypePayload*>(node.payload.get())) {
    add_item(text, "types=[" + ir_text_of(*asked->type) + "]");
  } else if (node.payload) {
    add_item(text, node.payload->summary());
  }
  return text.empty() ? text : "[" + text + "]";
}

class Printer {
 public:
  explicit Printer(bool keep_names) : keep_names_(keep_names) {}

  std::string print(const Graph& graph) {
    add_line(0, "graph(" + declare(graph.parameters(), ",\n      ") + "):");
    print_nodes(graph, 1);
    add_line(1, "return " + mention(graph.results()));
    return std::move(text_);
  }

 private:
  void add_line(size_t depth, std::string_view line) {
    text_.append(2 * depth, ' ').append(line).append("\n");
  }

  std::string fresh_name(const Var& var) {
    if (!keep_names_ || var.name.empty()) return std::to_string(numbered_++);
    std::string name = var.name;
    while (!repeats_.emplace(name, 0).second) name = fmt::format("{}.{}", var.name, ++repeats_[var.name]);
    return name;
  }

  /// Names a value when it is first met, so that a broken graph prints too.
  const std::string& name_of(const Var* var) {
    std::string& name = names_[var];
    if (name.empty()) name = "%" + fresh_name(*var);
    return name;
  }

  std::string declare(const Vars& vars, std::string_view separator = ", ") {
    std::string text;
    for (const Var* var : vars) {
      if (!text.empty()) text += separator;
      text += name_of(var) + " : " + ir_text_of(*var->type);
    }
    return text;
  }

  std::string mention(const Vars& vars) {
    std::string text;
    for (const Var* var : vars) add_item(text, name_of(var));
    return "(" + text + ")";
  }

  void print_nodes(const Block& block, size_t depth) {
    for (const Node* node : block.nodes()) print_node(*node, depth);
  }

  void print_node(const Node& node, size_t depth) {
    const std::string outputs = declare(node.outputs());
    const HintedBody* hinted = HintedBody::of(node);
    const bool is_operator = node.op != nullptr && !node.is(NodeKind::AutoFunctionalized);
    const std::string_view name = is_operator         ? node.op->schema.name
                                  : hinted != nullptr ? hints_wrapper_name
                                                      : core::name_of(node.kind);
    add_line(depth, fmt::format("{} = {}{}{}", outputs, name, attributes_of(node), mention(node.inputs())));
    if (node.payload) print_details(node.payload->details(), depth + 2);
    if (hinted != nullptr) print_block(hinted->body(), 0, depth);
    for (size_t index = 0; const auto& block : node.blocks()) print_block(*block, index++, depth);
  }

  void print_block(const Block& block, size_t index, size_t depth) {
    add_line(depth + 1, fmt::format("block{}({}):", index, declare(block.parameters())));
    print_nodes(block, depth + 2);
    add_line(depth + 2, "-> " + mention(block.results()));
  }

  void print_details(std::string_view details, size_t depth) {
    while (!details.empty()) {
      const std::string_view line = details.substr(0, details.find('\n'));
      add_line(depth, line);
      details.remove_prefix(std::min(line.size() + 1, details.size()));
    }
  }

  bool keep_names_;
  std::string text_;
  size_t numbered_ = 0;
  std::unordered_map<const Var*, std::string> names_;
  std::unordered_map<std::string, size_t> repeats_;
};

}  // namespace

std::string to_string(const Graph& graph, bool keep_names) { return Printer(keep_names).print(graph); }

std::string ir_text_of(const Type& type) {
  switch (type.kind) {
    case TypeKind::None: return "NoneType";
    case TypeKind::Tensor:
      return type.layout ? text_of(*type.layout) : type.is_defined == false ? "Tensor[Undefined]" : "Tensor";
    case TypeKind::List: return ir_text_of(*type.parts[0]) + "[]";
    case TypeKind::Tuple: return members_text_of(type);
    case TypeKind::Dict: return "Dict" + members_text_of(type);
    case TypeKind::Union:
      if (type.parts.size() == 2 && type.parts[1]->is(TypeKind::None))
        return ir_text_of(*type.parts[0]) + "?";
      return "Union" + members_text_of(type);
    default: return to_string(type);
  }
}

}  // namespace rushlight::core
