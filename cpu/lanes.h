#pragma once

#include <functional>

#include "cpu/emitter.h"

namespace rushlight::core::cpu {

/// A virtual register, or a whole vector in memory.
using Lanes = asmjit::Operand;

/// A number of elements: the constant `most`, or else the run-time value in `actual`, which is at most that.
struct Count {
  Count(int64_t fixed) : most(fixed) {}
  Count(int64_t limit, const Word& held) : most(limit), actual(held) {}

  Source source() const { return actual ? Source(*actual) : Source(most); }

  int64_t most;
  std::optional<Word> actual;
};

/// Gives a lane's address. It must be called for the lanes in order.
using Addresses = std::function<Address(int lane)>;

}  // namespace rushlight::core::cpu
