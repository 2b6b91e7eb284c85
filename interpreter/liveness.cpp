#include "interpreter/liveness.h"

namespace rushlight::core {

Liveness::Liveness(const Graph& graph) { visit(graph); }

void Liveness::visit(const Block& block) {
  std::vector<Node*> nodes = block.nodes();
  nodes.push_back(&block.end());
  // Backwards, so the first user met is the last to run.
  for (size_t position = nodes.size(); position-- > 0;) {
    for (const auto& inner : nodes[position]->blocks()) visit(*inner);
    for (const Var* input : nodes[position]->inputs()) {
      const Node* user = nodes[position];
      while (user->owner() != input->block()) user = user->owner()->owner();
      if (last_users_.try_emplace(input, user).second) dying_[user].push_back(input);
    }
  }
}

const Node* Liveness::last_user(const Var* var) const {
  const auto found = last_users_.find(var);
  return found == last_users_.end() ? nullptr : found->second;
}

std::span<const Var* const> Liveness::dying_at(const Node& node) const {
  const auto found = dying_.find(&node);
  return found == dying_.end() ? std::span<const Var* const>{} : found->second;
}

}  // namespace rushlight::core
