#pragma once

#include "passes/schedule/slicing/slice.h"

namespace rushlight::core {

/// A candidate rl::Sweep: neighbouring launches, split so that each slice of one needs only the same slice of
/// those before it.
class SweepPlan {
 public:
  SweepPlan(LaunchSlice first, const Cells& cells);

  /// Adds the next launch, if it shares a buffer with the others and can be cut to match.
  bool extend(Node& launch);

  const Cells& cells() const { return cells_; }
  std::span<const LaunchSlice> slices() const { return slices_; }

  struct Traffic {
    double handed_on = 0;  ///< The bytes that go from one launch to a later one, within one slice.
    double shared = 0;     ///< The bytes that each slice reads again.
    double stalls = 0;     ///< The cycles that one slice waits at the starts of its runs of memory.
  };
  Traffic traffic(double cache_bytes);

  /// Moves the launches into an rl::Sweep, where the last of them was. A temporary that no other node uses
  /// shrinks to one slice for each thread. The first arguments are as in SweepShape. If there is a limit
  /// to the `room` for those slices, in bytes, the temporaries that might not fit stay whole.
  Node& carry_out(int threads, int64_t fewest_shared_cells, std::optional<int64_t> room = std::nullopt);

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
  static bool can_shrink(const Var& buffer, const BufferUse& use);
  Var* shrink(Var& temporary, const BufferUse& use, int threads, std::optional<int64_t>& room,
              Node& sweep) const;

  std::vector<LaunchSlice> slices_;
  Cells cells_;
};

}  // namespace rushlight::core
