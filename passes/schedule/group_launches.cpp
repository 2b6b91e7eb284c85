#include "passes/schedule/group_launches.h"

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

/// Whether a launch that comes before this node may be moved after it.
bool lets_launches_pass(const Node& node) {
  if (node.is(NodeKind::Operator)) return node.op->role == Role::Pure || node.op->role == Role::Container;
  return !writes_state(node);
}

void join(const std::vector<Node*>& launches, Node& position) {
  if (launches.empty()) return;
  auto replay = std::make_shared<Replay>();
  Vars inputs;
  for (Node* node : launches) {
    replay->launches.push_back(std::static_pointer_cast<const Launch>(node->payload));
    inputs.insert(inputs.end(), node->inputs().begin(), node->inputs().end());
    node->erase();
  }
  Builder(position).add(NodeKind::Replay, inputs).payload = std::move(replay);
}

}  // namespace

void group_launches(Graph& graph, const Backend& backend) {
  if (!backend.is_for_accelerator()) return;
  std::vector<Node*> waiting;
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Launch)) {
      waiting.push_back(node);
    } else if (!lets_launches_pass(*node)) {
      join(std::exchange(waiting, {}), *node);
    }
  }
  join(waiting, graph.end());
}

}  // namespace rushlight::core
