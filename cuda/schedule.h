#pragma once

#include "runtime/kernel/kernel.h"

// How a kernel's iterations are dealt to threads.

namespace rushlight::core::cuda {

inline constexpr int64_t block_threads = 256;
inline constexpr int64_t warp_threads = 32;
/// A thread that takes several neighbouring elements takes this many: 16 bytes of float32, one Philox block.
inline constexpr int64_t vector_lanes = 4;

using Axes = std::vector<size_t>;

Axes axes_between(size_t first, size_t last);
int64_t count_along(const Kernel& kernel, const Axes& axes);
constexpr int64_t divide_up(int64_t count, int64_t group) { return (count + group - 1) / group; }

/// Whether `vector_lanes` neighbours along `axis` always start a block of the draw that this access counts.
bool draws_in_whole_blocks(const Access& access, size_t axis);

/// How an untiled kernel is spread over threads. Each result is computed in `parts` partial results, each by
/// `threads` threads.
struct Spread {
  int64_t threads = 1;
  int64_t parts = 1;
  /// Elements per thread along the last axis, which is a kept one in a map and else a reduced one.
  int64_t lanes = 1;
};

Spread choose_spread(const Kernel& kernel);

/// A Dot's axes as those of matrix products. Operand `across` varies along the columns, which include the
/// last kept axis if it can.
struct Product {
  size_t across = 1;
  Axes batches, rows, columns, summed;

  explicit Product(const Kernel& kernel);
};

inline constexpr int64_t tile_size = 64;
inline constexpr int64_t tile_depth = 16;

/// Whether the kernel is a product that gains from sharing tiles of its operands among a block's threads.
bool runs_in_tiles(const Kernel& kernel);

}  // namespace rushlight::core::cuda
