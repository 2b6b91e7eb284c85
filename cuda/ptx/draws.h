#pragma once

#include "cuda/ptx/writer.h"

namespace rushlight::core::cuda::ptx {

/// The operands of a ScalarOp::Random.
struct DrawStart {
  Reg seed, block, word;
};

/// The draw's element number `index`, an I64.
Reg emit_draw(Writer& out, DType type, const DrawStart& start, const Reg& index);

/// Four elements from number `first` on, which must be a multiple of four. No word is wasted.
std::vector<Reg> emit_four_draws(Writer& out, DType type, const DrawStart& start, const Reg& first);

}  // namespace rushlight::core::cuda::ptx
