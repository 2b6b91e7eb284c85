#pragma once

#include "runtime/value/containers.h"

// How pickles hold quantized and sparse tensors.

namespace rushlight::core {

/// `parameters` is the name of the scheme and then a scale and a zero point, or several of each and an axis.
TensorRef rebuild_quantized(const Tensor& integers, const Values& parameters);

/// The values of a quint4x2 matrix, in a byte each. `bytes` starts at its first row.
TensorRef unpack_half_bytes(const Tensor& bytes, const Shape& sizes);

/// `record` is the layout's number, the sizes, requires_grad, and then the tensors of that layout.
TensorRef rebuild_sparse(const Values& record);

}  // namespace rushlight::core
