#pragma once

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Script calls a submodule's hooks itself, but nothing in an archive calls the outermost module's.
/// For a class with hooks, this gives a method `__call__` that runs them around `forward`.
std::optional<std::pair<Schema, Function::Compiler>> hooked_forward(const Type& module);

}  // namespace rushlight::core
