#pragma once

#include "cuda/ptx/elements.h"

namespace rushlight::core::cuda::ptx {

// If a schedule has several parts, the outer body runs for each. The last buffer then moves by this many
// bytes from one part to the next, so that the body can store partial results there.

/// A map or a reduction.
Code emit_untiled(Writer& out, const Kernel& kernel, const Schedule& schedule, Bindings buffers,
                  Number part_bytes);

/// A product, for which each block makes one tile of results from tiles of the operands in shared memory.
/// Operands are read through their strides, so this is every convolution too.
Code emit_tiled(Writer& out, const Kernel& kernel, const Schedule& schedule, Bindings buffers,
                Number part_bytes);

/// One of several kernels that a warp or a block runs in turn. The steps of its buffers lead from one row or
/// trip to the next.
struct Phase {
  const Kernel* kernel;
  Schedule schedule;
  Bindings buffers;
  /// For each buffer that lies in the team's shared memory, where it starts there.
  std::map<size_t, int64_t> shared_offsets{};
};

/// Each team of `threads` takes one row, and has `shared_bytes` of its own.
Code emit_rows(Writer& out, std::span<const Phase> phases, Number rows, int64_t threads,
               int64_t shared_bytes);

/// One block takes all the trips.
Code emit_trips(Writer& out, std::span<const Phase> phases, Number trips);

}  // namespace rushlight::core::cuda::ptx
