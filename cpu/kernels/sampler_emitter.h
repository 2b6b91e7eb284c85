#pragma once

// The two stages of a Sampler, each as one function.

#include "cpu/vectors.h"

namespace rushlight::core::cpu {

/// How many words each stage works on at once.
size_t sampler_batch(VectorUnit unit);

/// With the signature of Sampler::Generate. It can also end on half a batch.
void emit_philox(Emitter& emitter);

/// With the signature of Sampler::Transform.
void emit_transform(Emitter& emitter, const Body& body);

}  // namespace rushlight::core::cpu
