#pragma once

#include "tests/cuda/stand_in/ptx/operands.h"

namespace stand_in::ptx {

/// Reads the operands of `opcode`, which is no branch or return, and appends its code to the kernel.
void decode_instruction(std::string_view opcode, Tokens& tokens, Operands& operands, Kernel& kernel);

}  // namespace stand_in::ptx
