#pragma once

#include <optional>
#include <unordered_set>

#include "autograd/tape.h"

namespace rushlight::core {

/// A snapshot of the parts of a call's tape that the compiler reads.
struct TapeSample {
  bool is_enabled = true;
  bool redraws_masks = true;
  std::unordered_set<const Tensor*> computed{};

  Tape::State state_of(const Tensor& tensor) const {
    if (tensor.is_marked) return Tape::State::Leaf;
    return computed.contains(&tensor) ? Tape::State::Computed : Tape::State::Constant;
  }
};

/// A copy of the call for which a version is compiled. It shares nothing mutable with the real call, so the
/// compiler may read it on another thread. Only its frozen tensors have elements.
struct CallSample {
  Values inputs;
  std::shared_ptr<Accelerator> accelerator;
  std::optional<TapeSample> tape;

  static CallSample of(std::span<const Value> inputs, Context& context);
};

}  // namespace rushlight::core
