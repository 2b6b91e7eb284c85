#pragma once

#include "runtime/value/value.h"

namespace rushlight::core {

/// As TorchScript's `str` and `print` write a tensor: rows of aligned numbers, and then the type and shape.
/// It is cut short after about `longest` bytes.
std::string tensor_text(const Tensor& tensor, size_t longest);

/// What `str` gives in a script: `to_text`, with tensors written that way.
std::string script_text(const Value& value);

}  // namespace rushlight::core
