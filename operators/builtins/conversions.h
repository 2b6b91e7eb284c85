#pragma once

#include "runtime/value/value.h"

namespace rushlight::core {

/// The only element of a tensor, as a bool, int or float. Fails if there is not exactly one.
Value item_of(const Tensor& tensor);

}  // namespace rushlight::core
