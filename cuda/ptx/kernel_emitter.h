#pragma once

#include "cuda/ptx/writer.h"
#include "cuda/schedule.h"

namespace rushlight::core::cuda::ptx {

/// A map or a reduction. If it is spread in several parts, the outer body is left out, and each part
/// stores its totals in the buffer `scratch`.
Code emit_untiled(const Kernel& kernel, const Spread& spread, int scratch, const Options& options);

/// A product, for which each block makes one tile of results from tiles of the operands in shared memory.
/// Operands are read through their strides, so this is every convolution too.
Code emit_tiled(const Kernel& kernel, const Options& options);

}  // namespace rushlight::core::cuda::ptx
