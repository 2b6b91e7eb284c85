#include "passes/specialize/hoist_guards.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

bool only_reads_inputs(const Node& node) {
  switch (node.kind) {
    case NodeKind::Operator: return node.op->role == Role::Container;
    case NodeKind::Constant:
    case NodeKind::Cast:
    case NodeKind::GetAttr:
    case NodeKind::TupleUnpack:
    case NodeKind::ListUnpack:
    case NodeKind::Guard: return true;
    default: return false;
  }
}

bool needs_no_elements(const Node& node) {
  if (node.is(NodeKind::Operator) && (node.op->role == Role::Pure || node.op->role == Role::ReadsGenerator))
    return true;
  return only_reads_inputs(node) || node.is(NodeKind::BindSizes) || node.is(NodeKind::Size);
}

void hoist(Graph& graph, bool (*may_rise)(const Node&)) {
  std::unordered_set<const Node*> staying;
  Node* first_staying = nullptr;
  for (Node* node : graph.nodes()) {
    const auto stays = [&](const Var* input) { return staying.contains(input->node()); };
    if (!may_rise(*node) || std::ranges::any_of(node->inputs(), stays)) {
      staying.insert(node);
      if (first_staying == nullptr) first_staying = node;
    } else if (first_staying != nullptr) {
      node->move_before(*first_staying);
    }
  }
}

/// A check that is the same in every trip is made once. A branch may be there to keep its checks from being
/// made.
void hoist_out_of(Node& loop) {
  for (Node* node : loop.block().nodes()) {
    const bool is_harmless =
        node->is(NodeKind::Operator)
            ? node->op->role == Role::Pure && node->op->never_fails
            : node->is(NodeKind::Guard) || node->is(NodeKind::Constant) || node->is(NodeKind::Size);
    const auto is_inside = [&](const Var* input) { return input->block() == &loop.block(); };
    if (is_harmless && std::ranges::none_of(node->inputs(), is_inside)) node->move_before(loop);
  }
}

}  // namespace

void hoist_guards(Graph& graph) {
  const std::vector<Node*> nodes = graph.all_nodes();
  for (size_t index = nodes.size(); index-- > 0;) {
    if (nodes[index]->is(NodeKind::Loop)) hoist_out_of(*nodes[index]);
  }
  hoist(graph, needs_no_elements);
}

void hoist_reads(Graph& graph) { hoist(graph, only_reads_inputs); }

}  // namespace rushlight::core
