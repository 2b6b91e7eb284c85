#pragma once

#include <unordered_map>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Finds the last use of each value. A use inside a nested block counts as a use by the node that holds that
/// block.
class Liveness {
 public:
  explicit Liveness(const Graph& graph);

  /// The last node of the value's own block that needs it; null if none does.
  const Node* last_user(const Var* var) const;
  /// The values whose last user is `node`.
  std::span<const Var* const> dying_at(const Node& node) const;

 private:
  void visit(const Block& block);

  std::unordered_map<const Var*, const Node*> last_users_;
  std::unordered_map<const Node*, std::vector<const Var*>> dying_;
};

/// The values that a block uses but that are defined outside it, in the order of their first uses.
Vars free_variables_of(const Block& block);

}  // namespace rushlight::core
