#pragma once

#include "cpu/x86/vectors.h"

namespace rushlight::core::cpu {

/// Emits one function with the signature of Sampler::Generate.
void emit_philox(x86::Compiler& compiler, VectorUnit unit);

}  // namespace rushlight::core::cpu
