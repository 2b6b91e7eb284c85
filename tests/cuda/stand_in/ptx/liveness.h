#pragma once

#include <optional>

#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

/// What one statement does to the registers and to the flow of control.
struct Effects {
  std::vector<Slot> reads;
  std::vector<Slot> writes;
  bool is_guarded = false;
  /// Whether it branches or returns, if its guard lets it.
  bool leaves = false;
  /// The statement that it branches to.
  std::optional<size_t> target;
  uint32_t line = 0;
};

/// The registers that some path reads before it writes them. That is legal, as when selp discards what a
/// guarded load did not load. Reading one that no statement writes is rejected.
std::vector<Slot> find_maybe_unset(const std::vector<Effects>& statements, Slot slot_count);

}  // namespace stand_in::ptx
