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

}  // namespace

void hoist_guards(Graph& graph) { hoist(graph, needs_no_elements); }

void hoist_reads(Graph& graph) { hoist(graph, only_reads_inputs); }

}  // namespace rushlight::core
