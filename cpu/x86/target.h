#pragma once

#include <asmjit/x86.h>

#include "cpu/kernels/schedule.h"

namespace rushlight::core::cpu {

namespace x86 = asmjit::x86;

using Compiler = x86::Compiler;
using Word = x86::Gp;
using Vector = x86::Vec;
using Address = x86::Mem;
using CondCode = x86::CondCode;

inline constexpr VectorUnit avx512{.bytes = 64, .registers = 32, .multiplies_pairs = true};
inline constexpr VectorUnit avx2{.bytes = 32, .registers = 16, .multiplies_pairs = true};
inline constexpr int widest_vector_bytes = avx512.bytes;
/// An address can multiply its index by up to 8.
inline constexpr int largest_index_shift = 3;

inline Address sized(Address address, int bytes) {
  address.setSize(bytes);
  return address;
}

// Rounding modes, each with the bit that keeps the inexact flag quiet.
constexpr int to_nearest = 8;
constexpr int downwards = 9;
constexpr int upwards = 10;
constexpr int towards_zero = 11;
constexpr int as_the_thread_rounds = 12;

}  // namespace rushlight::core::cpu
