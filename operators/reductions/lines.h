#pragma once

#include "runtime/value/tensor.h"

// For the primitives that go through each line along one dimension in order.

namespace rushlight::core {

/// The same tensor with the chosen dimension last.
TensorRef lines_of(const Tensor& tensor, int64_t dim);

/// A copy of the lines one after another, as float64 or int64, which hold every real dtype exactly.
TensorRef packed_lines(const Tensor& tensor, int64_t dim);

}  // namespace rushlight::core
