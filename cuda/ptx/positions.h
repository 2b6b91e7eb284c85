#pragma once

#include "cuda/ptx/writer.h"

namespace rushlight::core::cuda::ptx {

/// An index for each of a kernel's axes; empty for those that are not set yet.
using Position = std::vector<Reg>;

/// The iterations that one thread handles side by side.
struct Lanes {
  /// A spare lane, past the end of an axis, repeats a valid iteration, so its loads need no predicate.
  std::vector<Position> positions;
  /// A predicate for each, false for a spare lane. Empty where a lane is never spare.
  std::vector<Reg> in_use;
  /// Set if they are `vector_lanes` neighbours along this axis.
  std::optional<size_t> axis;
};

/// Counts through some of a kernel's axes, the last one fastest, in steps of `lanes` along that.
class Counter {
 public:
  Counter(Writer& out, const Kernel& kernel, Axes axes, int64_t lanes = 1);

  Number steps() const { return steps_; }
  /// `steps()` in the index type.
  const Reg& limit() const { return limit_; }

  /// `position`, with these axes set for the given step.
  Position at(Position position, Reg step) const;
  Lanes lanes_at(const Position& position, const Reg& step) const;

 private:
  Writer& out_;
  Axes axes_;
  int64_t lanes_;
  Number steps_ = 1;
  Reg limit_;
  std::vector<Number> extents_;
  Reg last_index_;  // Empty if the lanes divide the last extent.
};

}  // namespace rushlight::core::cuda::ptx
