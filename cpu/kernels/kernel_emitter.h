#pragma once

#include "cpu/kernels/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits the kernel as one function with the signature of KernelEntry.
void emit_kernel(Emitter& emitter, const Kernel& kernel, const Samplers& samplers);

}  // namespace rushlight::core::cpu
