#include "runtime/ir/hints.h"

#include <algorithm>

#include "runtime/ir/notation.h"
#include "runtime/ir/typing.h"
#include "runtime/ops/registry.h"
#include "runtime/value/text.h"

namespace rushlight::core {
namespace {

TypePtr without_layouts(const TypePtr& type) {
  return map_leaves(type, [](const TypePtr& leaf) {
    return leaf->is(TypeKind::Tensor) ? Type::of(TypeKind::Tensor) : leaf;
  });
}

Schema schema_of(const Graph& body) {
  if (body.results().size() != 1) fail("the body of a hints_wrapper must have one result");
  Schema schema{
      .name = "hints_wrapper", .parameters = {}, .results = {without_layouts(body.results()[0]->type)}};
  for (const Var* parameter : body.parameters()) {
    using enum TypeKind;
    if (std::ranges::count(std::array{Tensor, Int, Float, Bool, Never}, parameter->type->kind) == 0) {
      refuse("hints_wrapper takes tensors, ints, floats and bools, but argument {} is {}",
             schema.parameters.size(), to_string(*parameter->type));
    }
    schema.parameters.push_back({parameter->name, without_layouts(parameter->type)});
  }
  return schema;
}

std::unique_ptr<Graph> with_checks(const Graph& body) {
  auto graph = std::make_unique<Graph>();
  Builder builder(*graph);
  std::vector<std::pair<size_t, Var*>> write_counts;
  for (const Var* parameter : body.parameters()) {
    Var* own = graph->add_parameter(parameter->type, parameter->name);
    if (!own->type->is(TypeKind::Tensor)) continue;
    write_counts.emplace_back(
        graph->parameters().size() - 1,
        builder.apply(the_operator("rl::write_count"), {own}, {Type::of(TypeKind::Int)}).output());
  }
  VarMap map;
  Var* result = builder.copy_body(body, graph->parameters(), map)[0];
  for (const auto& [position, count] : write_counts) {
    builder.apply(
        the_operator("rl::check_hinted_argument"),
        {graph->parameters()[position], builder.constant(static_cast<int64_t>(position)), count, result}, {});
  }
  graph->add_result(result);
  return graph;
}

const Value* find_in(std::span<const Value> pairs, std::string_view key) {
  for (const Value& pair : pairs) {
    if (children_of(pair)[0].string() == key) return &children_of(pair)[1];
  }
  return nullptr;
}

}  // namespace

Hinted::Hinted(std::shared_ptr<Graph> body, Node::Attributes hints)
    : body_(std::move(body)),
      hints_(std::move(hints)),
      function_(schema_of(*body_), [this] { return with_checks(*body_); }) {
  for (const auto& [key, value] : hints_) {
    if (!value.is_number() && !value.is(Value::Tag::String))
      refuse("a hint is an int, float, bool or string, but {:?} is {}", key, describe(value));
  }
}

std::string Hinted::summary() const {
  std::string text;
  for (const auto& [key, value] : hints_)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", literal_text_of(key), literal_text_of(value));
  return text;
}

Node& add_hints_wrapper(Builder& builder, std::shared_ptr<Hinted> hinted, const Vars& arguments) {
  Node& call = builder.add(NodeKind::Call, arguments, hinted->function().schema().results);
  call.callee = &hinted->function();
  call.payload = std::move(hinted);
  return call;
}

Value hints_of(const Node& node) {
  const Value* hints = node.find_attribute("hints");
  return hints != nullptr ? *hints : Value();
}

void set_hints(Node& node, const Value& hints) {
  if (!hints.is_none()) node.set_attribute("hints", hints);
}

void inherit_hints(Node& node, const Node& call) {
  const bool does_work = node.is(NodeKind::Operator) || node.is(NodeKind::Loop) || node.is(NodeKind::Call) ||
                         node.is(NodeKind::CallMethod);
  if (!does_work) return;
  Values pairs;
  const auto add = [&](const Value& key, const Value& value) {
    if (find_in(span_of(pairs), key.string()) == nullptr) pairs.push_back(make_tuple_value({key, value}));
  };
  if (const Hinted* hinted = Hinted::of(call)) {
    // As in a dict, the last of equal keys counts.
    std::for_each(hinted->hints().rbegin(), hinted->hints().rend(),
                  [&](const auto& hint) { add(hint.first, hint.second); });
  }
  const Value outer = hints_of(call);
  for (const Value& pair : children_of(outer)) add(children_of(pair)[0], children_of(pair)[1]);
  if (!pairs.empty()) set_hints(node, make_tuple_value(std::move(pairs)));
}

Value find_hint(const Node& node, std::string_view key) {
  const Value hints = hints_of(node);
  const Value* found = find_in(children_of(hints), key);
  return found != nullptr ? *found : Value();
}

bool is_switched_off(const Node& node, std::string_view key) {
  const Value hint = find_hint(node, key);
  return hint.is_number() && hint.real() == 0;
}

}  // namespace rushlight::core
