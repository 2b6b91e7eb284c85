#include "operators/linalg/batch.h"

#include <numeric>

#include "operators/elementwise/copy.h"

namespace rushlight::core::linalg {
namespace {

Shape with_batch_of(const Tensor& matrices, const Shape& sizes) {
  Shape all(matrices.sizes().begin(), matrices.sizes().end() - 2);
  all.insert(all.end(), sizes.begin(), sizes.end());
  return all;
}

}  // namespace

const Tensor& matrices_in(const Value& value) {
  const Tensor& tensor = value.tensor();
  const DType part = part_dtype(tensor.dtype());
  if (tensor.rank() < 2 || (part != DType::F32 && part != DType::F64)) {
    fail("it needs matrices of float32, float64 or complex numbers, but got {}", to_string(tensor.layout()));
  }
  return tensor;
}

const Tensor& square_matrices_in(const Value& value) {
  const Tensor& tensor = matrices_in(value);
  if (tensor.size(-1) != tensor.size(-2))
    fail("it needs square matrices, but got {}", to_string(tensor.layout()));
  return tensor;
}

void check_companion(const Tensor& other, DType dtype, const Tensor& matrices, const Shape& sizes) {
  const Layout wanted = per_matrix(matrices, dtype, sizes);
  if (other.dtype() != dtype || other.sizes() != wanted.sizes) {
    fail("beside the matrices {} it needs {}, but got {}", to_string(matrices.layout()), to_string(wanted),
         to_string(other.layout()));
  }
}

Layout per_matrix(const Tensor& matrices, DType dtype, const Shape& sizes) {
  return Layout::contiguous(dtype, with_batch_of(matrices, sizes));
}

Layout by_columns(const Tensor& matrices, DType dtype, int64_t rows, int64_t columns) {
  Layout layout = per_matrix(matrices, dtype, {columns, rows});
  for (Shape* shape : {&layout.sizes, &layout.strides}) std::iter_swap(shape->end() - 1, shape->end() - 2);
  return layout;
}

Layout by_columns(const Tensor& matrices) {
  return by_columns(matrices, matrices.dtype(), matrices.size(-2), matrices.size(-1));
}

AnyBatch::AnyBatch(const Tensor& model, Of kind, DType dtype) {
  const int64_t batch_rank = model.rank() - (kind == Of::Matrices ? 2 : 1);
  rows_ = model.size(batch_rank);
  if (kind == Of::Matrices) columns_ = model.size(-1);
  work_ = Tensor::empty(kind == Of::Matrices ? by_columns(model, dtype, rows_, columns_)
                                             : Layout::contiguous(dtype, model.sizes()));
  size_ = Layout::contiguous(dtype, {model.sizes().begin(), model.sizes().nth(batch_rank)}).numel();
  std::fill_n(work_->edit(), work_->numel() * element_size(dtype), std::byte{0});
}

void AnyBatch::load(const Tensor& tensor) const { copy_elements(*work_, tensor); }
void AnyBatch::store(const Tensor& tensor) const { copy_elements(tensor, *work_); }

}  // namespace rushlight::core::linalg
