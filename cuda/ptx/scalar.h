#pragma once

#include "cuda/ptx/writer.h"
#include "runtime/kernel/kernel.h"

namespace rushlight::core::cuda::ptx {

/// Emits ScalarOp::Add or any instruction after it. `from` is the type of `a`.
Reg emit_scalar(Writer& out, ScalarOp op, DType type, DType from, const Reg& a, const Reg& b = {},
                const Reg& c = {});

/// Emits a body whose memory is registers: a load at offset i gives `arguments[i]`. Returns what it stores,
/// in order.
std::vector<Reg> emit_inline(Writer& out, const Body& body, std::span<const Reg> arguments);

/// One step of a reduction.
Reg emit_combination(Writer& out, Reduction reduction, DType type, const Reg& total, const Reg& value);

}  // namespace rushlight::core::cuda::ptx
