#pragma once

// Only one architecture is compiled in. Its folder names the operand types, and implements Emitter and
// the part of Vectors that differs from one instruction set to the next.

#if defined(__aarch64__) || defined(RUSHLIGHT_LINT_ARM)
#define RUSHLIGHT_ARM
#include "cpu/arm/target.h"
#else
#include "cpu/x86/target.h"
#endif

namespace rushlight::core::cpu {

struct InstructionSet {
  std::string_view name;
  VectorUnit unit;
};

/// Those that this processor has, the best first.
std::vector<InstructionSet> available_instruction_sets();

}  // namespace rushlight::core::cpu
