#pragma once

#include <functional>

#include "cpu/emitter.h"

namespace rushlight::core::cpu {

/// A virtual register, or a whole vector in memory.
using Lanes = asmjit::Operand;

/// A number of elements. Where only the running code knows it, it is in a register, and not above `most`.
struct Count {
  Count(int64_t fixed) : most(fixed) {}
  Count(int64_t limit, const Word& held) : most(limit), actual(held) {}

  Source source() const { return actual ? Source(*actual) : Source(most); }

  int64_t most;
  std::optional<Word> actual;
};

/// Gives each lane's address, and is asked in order.
using Addresses = std::function<Address(int lane)>;

}  // namespace rushlight::core::cpu
