#pragma once

#include "cuda/ptx/elements.h"

namespace rushlight::core::cuda::ptx {

/// The value of another thread of the warp, all of whose threads must come here. `mode` is "bfly", "up" or
/// "idx".
Reg emit_shuffle(Writer& out, DType type, std::string_view mode, const Reg& value, int64_t lane);

/// One thread's total for the result at `position`. It takes the steps from `first_step` on, as far apart as
/// the schedule has threads and parts, or none where `in_use` is false.
Reg emit_own_total(Writer& out, const Kernel& kernel, const Schedule& schedule, const Bindings& buffers,
                   const Position& position, const Reg& first_step, const Reg& in_use = {});

/// Gives neighbouring threads the total of theirs. They are a power of two within a warp, or the block.
Reg emit_joint_total(Writer& out, Reduction reduction, DType type, Reg total, int64_t threads);

}  // namespace rushlight::core::cuda::ptx
