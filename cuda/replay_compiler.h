#pragma once

#include "cuda/device.h"
#include "cuda/schedule.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core::cuda {

/// Gives the work its Program, which the driver has compiled by the time this returns.
void compile_replay(Replay& work, Gpu& gpu, const Target& target);

}  // namespace rushlight::core::cuda
