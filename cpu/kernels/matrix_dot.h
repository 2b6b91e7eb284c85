#pragma once

#include "cpu/kernels/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits a tiled Dot for the processor's matrix unit, which reads the same packed operand as vectors do.
/// Returns false, and emits nothing, if there is no such unit or it does not suit the kernel. Each target
/// defines it.
bool emit_matrix_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue);

}  // namespace rushlight::core::cpu
