#pragma once

#include <string>

#include "runtime/value/value.h"

namespace rushlight::core {

/// What a script's `str`, `print` and `format` make of a value. Reads tensors' elements.
std::string to_text(const Value& value);

/// A short account for an error message, such as "float32[2, 3]" or "[1, 2]". Reads no elements.
std::string describe(const Value& value);

}  // namespace rushlight::core
