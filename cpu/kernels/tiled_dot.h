#pragma once

#include "cpu/kernels/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits a Dot that has a tiling. A tile of results stays in registers for the whole sum, and then
/// goes through the stack to the epilogue, so that the epilogue's code is emitted only a few times.
void emit_tiled_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue);

}  // namespace rushlight::core::cpu
