#pragma once

#include "autograd/loop_backward.h"
#include "passes/specialize/control/evaluation.h"

namespace rushlight::core::partial {

/// Replaces the tape entries of a loop's one evaluated trip by a single entry, whose backward pass is a loop.
/// What the trips save for it is kept in rows.
class LoopTape {
 public:
  /// `counter` and `trips` are the loop's abstract ints.
  LoopTape(const Evaluation& evaluation, Site site, LoopNotes& known, Value counter, Value trips);

  /// Gives a tensor that is carried into the trip a history, and returns that.
  Edge carry_in(Tensor& inside);
  /// Call this before the trip writes to a tensor.
  void check_write(Tensor& destination);

  struct Carried {
    Value initial;
    Edge inside;
    Value next;
    Value output;
  };
  /// Whether gradients flow out of the trip, through what it carries or writes.
  bool is_needed(const std::vector<Carried>& carried, std::span<const TensorRef> written) const;
  /// Call this at the end of the trip, while its block is open. `start` is the time at which it began.
  void finish(const std::vector<Carried>& carried, std::span<const TensorRef> written, uint64_t start);

 private:
  /// A tensor from outside that each trip changes in place. Its history is carried like a tensor.
  struct Rewritten {
    Ref<Family> family;
    Edge before;
    Edge inside;
  };

  void carry_history_in(Tensor& whole);
  [[noreturn]] void start_over_with_history_of(const Tensor& tensor);
  std::vector<Family*> find_filled(std::span<const TensorRef> written, uint64_t start);
  void check_histories(std::span<const LoopBackward::Carried> carried, std::span<const Edge> initial,
                       std::span<const Edge> filled) const;
  void check_entries(const LoopBackward& backward) const;
  LoopBackward::Source keep(const Saved& saved, uint64_t start, SmallVector<Saved, 2>& kept);
  Value rows_for(const Tensor& tensor, uint64_t start);
  Linear steps_of(Size size) const;

  const Evaluation& evaluation_;
  Tape& tape_;
  Site site_;
  LoopNotes& known_;
  size_t memories_before_;
  Value counter_;
  Value trips_;
  int depth_;  // Of the loop's block.
  uint64_t first_order_;
  // A mask is kept instead, since its position in the random stream would change from trip to trip.
  Setting<bool> keeps_masks_;
  std::unordered_map<const Storage*, std::vector<Patch>> writes_;
  std::vector<Rewritten> rewritten_;
  std::vector<std::pair<TensorRef, Value>> rows_;
};

}  // namespace rushlight::core::partial
