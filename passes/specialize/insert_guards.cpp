#include "passes/specialize/insert_guards.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/facts/fact.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

/// Removes the casts that gave the caller's tensors their layouts. Only the earlier passes needed them.
void drop_layout_casts(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->is(NodeKind::Cast) || !node->input()->type->is(TypeKind::Tensor) ||
        !node->output()->type->layout)
      continue;
    node->output()->replace_uses_with(node->input());
    node->erase();
  }
}

/// Collects guards into the one prim::TypeCheck at the graph's entry.
struct EntryCheck {
  std::shared_ptr<Guards> guards = std::make_shared<Guards>();
  Vars values;
  std::unordered_map<const Var*, size_t> first_positions;

  void add(const Node& guard) {
    const auto& own = guard.payload_as<Guards>();
    for (size_t index = 0; index < own.facts.size(); ++index) {
      const bool is_new = first_positions.try_emplace(guard.input(index), values.size()).second;
      // The overlap check takes each tensor once, and repeats the facts of earlier guards.
      if (!is_new && !own.written.empty()) continue;
      values.push_back(guard.input(index));
      guards->facts.push_back(own.facts[index]);
    }
    for (const size_t index : own.written) guards->written.push_back(first_positions.at(guard.input(index)));
  }
};

}  // namespace

void insert_guards(Graph& graph) {
  drop_layout_casts(graph);
  EntryCheck entry;
  std::vector<Node*> body;
  std::unordered_set<const Node*> in_front{nullptr};
  for (Node* node : graph.nodes()) {
    const bool is_ready = std::ranges::all_of(
        node->inputs(), [&](const Var* input) { return in_front.contains(input->node()); });
    if (is_ready && node->is(NodeKind::Guard)) {
      entry.add(*node);
      node->erase();
    } else if (is_ready && (node->is(NodeKind::GetAttr) || node->is(NodeKind::Constant))) {
      in_front.insert(node);
    } else {
      body.push_back(node);
    }
  }

  Builder builder(graph);
  Node& check = builder.add(NodeKind::TypeCheck, entry.values, {Type::of(TypeKind::Bool)});
  check.payload = entry.guards;
  guard_body(graph, body, check.output());
}

Node& guard_body(Graph& graph, const std::vector<Node*>& body, Var* condition) {
  std::vector<TypePtr> types;
  for (const Var* result : graph.results())
    types.push_back(result->type->layout ? Type::of(TypeKind::Tensor) : result->type);
  Node& branch = Builder(graph).add(NodeKind::If, {condition}, types);
  Block& specialized = branch.add_block();
  for (Node* node : body) node->move_before(specialized.end());
  specialized.end().set_inputs(graph.results());
  Block& fallback = branch.add_block();
  fallback.end().set_inputs(Builder(fallback).add(NodeKind::Fallback, graph.parameters(), types).outputs());
  graph.end().set_inputs(branch.outputs());
  return branch;
}

}  // namespace rushlight::core
