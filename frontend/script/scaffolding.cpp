#include <algorithm>

#include "frontend/script/compile.h"

namespace rushlight::core {
namespace {

bool is_unused(const Var* var) { return var->uses().empty(); }

bool is_plumbing(const Node& node) {
  switch (node.kind) {
    case NodeKind::Constant:
    case NodeKind::Uninitialized:
    case NodeKind::Cast:
    case NodeKind::TupleConstruct:
    case NodeKind::ListConstruct:
    case NodeKind::DictConstruct: return true;
    case NodeKind::If:
      return node.outputs().empty() && node.block(0).nodes().empty() && node.block(1).nodes().empty();
    default: return false;
  }
}

/// Drops each of the node's last inputs for which `keep` is false.
void keep_inputs(Node& node, const std::vector<bool>& keep) {
  const size_t first = node.inputs().size() - keep.size();
  Vars kept;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index < first || keep[index - first]) kept.push_back(node.input(index));
  }
  node.set_inputs(kept);
}

void remove_unused_outputs(Node& node) {
  const bool is_loop = node.is(NodeKind::Loop);
  std::vector<bool> keep;
  for (const Var* output : node.outputs()) {
    keep.push_back(!is_unused(output) || (is_loop && !is_unused(node.block().parameters()[keep.size() + 1])));
  }
  if (std::ranges::count(keep, false) == 0) return;
  for (const auto& block : node.blocks()) keep_inputs(block->end(), keep);
  if (is_loop) keep_inputs(node, keep);
  for (size_t index = keep.size(); index-- > 0;) {
    if (keep[index]) continue;
    node.erase_output(index);
    if (is_loop) node.block().erase_parameter(index + 1);
  }
}

}  // namespace

void remove_scaffolding(Block& block) {
  const std::vector<Node*> nodes = block.nodes();
  for (auto place = nodes.rbegin(); place != nodes.rend(); ++place) {
    Node& node = **place;
    if (!node.blocks().empty()) remove_unused_outputs(node);
    for (const auto& inner : node.blocks()) remove_scaffolding(*inner);
    if (is_plumbing(node) && std::ranges::all_of(node.outputs(), is_unused)) node.erase();
  }
}

}  // namespace rushlight::core
