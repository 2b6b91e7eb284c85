#pragma once

#include <string_view>

#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

/// Both are written as major * 10 + minor.
struct Newest {
  unsigned isa_version;
  unsigned architecture;
};

/// Decodes the kernels of a module. Refuses, with the line, whatever it does not know.
std::vector<Kernel> parse_module(std::string_view text, Newest supported);

}  // namespace stand_in::ptx
