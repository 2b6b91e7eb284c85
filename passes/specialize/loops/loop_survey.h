#pragma once

#include <optional>

#include "runtime/ir/builder.h"

namespace rushlight::core {

/// What a counted loop does with its counter, and with the lists from outside it.
class LoopSurvey {
 public:
  /// An operator's input that changes by a fixed step from trip to trip.
  struct Index {
    Node* user;
    size_t input;
    bool is_bound;  ///< Of a slice.
  };

  /// A tensor or list from outside the loop, and the indices into one of its dimensions.
  struct Sequence {
    Var* whole;
    int64_t dim;
    std::vector<Node*> readers{};  ///< Their first input could be a window of it.
    std::vector<Index> indices{};
  };

  /// Nothing if the loop can end early, or does what windows or separate lists would disturb. Lists that
  /// the loop carries along unchanged become free variables of it.
  static std::optional<LoopSurvey> of(Node& loop);

  /// Computes, outside the loop, an index or a sequence as it is in a trip.
  Var* in_trip(Var* var, Var* trip, Builder& builder) const;

  /// Whether the node only takes part in computing indices.
  bool is_index_arithmetic(const Node& node) const;

  std::vector<Sequence> sequences;
  Vars appended;  ///< Nothing else can see these lists until the loop has ended.

 private:
  enum class Change : uint8_t { None, Steady, Other };

  explicit LoopSurvey(const Node& loop) : loop_(&loop) {}

  bool is_inside(const Var& var) const;
  Change change_of(const Var& var) const;
  Change find_change_of(const Node& node, const Var& var) const;
  bool note_writes(const Node& node);
  bool note_indices(Node& node);
  bool is_private(const Var& list) const;

  const Node* loop_;
  std::vector<std::string> set_attributes_;
  mutable std::unordered_map<const Var*, Change> changes_;
};

/// The value before any profile nodes.
Var* unprofiled(Var* var);

}  // namespace rushlight::core
