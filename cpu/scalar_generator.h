#pragma once

#include "runtime/kernel/scalar/program.h"

namespace rushlight::core {

/// Null on a processor that has none of the back end's instruction sets.
std::unique_ptr<scalar::CodeGenerator> make_scalar_generator();

}  // namespace rushlight::core
