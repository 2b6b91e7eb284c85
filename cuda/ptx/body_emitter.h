#pragma once

#include "cuda/ptx/elements.h"

namespace rushlight::core::cuda::ptx {

/// Emits one of a kernel's two bodies.
class BodyEmitter {
 public:
  BodyEmitter(Writer& out, const Kernel& kernel, const Body& body, const Bindings& buffers);

  /// Returns each lane's operands of the Accumulate, if there is one.
  std::vector<std::array<Reg, 2>> emit(const Lanes& lanes, const std::vector<Reg>& reduced = {}) const;

 private:
  using Values = std::vector<Reg>;  // One for each lane.

  Values draw(const Instruction& instruction, const Lanes& lanes, const std::vector<Values>& values) const;
  Reg emit_lane(const Instruction& instruction, const Lanes& lanes, size_t lane,
                const std::vector<Values>& values) const;

  Writer& out_;
  const Body& body_;
  std::vector<Elements> elements_;
};

}  // namespace rushlight::core::cuda::ptx
