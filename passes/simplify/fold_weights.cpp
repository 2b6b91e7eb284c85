#include "passes/simplify/fold_weights.h"

#include "runtime/ir/builder.h"

namespace rushlight::core {

void fold_weights(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const Value* weight = node->is(NodeKind::Cast) ? node->find_attribute("frozen") : nullptr;
    if (weight == nullptr) continue;
    Var* constant = Builder(*node).constant(*weight, node->output()->type);
    constant->name = node->input()->name;
    node->output()->replace_uses_with(constant);
    node->erase();
  }
}

}  // namespace rushlight::core
