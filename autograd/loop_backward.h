#pragma once

#include <unordered_map>

#include "autograd/backward_plan.h"

namespace rushlight::core {

/// The backward pass of a loop, made from the tape entries of one trip. It runs the trips last to first, and
/// serves any number of them.
class LoopBackward {
 public:
  /// A tensor that one trip hands to the next.
  struct Carried {
    Edge inside;  ///< At the start of the trip. Its entry has no branches.
    Edge next;    ///< At the end. It may be empty.
  };
  /// How the backward pass finds a value that a trip has saved.
  enum class Source : uint8_t {
    Same,     ///< One argument, for all trips.
    Row,      ///< One argument, with a row for each trip.
    Stepped,  ///< Two ints: that of the first trip, and what each trip adds.
  };

  /// `filled` are the histories of tensors of which each trip writes another part. The trip's entries are
  /// those from `first_order` on.
  LoopBackward(std::vector<Carried> carried, std::vector<Edge> filled, uint64_t first_order);

  /// The trip's entries that a gradient may pass through.
  const TapeEntries& entries() const { return entries_; }
  /// The edges by which gradients leave the loop, other than through what it carries.
  const std::vector<Edge>& captured() const { return captured_; }
  /// What one trip's backward pass needs.
  const std::vector<Saved>& saved() const { return saved_; }

  /// The function of a Joint branch. It takes the gradients of what is carried and filled, the number of
  /// trips, the strides of what is filled, and the arguments for `sources`, which has an item for each saved
  /// value. It returns the gradients of what is carried into the first trip, and of what is captured.
  std::shared_ptr<const Function> make_function(std::span<const Source> sources) const;

 private:
  void find_entries(uint64_t first_order);
  size_t slot_of(const Edge& edge);

  std::vector<Carried> carried_;
  std::vector<Edge> filled_;
  TapeEntries entries_;
  std::vector<Edge> captured_;
  std::vector<Saved> saved_;
  std::unordered_map<const TapeEntry*, size_t> first_slots_;
  BackwardPlan plan_;
};

}  // namespace rushlight::core
