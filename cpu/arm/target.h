#pragma once

#include <asmjit/core.h>
// This must follow core.h. Debian's asmjit has no a64.h.
#include <asmjit/arm/a64compiler.h>

#include "cpu/kernels/schedule.h"

namespace rushlight::core::cpu {

namespace a64 = asmjit::a64;

using Compiler = a64::Compiler;
using Word = a64::Gp;
using Vector = a64::Vec;
/// It may have any displacement, and an index too, until `legalize` has run.
using Address = a64::Mem;
using CondCode = a64::CondCode;

inline constexpr VectorUnit neon{.bytes = 16, .registers = 32, .byte_factor = DType::I8};
inline constexpr int widest_vector_bytes = neon.bytes;
/// An address can shift its index only by the size of the access, which `legalize` does not allow for.
inline constexpr int largest_index_shift = 0;

}  // namespace rushlight::core::cpu
