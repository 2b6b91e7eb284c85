#include "passes/insert_guards.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ir/builder.h"
#include "runtime/profile/fact.h"

namespace rushlight::core {
namespace {

/// Layouts on the caller's tensors served the earlier passes. Launches do not need them.
void drop_layout_casts(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->is(NodeKind::Cast) || !node->input()->type->is(TypeKind::Tensor) ||
        !node->output()->type->layout)
      continue;
    node->output()->replace_uses_with(node->input());
    node->erase();
  }
}

void gather(const Node& guard, Vars& values, Guards& all) {
  const auto& own = guard.payload_as<Guards>();
  for (size_t index = 0; index < own.facts.size(); ++index) {
    // The overlap check takes each tensor once, and repeats the facts of earlier guards.
    const size_t at =
        own.written.empty() ? values.size() : std::ranges::find(values, guard.input(index)) - values.begin();
    if (at == values.size()) {
      values.push_back(guard.input(index));
      all.facts.push_back(own.facts[index]);
    }
    if (std::ranges::count(own.written, index) > 0) all.written.push_back(at);
  }
}

}  // namespace

void insert_guards(Graph& graph) {
  drop_layout_casts(graph);
  auto guards = std::make_shared<Guards>();
  Vars checked;
  std::vector<Node*> body;
  std::unordered_set<const Node*> in_front{nullptr};
  for (Node* node : graph.nodes()) {
    const bool is_ready = std::ranges::all_of(
        node->inputs(), [&](const Var* input) { return in_front.contains(input->node()); });
    if (is_ready && node->is(NodeKind::Guard)) {
      gather(*node, checked, *guards);
      node->erase();
    } else if (is_ready && (node->is(NodeKind::GetAttr) || node->is(NodeKind::Constant))) {
      in_front.insert(node);
    } else {
      body.push_back(node);
    }
  }

  std::vector<TypePtr> types;
  for (const Var* result : graph.results())
    types.push_back(result->type->layout ? Type::of(TypeKind::Tensor) : result->type);
  Builder builder(graph);
  Node& check = builder.add(NodeKind::TypeCheck, checked, {Type::of(TypeKind::Bool)});
  check.payload = std::move(guards);
  Node& branch = builder.add(NodeKind::If, check.outputs(), types);
  Block& specialized = branch.add_block();
  for (Node* node : body) node->move_before(specialized.end());
  specialized.end().set_inputs(graph.results());
  Block& fallback = branch.add_block();
  fallback.end().set_inputs(Builder(fallback).add(NodeKind::Fallback, graph.parameters(), types).outputs());
  graph.end().set_inputs(branch.outputs());
}

}  // namespace rushlight::core
