#include "interpreter/liveness.h"

#include <unordered_set>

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

Vars free_variables_of(const Block& block) {
  std::unordered_set<const Block*> inside{&block};
  std::vector<Node*> users = block.all_nodes();
  for (const Node* node : block.all_nodes()) {
    for (const auto& inner : node->blocks()) {
      inside.insert(inner.get());
      users.push_back(&inner->end());
    }
  }
  users.push_back(&block.end());
  Vars found;
  std::unordered_set<const Var*> seen;
  for (const Node* user : users) {
    for (Var* input : user->inputs()) {
      if (!inside.contains(input->block()) && seen.insert(input).second) found.push_back(input);
    }
  }
  return found;
}

}  // namespace rushlight::core
