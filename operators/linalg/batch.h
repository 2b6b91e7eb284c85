#pragma once

#include "operators/linalg/matrix.h"
#include "runtime/ir/operator.h"
#include "runtime/support/interruption.h"

// Conversions between tensors and the matrices that the algorithms work on. A tensor's last two dimensions
// are its matrices. The work is done in float64 or complex128, whatever the tensor's dtype.

namespace rushlight::core::linalg {

/// Fails unless the tensor holds matrices of float32, float64 or complex numbers.
const Tensor& matrices_in(const Value& value);
const Tensor& square_matrices_in(const Value& value);
/// Fails unless `other` has this dtype, and the batch of `matrices` followed by these sizes.
void check_companion(const Tensor& other, DType dtype, const Tensor& matrices, const Sizes& sizes);

/// A contiguous layout of these sizes for each of the matrices.
SymbolicLayout per_matrix(const Tensor& matrices, DType dtype, const Sizes& sizes = {});
/// A layout with the same batch, whose matrices are column-major, as PyTorch returns them.
SymbolicLayout by_columns(const Tensor& matrices, DType dtype, Size rows, Size columns);
SymbolicLayout by_columns(const Tensor& matrices);

template <class T>
constexpr DType dtype_for = std::is_same_v<T, Complex> ? DType::C128 : DType::F64;

/// A working copy of matrices, or of vectors, which are taken as single columns.
class AnyBatch {
 public:
  enum class Of : uint8_t { Matrices, Vectors };

  int64_t size() const { return size_; }
  void load(const Tensor& tensor) const;
  void store(const Tensor& tensor) const;

 protected:
  /// Zeros, in the shape of `model`.
  AnyBatch(const Tensor& model, Of kind, DType dtype);

  TensorRef work_;
  int64_t size_ = 1, rows_ = 0, columns_ = 1;
};

template <class T>
class Batch : public AnyBatch {
 public:
  explicit Batch(const Tensor& model, Of kind = Of::Matrices) : AnyBatch(model, kind, dtype_for<T>) {}

  static Batch copy_of(const Tensor& tensor, Of kind = Of::Matrices) {
    Batch batch(tensor, kind);
    batch.load(tensor);
    return batch;
  }

  Matrix<T> operator[](int64_t index) const {
    Interruption::poll_current();
    return {work_->edit<T>() + index * rows_ * columns_, rows_, columns_};
  }
};

/// An uninitialized matrix in the instance's pool.
template <class T>
class Scratch : public Matrix<T> {
 public:
  explicit Scratch(int64_t rows, int64_t columns = 1)
      : Matrix<T>{nullptr, rows, columns}, memory_(Tensor::empty(dtype_for<T>, {columns, rows})) {
    this->first = memory_->edit<T>();
  }

 private:
  TensorRef memory_;
};

using Results = std::span<const TensorRef>;

/// Runs the real or the complex fill, by the first argument's dtype. Skips a result without elements.
template <Operator::Fill on_reals, Operator::Fill on_complex>
void by_dtype(const Args& args, Results results) {
  if (std::ranges::all_of(results, [](const TensorRef& result) { return result->numel() == 0; })) return;
  (is_complex(args[0].tensor().dtype()) ? on_complex : on_reals)(args, results);
}

}  // namespace rushlight::core::linalg

/// Declares a primitive whose fill is a template over the number type.
#define DECLARE_MATRIX_PRIMITIVE(schema, shape, fill)                          \
  declarations.compute(schema, {.symbolic = (shape)},                          \
                       linalg::by_dtype<fill<double>, fill<linalg::Complex>>); \
  declarations.admit_complex(schema)
