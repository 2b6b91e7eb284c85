#pragma once

#include "cpu/kernels/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits the kernel as one function with the signature of KernelEntry.
void emit_kernel(Emitter& emitter, const Kernel& kernel, const Samplers& samplers);

/// Emits the function that Backend::compile_loop describes.
void emit_kernel_loop(Emitter& emitter, std::span<const Kernel* const> kernels, const Samplers& samplers);

}  // namespace rushlight::core::cpu
