#pragma once

#include <unordered_map>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Inserts the nodes that fill and empty the undo log, for a pass that walks the graph in order.
class WriteLogger {
 public:
  /// Makes sure that the log has the elements that an rl::Scatter is about to overwrite in its base.
  void save_for(Node& scatter);
  /// Makes sure that it has all of the tensor at this position. That is done outside any loop or branch.
  void save_whole(Var* tensor, Node& position);
  /// Call this before an effect that cannot be undone. Undoing only the writes before it would leave a state
  /// that the program never has.
  void keep_writes(Node& position);

 private:
  /// How many elements of each tensor are in the log, at the samples, until all of it is.
  struct Saved {
    double elements = 0;
    bool is_whole = false;
  };
  std::unordered_map<const Var*, Saved> saved_;
};

}  // namespace rushlight::core
