#include "passes/lower/compile_scalar_loops.h"

#include "passes/lower/scalar/lower_loop.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {

void compile_scalar_loops(Graph& graph, scalar::CodeGenerator& generator) {
  for (Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Loop)) continue;
    Interruption::poll_current();
    if (const std::shared_ptr<NativeLoop> native = scalar::lower_loop(*node)) {
      native->compile(generator);
      node->payload = native;
    }
  }
}

}  // namespace rushlight::core
