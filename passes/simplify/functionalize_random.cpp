#include "passes/simplify/functionalize_random.h"

#include "operators/registry.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

bool is_constant_step(const Node* node, const Operator& step) {
  return node != nullptr && node->op == &step && node->input(1)->constant() != nullptr;
}

/// (base + a) + b becomes base + (a + b), so that no draw waits for the offset of the one before.
void count_from_base(Node& node, const Operator& step) {
  if (!is_constant_step(&node, step)) return;
  const Node* earlier = node.input(0)->node();
  if (!is_constant_step(earlier, step)) return;
  const auto words = [](const Node& of) { return static_cast<uint64_t>(of.input(1)->constant()->integer()); };
  node.set_inputs({earlier->input(0), Builder(node).constant(words(*earlier) + words(node))});
}

}  // namespace

void functionalize_random(Graph& graph) {
  const Operator& step = the_operator("rl::offset_after");
  Vars state;
  Node* last_write = nullptr;
  for (Node* node : graph.nodes()) {
    // A custom operator may throw, so the generator must be up to date before it runs.
    if (node->is(NodeKind::AutoFunctionalized) && last_write != nullptr)
      std::exchange(last_write, nullptr)->move_before(*node);
    if (!node->is(NodeKind::Operator)) continue;
    count_from_base(*node, step);
    if (node->op->role == Role::WritesGenerator) {
      state = node->inputs();
      if (last_write != nullptr) last_write->erase();
      last_write = node;
    } else if (node->op->role == Role::ReadsGenerator && state.empty()) {
      state = node->outputs();
    } else if (node->op->role == Role::ReadsGenerator) {
      for (size_t index = 0; index < state.size(); ++index)
        node->output(index)->replace_uses_with(state[index]);
      node->erase();
    }
  }
  if (last_write != nullptr) last_write->move_before(graph.end());
}

}  // namespace rushlight::core
