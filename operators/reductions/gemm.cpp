#include "operators/reductions/gemm.h"

#include <Eigen/Core>

// Eigen is slow to compile, so it stays in this one file.

namespace rushlight::core {
namespace {

template <class T>
void gemm_as(std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto map = [](const MatrixRef& matrix) {
    return Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
        reinterpret_cast<const T*>(matrix.first), matrix.rows, matrix.columns,
        Eigen::OuterStride<>(matrix.row_stride));
  };
  Eigen::Map<Matrix> result(reinterpret_cast<T*>(product), a.rows, transpose_b ? b.rows : b.columns);
  const auto multiply_by = [&](const auto& right) {
    if constexpr (std::is_integral_v<T>) {
      result = map(a).lazyProduct(right);
    } else {
      result.noalias() = map(a) * right;
    }
  };
  if (transpose_b) return multiply_by(map(b).transpose());
  multiply_by(map(b));
}

}  // namespace

void gemm(DType dtype, std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  if (dtype == DType::F32) return gemm_as<float>(product, a, b, transpose_b);
  if (dtype == DType::F64) return gemm_as<double>(product, a, b, transpose_b);
  gemm_as<uint64_t>(product, a, b, transpose_b);
}

}  // namespace rushlight::core
