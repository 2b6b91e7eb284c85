#pragma once

#include "cuda/ptx/elements.h"

namespace rushlight::core::cuda::ptx {

/// Starts a kernel and returns the failure flag's address. A kernel that cannot fail may write the caller's
/// tensors, so it returns at once if an earlier kernel has set the flag.
Reg emit_prologue(Writer& out, bool can_fail);

/// Emits one of a kernel's two bodies.
class BodyEmitter {
 public:
  /// Reads the parameters, so call it outside any loop.
  BodyEmitter(Writer& out, const Body& body, Reg flag);

  /// Returns each lane's operands of the Accumulate, if there is one.
  std::vector<std::array<Reg, 2>> emit(const Lanes& lanes, const std::vector<Reg>& reduced = {}) const;

 private:
  using Values = std::vector<Reg>;  // One for each lane.

  Values draw(const Instruction& instruction, const Lanes& lanes, const std::vector<Values>& values) const;
  Reg emit_lane(const Instruction& instruction, const Lanes& lanes, size_t lane,
                const std::vector<Values>& values) const;

  Writer& out_;
  const Body& body_;
  Reg flag_;
  std::vector<Elements> elements_;
};

}  // namespace rushlight::core::cuda::ptx
