#pragma once

#include "cpu/x86/loop_nest.h"

namespace rushlight::core::cpu {

/// Emits one of a kernel's two bodies, as often as the loops need a copy of it.
class BodyEmitter {
 public:
  /// Sets up the pointers and computes what no loop changes, so call it outside the loops.
  BodyEmitter(x86::Compiler& compiler, VectorUnit unit, LoopNest& nest, LoopNest::Group group,
              const Body& body, const asmjit::Label& failed);

  /// Whether any value that varies has 64 bits, which halves the number of lanes.
  static bool is_wide(const Body& body);

  /// Handles `count` consecutive indices of `axis`. Returns the operands of the Accumulate, if any.
  std::array<Lanes, 2> emit(Vectors& vectors, std::optional<size_t> axis, int count,
                            const Lanes& reduced = {});

 private:
  Lanes compute(Vectors& vectors, const Instruction& instruction, const std::vector<Lanes>& values,
                std::optional<size_t> axis, int count) const;

  const Body& body_;
  LoopNest& nest_;
  asmjit::Label failed_;
  std::vector<LoopNest::Walk> walks_;
  std::vector<bool> is_invariant_;
  // Where each invariant value that the loops use waits to be broadcast.
  std::vector<std::optional<x86::Mem>> homes_;
};

}  // namespace rushlight::core::cpu
