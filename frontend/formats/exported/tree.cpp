#include "frontend/formats/exported/tree.h"

#include "runtime/ir/nesting.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

/// A dict lists its keys. A dataclass lists its fields, and then those that are None.
std::optional<Json> keys_in(const Json& node) {
  const std::string type = node["type"].text();
  if (type == "collections.defaultdict") return node["context"]["dict_context"];
  const std::optional<Json> context = node.find("context");
  if (!context || !context->is_text() || !context->text().starts_with('[')) return std::nullopt;
  const Json keys = Json::parse(context->text());
  const std::vector<Json> items = keys.items();
  return !items.empty() && items[0].is_array() ? items[0] : keys;
}

Tree read_tree(const Json& node) {
  const Nesting nesting;
  Tree tree;
  const std::optional<Json> type = node.find("type");
  if (!type) return tree;
  for (const Json& child : node["children_spec"].items()) tree.children.push_back(read_tree(child));
  tree.kind = type->text() == "builtins.list" ? Tree::Kind::List : Tree::Kind::Tuple;
  const std::optional<Json> keys = keys_in(node);
  if (!keys || keys->items().size() != tree.children.size()) return tree;
  tree.kind = Tree::Kind::Dict;
  for (const Json& key : keys->items())
    tree.keys.push_back(key.is_text() ? Value(key.text()) : Value(key.integer()));
  return tree;
}

TypePtr container_type(const Tree& tree, const std::vector<TypePtr>& members, bool for_input) {
  if (tree.kind == Tree::Kind::Tuple || (tree.kind == Tree::Kind::List && for_input))
    return Type::tuple(members);
  const TypePtr item = members.empty() ? Type::of(TypeKind::Tensor) : Type::one_of(members);
  if (tree.kind == Tree::Kind::List) return Type::list(item);
  std::vector<TypePtr> keys;
  for (const Value& key : tree.keys) keys.push_back(type_of(key));
  return Type::dict(keys.empty() ? Type::of(TypeKind::String) : Type::one_of(keys), item);
}

template <class T>
T take_first(std::span<const T>& leaves) {
  if (leaves.empty()) fail("its signature has more values than its graph");
  return std::exchange(leaves, leaves.subspan(1))[0];
}

}  // namespace

Tree Tree::parse(std::string_view text) {
  const std::vector<Json> version_and_tree = Json::parse(text).items();
  if (version_and_tree.size() != 2 || version_and_tree[0].integer() != 1)
    refuse("its signature is of an unknown version");
  return read_tree(version_and_tree[1]);
}

size_t Tree::leaf_count() const {
  size_t count = kind == Kind::Leaf ? 1 : 0;
  for (const Tree& child : children) count += child.leaf_count();
  return count;
}

TypePtr Tree::type(std::span<const TypePtr>& leaves, bool for_input) const {
  if (kind == Kind::Leaf) return take_first(leaves);
  std::vector<TypePtr> members;
  for (const Tree& child : children) members.push_back(child.type(leaves, for_input));
  return container_type(*this, members, for_input);
}

Var* Tree::assemble(Writer& writer, std::span<Var* const>& leaves) const {
  if (kind == Kind::Leaf) return take_first(leaves);
  Vars members;
  Vars inputs;
  for (const Tree& child : children) {
    if (kind == Kind::Dict) inputs.push_back(writer.constant(keys[members.size()]));
    inputs.push_back(members.emplace_back(child.assemble(writer, leaves)));
  }
  const NodeKind constructor = kind == Kind::Tuple  ? NodeKind::TupleConstruct
                               : kind == Kind::List ? NodeKind::ListConstruct
                                                    : NodeKind::DictConstruct;
  return writer.builder.make(constructor, inputs, container_type(*this, types_of(members), false));
}

}  // namespace rushlight::core::exported
