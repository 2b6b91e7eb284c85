#include "frontend/formats/exported/tree.h"

#include <algorithm>

#include "runtime/ir/nesting.h"
#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core::exported {
namespace {

Json parse_keys(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Error&) {
    refuse("its signature has the keys {}, which are no JSON; keys cannot be infinite or NaN", text);
  }
}

/// A dict lists its keys. A dataclass lists its fields, and then those that are None.
std::optional<Json> keys_in(const Json& node) {
  const std::string type = node["type"].text();
  if (type == "collections.defaultdict") return node["context"]["dict_context"];
  const std::optional<Json> context = node.find("context");
  if (!context || !context->is_text() || !context->text().starts_with('[')) return std::nullopt;
  const Json keys = parse_keys(context->text());
  const std::vector<Json> items = keys.items();
  // A dict's first key may be a tuple.
  const bool is_dict = type.ends_with("dict") || type.ends_with("Dict");
  return !is_dict && !items.empty() && items[0].is_array() ? items[0] : keys;
}

Value read_key(const Json& key) {
  const Nesting nesting;
  if (!key.is_array()) {
    if (const std::optional<Value> plain = key.plain_value()) return *plain;
    refuse("a dict in its signature has a key that is no string, number, bool, None or tuple of these");
  }
  Values items;
  for (const Json& item : key.items()) items.push_back(read_key(item));
  return make_tuple_value(std::move(items));
}

std::optional<Json> fields_in(const Json& node, const std::optional<Json>& named_tuples) {
  const std::optional<Json> entry = named_tuples ? named_tuples->find(node["context"].text()) : std::nullopt;
  return entry ? entry->find("field_names") : std::nullopt;
}

Tree read_tree(const Json& node, const std::optional<Json>& named_tuples) {
  const Nesting nesting;
  Tree tree;
  const std::optional<Json> type = node.find("type");
  if (!type) return tree;
  for (const Json& child : node["children_spec"].items())
    tree.children.push_back(read_tree(child, named_tuples));
  tree.kind = type->text() == "builtins.list" ? Tree::Kind::List : Tree::Kind::Tuple;
  const bool is_named_tuple = type->text() == "collections.namedtuple";
  const std::optional<Json> keys = is_named_tuple ? fields_in(node, named_tuples) : keys_in(node);
  if (!keys || keys->items().size() != tree.children.size()) return tree;
  if (!is_named_tuple) tree.kind = Tree::Kind::Dict;
  for (const Json& key : keys->items()) tree.keys.push_back(read_key(key));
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

Tree Tree::parse(std::string_view text, const std::optional<Json>& named_tuples) {
  const std::vector<Json> version_and_tree = Json::parse(text).items();
  if (version_and_tree.size() != 2 || version_and_tree[0].integer() != 1)
    refuse("its signature is of an unknown version");
  return read_tree(version_and_tree[1], named_tuples);
}

std::optional<size_t> Tree::position_of(const Value& key) const {
  const auto found = std::ranges::find_if(keys, [&](const Value& own) { return identical(own, key); });
  if (found != keys.end()) return found - keys.begin();
  if (kind == Kind::Dict || !key.is(Value::Tag::Int)) return std::nullopt;
  const auto index = static_cast<size_t>(key.integer());
  return index < children.size() ? std::optional(index) : std::nullopt;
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
