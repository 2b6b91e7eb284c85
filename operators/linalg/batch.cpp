#include "operators/linalg/batch.h"

#include <numeric>

#include "operators/elementwise/copy.h"

namespace rushlight::core::linalg {
namespace {

Sizes with_batch_of(const Tensor& matrices, const Sizes& sizes) {
  Sizes all = matrices.symbolic_layout().sizes;
  all.resize(all.size() - 2);
  all.insert(all.end(), sizes.begin(), sizes.end());
  return all;
}

}  // namespace

const Tensor& matrices_in(const Value& value) {
  const Tensor& tensor = value.tensor();
  const DType part = part_dtype(tensor.dtype());
  if (tensor.rank() < 2 || (part != DType::F32 && part != DType::F64)) {
    fail("it needs matrices of float32, float64 or complex numbers, but got {}",
         to_string(tensor.symbolic_layout()));
  }
  return tensor;
}

const Tensor& square_matrices_in(const Value& value) {
  const Tensor& tensor = matrices_in(value);
  if (!expect(tensor.symbolic_size(-1) == tensor.symbolic_size(-2)))
    fail("it needs square matrices, but got {}", to_string(tensor.symbolic_layout()));
  return tensor;
}

void check_companion(const Tensor& other, DType dtype, const Tensor& matrices, const Sizes& sizes) {
  const SymbolicLayout wanted = per_matrix(matrices, dtype, sizes);
  if (other.dtype() != dtype || !expect_equal(other.symbolic_layout().sizes, wanted.sizes)) {
    fail("beside the matrices {} it needs {}, but got {}", to_string(matrices.symbolic_layout()),
         to_string(wanted), to_string(other.symbolic_layout()));
  }
}

SymbolicLayout per_matrix(const Tensor& matrices, DType dtype, const Sizes& sizes) {
  return SymbolicLayout::contiguous(dtype, with_batch_of(matrices, sizes));
}

SymbolicLayout by_columns(const Tensor& matrices, DType dtype, Size rows, Size columns) {
  SymbolicLayout layout = per_matrix(matrices, dtype, {columns, rows});
  for (Sizes* shape : {&layout.sizes, &layout.strides}) std::iter_swap(shape->end() - 1, shape->end() - 2);
  return layout;
}

SymbolicLayout by_columns(const Tensor& matrices) {
  return by_columns(matrices, matrices.dtype(), matrices.symbolic_size(-2), matrices.symbolic_size(-1));
}

AnyBatch::AnyBatch(const Tensor& model, Of kind, DType dtype) {
  const int64_t batch_rank = model.rank() - (kind == Of::Matrices ? 2 : 1);
  rows_ = model.size(batch_rank);
  if (kind == Of::Matrices) columns_ = model.size(-1);
  work_ = Tensor::empty(kind == Of::Matrices ? exact(by_columns(model, dtype, rows_, columns_))
                                             : Layout::contiguous(dtype, model.sizes()));
  size_ = Layout::contiguous(dtype, {model.sizes().begin(), model.sizes().nth(batch_rank)}).numel();
  std::fill_n(work_->edit(), work_->numel() * element_size(dtype), std::byte{0});
}

void AnyBatch::load(const Tensor& tensor) const { copy_elements(*work_, tensor); }
void AnyBatch::store(const Tensor& tensor) const { copy_elements(tensor, *work_); }

}  // namespace rushlight::core::linalg
