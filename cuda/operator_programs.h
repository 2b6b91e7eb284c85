#pragma once

#include "cuda/program.h"
#include "runtime/kernel/accelerator.h"

// The programs of unoptimized calls, one for each kind of kernel, which last as long as the process. Sizes
// other than 0 and 1 are their parameters, so finding one takes a walk over the kernel and no PTX.

namespace rushlight::core::cuda {

/// Both append the values that the program's formulas take.
const Program& program_for(Gpu& gpu, const Kernel& kernel, std::span<const DeviceOperand> operands,
                           Shape& sizes);
const Program& program_for(Gpu& gpu, const NativeKernel& kernel, Shape& sizes);

}  // namespace rushlight::core::cuda
