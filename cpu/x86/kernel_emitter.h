#pragma once

#include "cpu/x86/vectors.h"

namespace rushlight::core::cpu {

/// Emits the kernel as one function with the signature of KernelEntry.
void emit_kernel(x86::Compiler& compiler, VectorUnit unit, const Kernel& kernel);

}  // namespace rushlight::core::cpu
