#pragma once

#include <unordered_map>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Finds out where values die, and which are bound for the caller's tensors, so that lowering can write in
/// place. Positions count the nodes in the order of the text, with the end of each block.
class BufferSurvey {
 public:
  explicit BufferSurvey(const Graph& graph);

  size_t position_of(const Node& node) const { return positions_.at(&node); }
  /// The position of the end of the node's last block, or its own.
  size_t end_of(const Node& node) const {
    return position_of(node.blocks().empty() ? node : node.blocks().back()->end());
  }

  /// A value that a loop reads from outside is read until the loop's end.
  using LastReads = std::unordered_map<const Var*, size_t>;
  LastReads last_reads;
  /// The same, counting only the reads within one block.
  LastReads reads_within(const Block& block) const;

  /// The caller's tensor in which a scatter's result, or a result of a loop or branch, may be built. Null if
  /// none.
  const Var* destination_of(const Var* value) const {
    const auto found = destinations_.find(value);
    return found == destinations_.end() ? nullptr : found->second;
  }

 private:
  void number(const Block& block);
  void note_reads(const Block& block, LastReads& reads) const;
  void note_read(const Var* value, const Node& reader, LastReads& reads) const;
  static const Var* trace_back(const Var* value, const Block& block, std::vector<const Var*>& values);

  std::unordered_map<const Node*, size_t> positions_;
  std::unordered_map<const Var*, const Var*> destinations_;
};

}  // namespace rushlight::core
