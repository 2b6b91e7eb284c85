#include "passes/lower/compile_scalar_loops.h"

#include <algorithm>

#include "passes/lower/scalar/lower_loop.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {

namespace {

/// Such nodes use memory and sizes that lie in no register, where the code could not find them.
bool is_lowered(const Node* node) {
  return node->is(NodeKind::Launch) || node->is(NodeKind::NativeLaunch) || node->is(NodeKind::BindSizes) ||
         node->is(NodeKind::Size);
}

}  // namespace

void compile_scalar_loops(Graph& graph, scalar::CodeGenerator& generator) {
  for (Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Loop) || std::ranges::any_of(node->block().all_nodes(), is_lowered)) continue;
    Interruption::poll_current();
    if (const std::shared_ptr<NativeLoop> native = scalar::lower_loop(*node)) {
      native->compile(generator);
      node->payload = native;
    }
  }
}

}  // namespace rushlight::core
