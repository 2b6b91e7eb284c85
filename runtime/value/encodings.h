#pragma once

#include <optional>

#include "runtime/value/tensor.h"

// Quantized and sparse tensors. Each is a tensor with ViewFlags, which ordinary operators refuse. Guards
// compare flags, so compiled code has a tensor's scale and zero point as constants.

namespace rushlight::core {

/// The dtype of the integers under a quantized dtype's number. Values of 4 bits are held in a byte each.
std::optional<DType> integers_of_quantized(int64_t code);
/// The number of the quantized dtype over these integers.
int64_t quantized_code_of(DType integers);

/// These check their arguments, and give a view of `integers`. The scale is rounded to float32, in which
/// PyTorch computes with it too.
TensorRef quantized_per_tensor(const Tensor& integers, double scale, int64_t zero_point);
TensorRef quantized_per_channel(const Tensor& integers, TensorRef scales, TensorRef zero_points,
                                int64_t axis);

float scale_in(ViewFlags flags);
/// With PerChannel, this is the axis.
int64_t zero_point_in(ViewFlags flags);

/// PyTorch's numbers. Every sparse tensor is held as coordinates, and only remembers which of these it is.
enum class TensorLayout : uint8_t { Strided, Coo, Csr, Csc };
TensorLayout layout_in(ViewFlags flags);

/// `indices` has a row for each dimension and a column for each value. Values at one place add up. Whatever
/// uses an index checks it.
TensorRef sparse_tensor(Shape sizes, TensorRef indices, TensorRef values, TensorLayout kind);

}  // namespace rushlight::core
