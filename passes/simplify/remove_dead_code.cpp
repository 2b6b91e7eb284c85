#include "passes/simplify/remove_dead_code.h"

#include <algorithm>
#include <unordered_set>

#include "passes/loops.h"
#include "passes/node_effects.h"

namespace rushlight::core {

namespace {

bool must_run(const Node& node) {
  // Removing a loop that may never end would change what the call does.
  if (node.is(NodeKind::Loop)) return !has_counted_trips(node);
  if (node.is(NodeKind::If)) return false;
  if (node.op != nullptr && node.op->role == Role::Effect) return true;
  return writes_state(node) || node.is(NodeKind::Commit) || node.is(NodeKind::Launch) ||
         node.is(NodeKind::NativeLaunch) || can_fail(node);
}

/// Marks what is needed, since a value that a loop carries may feed nothing but itself.
class LiveCode {
 public:
  explicit LiveCode(const Graph& graph) {
    for (const Var* result : graph.results()) need(result);
    const std::vector<Node*> nodes = graph.all_nodes();
    // Backwards, few nodes are left of which it must be asked whether they can fail.
    for (size_t index = nodes.size(); index-- > 0;) {
      while (!unvisited_.empty()) visit_next();
      if (!nodes_.contains(nodes[index]) && must_run(*nodes[index])) need(*nodes[index]);
    }
    while (!unvisited_.empty()) visit_next();
  }

  void remove_rest(Block& block) const {
    const std::vector<Node*> nodes = block.nodes();
    for (size_t index = nodes.size(); index-- > 0;) {
      Node& node = *nodes[index];
      if (!nodes_.contains(&node)) {
        node.erase();
      } else if (node.is(NodeKind::If) || node.is(NodeKind::Loop)) {
        remove_dead_results(node);
      }
    }
  }

 private:
  void need(const Var* var) {
    if (vars_.insert(var).second) unvisited_.push_back(var);
  }

  void need(const Node& node) {
    if (!nodes_.insert(&node).second) return;
    const size_t count = node.is(NodeKind::Loop) ? 2 : node.inputs().size();
    for (size_t index = 0; index < count; ++index) need(node.input(index));
    if (node.is(NodeKind::Loop)) need(node.block().results()[0]);
    if (const Node* around = node.owner()->owner()) need(*around);
  }

  void visit_next() {
    const Var* var = unvisited_.back();
    unvisited_.pop_back();
    const Node* node = var->node() != nullptr ? var->node() : var->block()->owner();
    if (node == nullptr) return;
    need(*node);
    if (node->blocks().empty()) return;
    const Vars& siblings = var->node() != nullptr ? node->outputs() : var->block()->parameters();
    const size_t position = std::ranges::find(siblings, var) - siblings.begin();
    if (node->is(NodeKind::If)) {
      for (const auto& block : node->blocks()) need(block->results()[position]);
    } else if (var->node() != nullptr) {
      need(node->block().parameters()[position + 1]);
    } else if (position > 0) {
      need(node->input(position + 1));
      need(node->block().results()[position]);
    }
  }

  void remove_dead_results(Node& node) const {
    const size_t first = node.is(NodeKind::Loop) ? 1 : 0;
    std::vector<size_t> dead;
    for (size_t index = node.outputs().size(); index-- > 0;) {
      if (!vars_.contains(first == 1 ? node.block().parameters()[index + 1] : node.output(index)))
        dead.push_back(index);
    }
    for (const auto& block : node.blocks()) {
      for (const size_t index : dead) block->end().erase_input(first + index);
      remove_rest(*block);
    }
    for (const size_t index : dead) {
      node.erase_output(index);
      if (first == 0) continue;
      node.erase_input(index + 2);
      node.block().erase_parameter(index + 1);
    }
  }

  std::unordered_set<const Node*> nodes_;
  std::unordered_set<const Var*> vars_;
  std::vector<const Var*> unvisited_;
};

}  // namespace

void remove_dead_code(Graph& graph) { LiveCode(graph).remove_rest(graph); }

}  // namespace rushlight::core
