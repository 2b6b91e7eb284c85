#pragma once

#include <asmjit/x86.h>

#include "cpu/schedule.h"

namespace rushlight::core::cpu {

namespace x86 = asmjit::x86;

using Compiler = x86::Compiler;
using Word = x86::Gp;
using Vector = x86::Vec;
using Address = x86::Mem;
using CondCode = x86::CondCode;

inline constexpr VectorUnit avx512{64, 32};
inline constexpr VectorUnit avx2{32, 16};
inline constexpr int widest_vector_bytes = avx512.bytes;

inline Address sized(Address address, int bytes) {
  address.setSize(bytes);
  return address;
}

}  // namespace rushlight::core::cpu
