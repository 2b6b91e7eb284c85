#include "frontend/script/hints_wrapper.h"

#include <algorithm>

#include "frontend/script/recompute.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/typing.h"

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

}  // namespace

Hinted::Hinted(std::shared_ptr<Graph> body, Node::Attributes hints)
    : body_(std::move(body)),
      hints_(std::move(hints)),
      checked_(schema_of(*body_), [this] { return checked_graph(); }),
      function_(checked_.schema(), [this] { return outer_graph(); }) {
  for (const auto& [key, value] : hints_) {
    if (!value.is_number() && !value.is(Value::Tag::String))
      refuse("a hint is an int, float, bool or string, but {:?} is {}", key, describe(value));
  }
}

Hinted::~Hinted() = default;

Value Hinted::hints_as_pairs() const {
  Value hints;
  // As in a dict, the last of equal keys counts.
  for (const auto& [key, value] : hints_)
    hints = merged_hints(make_tuple_value({make_tuple_value({key, value})}), hints);
  return hints;
}

std::unique_ptr<Graph> Hinted::checked_graph() const {
  auto graph = std::make_unique<Graph>();
  Builder builder(*graph);
  std::vector<std::pair<size_t, Var*>> write_counts;
  for (const Var* parameter : body_->parameters()) {
    Var* own = graph->add_parameter(parameter->type, parameter->name);
    if (!own->type->is(TypeKind::Tensor)) continue;
    write_counts.emplace_back(
        graph->parameters().size() - 1,
        builder.apply(the_operator("rl::write_count"), {own}, {Type::of(TypeKind::Int)}).output());
  }
  VarMap map;
  Var* result = builder.copy_body(*body_, graph->parameters(), map)[0];
  const Value hints = hints_as_pairs();
  for (Node* node : graph->all_nodes()) {
    if (takes_hints(*node)) set_hints(*node, hints);
  }
  for (const auto& [position, count] : write_counts) {
    builder.apply(
        the_operator("rl::check_hinted_argument"),
        {graph->parameters()[position], builder.constant(static_cast<int64_t>(position)), count, result}, {});
  }
  graph->add_result(result);
  return graph;
}

std::unique_ptr<Graph> Hinted::outer_graph() {
  const Value hints = hints_as_pairs();
  const Value* recompute = find_hint_in(children_of(hints), "recompute");
  if (recompute == nullptr || !recompute->is_number() || recompute->real() == 0 ||
      !Recomputed::suits(checked_))
    return checked_graph();
  recomputed_ = std::make_unique<Recomputed>(checked_);
  auto graph = std::make_unique<Graph>();
  for (const Var* parameter : body_->parameters()) graph->add_parameter(parameter->type, parameter->name);
  Builder builder(*graph);
  graph->add_result(recomputed_->apply(builder, graph->parameters()));
  return graph;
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

}  // namespace rushlight::core
