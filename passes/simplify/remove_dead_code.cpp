#include "passes/simplify/remove_dead_code.h"

#include <algorithm>

#include "passes/node_effects.h"

namespace rushlight::core {

void remove_dead_code(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  for (size_t index = nodes.size(); index-- > 0;) {
    Node& node = *nodes[index];
    const bool writes = writes_state(node) || node.is(NodeKind::Commit) || node.is(NodeKind::Launch) ||
                        node.is(NodeKind::NativeLaunch);
    const bool is_used =
        std::ranges::any_of(node.outputs(), [](const Var* output) { return !output->uses().empty(); });
    if (!writes && !is_used && !can_fail(node)) node.erase();
  }
}

}  // namespace rushlight::core
