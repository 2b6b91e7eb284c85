#pragma once

#include <random>
#include <string>

namespace rushlight::core {

/// A `forward(trips, a, b, x, y, table, notes)` that is one loop, with more loops, branches and early exits
/// in it. It reads the attributes `offset` and `rate`. With effects, it appends to `notes` now and then. Its
/// last result is False if it has returned from inside the loop.
std::string random_loop(std::mt19937& random, bool has_effects);

}  // namespace rushlight::core
