#include "runtime/ir/hints.h"

#include "runtime/value/containers.h"

namespace rushlight::core {

const Value* find_hint_in(std::span<const Value> pairs, std::string_view key) {
  for (const Value& pair : pairs) {
    if (children_of(pair)[0].string() == key) return &children_of(pair)[1];
  }
  return nullptr;
}

Value merged_hints(const Value& inner, const Value& outer) {
  if (inner.is_none() || outer.is_none()) return inner.is_none() ? outer : inner;
  Values pairs = inner.tuple().items();
  for (const Value& pair : children_of(outer)) {
    if (find_hint_in(span_of(pairs), children_of(pair)[0].string()) == nullptr) pairs.push_back(pair);
  }
  return make_tuple_value(std::move(pairs));
}

bool takes_hints(const Node& node) {
  return node.is(NodeKind::Operator) || node.is(NodeKind::Loop) || node.is(NodeKind::Call) ||
         node.is(NodeKind::CallMethod);
}

Value hints_within(const Node& node, const Value& around) { return merged_hints(hints_of(node), around); }

Value hints_of(const Node& node) {
  const Value* hints = node.find_attribute("hints");
  return hints != nullptr ? *hints : Value();
}

void set_hints(Node& node, const Value& hints) {
  if (!hints.is_none()) node.set_attribute("hints", hints);
}

void inherit_hints(Node& node, const Node& call) {
  if (takes_hints(node)) set_hints(node, merged_hints(hints_of(node), hints_of(call)));
}

Value find_hint(const Node& node, std::string_view key) {
  const Value hints = hints_of(node);
  const Value* found = find_hint_in(children_of(hints), key);
  return found != nullptr ? *found : Value();
}

bool is_switched_off(const Node& node, std::string_view key) {
  const Value hint = find_hint(node, key);
  return hint.is_number() && hint.real() == 0;
}

}  // namespace rushlight::core
