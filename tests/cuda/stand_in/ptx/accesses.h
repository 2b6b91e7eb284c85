#pragma once

#include "tests/cuda/stand_in/ptx/kernel.h"
#include "tests/cuda/stand_in/ptx/types.h"

namespace stand_in::ptx {

enum class Space { Global, Shared, Parameter };

// The first operand of each of these is the base of the address, and the data follow it.
Handler load_handler(Space space, Type type);
Handler store_handler(Space space, Type type);

/// For the operands address, old value, value and, for ".cas", new value. Null if PTX has no such atomic.
Handler atomic_handler(std::string_view operation, Type type);

}  // namespace stand_in::ptx
