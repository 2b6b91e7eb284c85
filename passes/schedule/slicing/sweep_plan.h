#pragma once

#include "passes/schedule/slicing/slice.h"

namespace rushlight::core {

/// A candidate rl::Sweep: neighbouring launches, split so that each slice of one needs only the same slice of
/// those before it.
class SweepPlan {
 public:
  SweepPlan(LaunchSlice first, const Cells& cells);

  /// Adds the next launch, if it uses what the others write and can be cut to match.
  bool extend(Node& launch);

  const Cells& cells() const { return cells_; }
  std::span<const LaunchSlice> slices() const { return slices_; }

  /// In bytes.
  struct Traffic {
    double handed_on = 0;  ///< From one launch to another, within one slice.
    double shared = 0;     ///< What each slice reads again.
  };
  Traffic traffic();

  /// Moves the launches into an rl::Sweep. A temporary that no other node uses shrinks to one slice for each
  /// thread. The arguments are as in SweepShape.
  void carry_out(int threads, int64_t fewest_shared_cells);

 private:
  struct BufferUse {
    std::vector<std::pair<LaunchSlice*, LaunchSlice::Reference>> references;
    size_t launches = 0;
    bool is_written = false;

    bool links_launches() const { return is_written && launches > 1; }
  };

  std::vector<std::pair<Var*, BufferUse>> buffer_uses();
  /// Whether the last launch fits those before it.
  bool is_sound();
  Var* shrink(Var& temporary, const BufferUse& use, int threads, Node& sweep) const;

  std::vector<LaunchSlice> slices_;
  Cells cells_;
};

}  // namespace rushlight::core
