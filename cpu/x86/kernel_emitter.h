#pragma once

#include "cpu/x86/body_emitter.h"

namespace rushlight::core::cpu {

/// Emits the kernel as one function with the signature of KernelEntry.
void emit_kernel(x86::Compiler& compiler, VectorUnit unit, const Kernel& kernel, const Samplers& samplers);

}  // namespace rushlight::core::cpu
