#pragma once

// The two stages of a Sampler, each as one function.

#include "cpu/x86/vectors.h"

namespace rushlight::core::cpu {

/// How many words each stage works on at once.
size_t sampler_batch(VectorUnit unit);

/// With the signature of Sampler::Generate. It can also end on half a batch.
void emit_philox(x86::Compiler& compiler, VectorUnit unit);

/// With the signature of Sampler::Transform.
void emit_transform(x86::Compiler& compiler, VectorUnit unit, const Body& body);

}  // namespace rushlight::core::cpu
