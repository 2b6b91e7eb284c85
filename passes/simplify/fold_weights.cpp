#include "passes/simplify/fold_weights.h"

#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {

void fold_weights(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto* weight = dynamic_cast<const FrozenWeight*>(node->payload.get());
    if (weight == nullptr) continue;
    Var* constant = Builder(*node).constant(weight->elements, node->output()->type);
    constant->name = node->input()->name;
    node->output()->replace_uses_with(constant);
    node->erase();
  }
}

}  // namespace rushlight::core
