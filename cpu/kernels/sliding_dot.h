#pragma once

#include "cpu/kernels/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits a Dot in which a small filter slides along a kept axis and both operands are dense along the
/// vectors' axis, as in a depthwise convolution with its channels innermost. Neighbouring windows share the
/// loads of the filter, and of the elements where they overlap. Returns false, having emitted nothing, for
/// any other kernel.
bool emit_sliding_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue);

}  // namespace rushlight::core::cpu
