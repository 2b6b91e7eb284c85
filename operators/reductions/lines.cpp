#include "operators/reductions/lines.h"

#include "operators/elementwise/copy.h"

namespace rushlight::core {

TensorRef lines_of(const Tensor& tensor, int64_t dim) {
  if (tensor.rank() == 0) return tensor.view({1}, {1});
  Shape sizes = tensor.sizes();
  Shape strides = tensor.strides();
  std::swap(sizes[wrap_dim(dim, tensor.rank())], sizes.back());
  std::swap(strides[wrap_dim(dim, tensor.rank())], strides.back());
  return tensor.view(std::move(sizes), std::move(strides));
}

TensorRef packed_lines(const Tensor& tensor, int64_t dim) {
  return contiguous_copy(*lines_of(tensor, dim), is_floating(tensor.dtype()) ? DType::F64 : DType::I64);
}

}  // namespace rushlight::core
