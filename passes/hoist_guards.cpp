#include "passes/hoist_guards.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ops/operator.h"

namespace rushlight::core {
namespace {

bool needs_no_elements(const Node& node) {
  switch (node.kind) {
    case NodeKind::Operator:
      return node.op->role == Role::Pure || node.op->role == Role::Container ||
             node.op->role == Role::ReadsGenerator;
    case NodeKind::Constant:
    case NodeKind::Cast:
    case NodeKind::GetAttr:
    case NodeKind::TupleUnpack:
    case NodeKind::ListUnpack:
    case NodeKind::Guard: return true;
    default: return false;
  }
}

}  // namespace

void hoist_guards(Graph& graph) {
  std::unordered_set<const Node*> staying;
  Node* first_staying = nullptr;
  for (Node* node : graph.nodes()) {
    const auto stays = [&](const Var* input) { return staying.contains(input->node()); };
    if (!needs_no_elements(*node) || std::ranges::any_of(node->inputs(), stays)) {
      staying.insert(node);
      if (first_staying == nullptr) first_staying = node;
    } else if (first_staying != nullptr) {
      node->move_before(*first_staying);
    }
  }
}

}  // namespace rushlight::core
