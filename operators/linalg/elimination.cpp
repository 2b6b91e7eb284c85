// LU and Cholesky factors, and the triangular solve and row swaps that use them.
// As in LAPACK, pivots count from 1, and `info` is the place of the first step that failed, or 0.

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "operators/linalg/batch.h"

namespace rushlight::core {
namespace {

using namespace linalg;

template <class T>
int32_t factor_lu(Matrix<T> a, int32_t* pivots) {
  int32_t info = 0;
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    Interruption::poll_current(a.rows * a.columns);
    const int64_t pivot = k + find_pivot(&a(k, k), a.rows - k);
    pivots[k] = static_cast<int32_t>(pivot + 1);
    if (a(pivot, k) == 0.0) {
      if (info == 0) info = static_cast<int32_t>(k + 1);
      continue;
    }
    a.swap_rows(k, pivot);
    for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
    for (int64_t j = k + 1; j < a.columns; ++j)
      add_multiple(&a(k, j) + 1, -a(k, j), &a(k, k) + 1, a.rows - k - 1);
  }
  return info;
}

Layouts lu_layouts(const Args& args) {
  const Tensor& a = matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32, {std::min(a.size(-2), a.size(-1))}),
          per_matrix(a, DType::I32)};
}

template <class T>
void lu(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  for (int64_t at = 0; at < a.size(); ++at)
    results[2]->edit<int32_t>()[at] =
        factor_lu(a[at], results[1]->edit<int32_t>() + at * results[1]->size(-1));
  a.store(*results[0]);
}

/// Reads and leaves the lower triangle.
template <class T>
int32_t factor_cholesky(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.column(j), j, T{});
  for (int64_t j = 0; j < a.columns; ++j) {
    Interruption::poll_current(j * a.rows);
    for (int64_t k = 0; k < j; ++k) add_multiple(&a(j, j), -conj(a(j, k)), &a(j, k), a.rows - j);
    if (!(std::real(a(j, j)) > 0)) return static_cast<int32_t>(j + 1);
    const double root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return 0;
}

Layouts cholesky_layouts(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32)};
}

template <class T>
void cholesky(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  for (int64_t at = 0; at < a.size(); ++at) results[1]->edit<int32_t>()[at] = factor_cholesky(a[at]);
  a.store(*results[0]);
}

template <class T>
void substitute(Matrix<T> a, T* x, bool upper, bool unit) {
  Interruption::poll_current(a.rows * a.rows);
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t k = upper ? a.rows - 1 - step : step;
    if (!unit) x[k] /= a(k, k);
    const int64_t first = upper ? 0 : k + 1;
    add_multiple(x + first, -x[k], a.column(k) + first, a.rows - 1 - step);
  }
}

Layouts solution_layout(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  const Tensor& b = matrices_in(args[1]);
  check_companion(b, a.dtype(), a, {a.size(-1), b.size(-1)});
  return {by_columns(b)};
}

template <class T>
void solve_triangle(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const auto b = Batch<T>::copy_of(args[1].tensor());
  for (int64_t at = 0; at < a.size(); ++at) {
    for (int64_t j = 0; j < b[at].columns; ++j)
      substitute(a[at], b[at].column(j), args[2].boolean(), args[3].boolean());
  }
  b.store(*results[0]);
}

Layouts swapped_layout(const Args& args) {
  const Tensor& b = matrices_in(args[0]);
  check_companion(args[1].tensor(), DType::I32, b, {std::min(args[1].tensor().size(-1), b.size(-2))});
  return {by_columns(b)};
}

template <class T>
void swap_rows(const Args& args, Results results) {
  const auto b = Batch<T>::copy_of(args[0].tensor());
  const TensorRef pivots = contiguous_copy(args[1].tensor(), DType::I32);
  const int64_t count = pivots->size(-1);
  for (int64_t at = 0; at < b.size(); ++at) {
    for (int64_t step = 0; step < count; ++step) {
      const int64_t k = args[2].boolean() ? count - 1 - step : step;
      const int64_t pivot = pivots->data<int32_t>()[at * count + k];
      if (pivot < 1 || pivot > b[at].rows) fail("the pivot {} is not between 1 and {}", pivot, b[at].rows);
      b[at].swap_rows(k, pivot - 1);
    }
  }
  b.store(*results[0]);
}

}  // namespace

void declare_elimination(Declarations& declarations) {
  DECLARE_MATRIX_PRIMITIVE("rl::factor_lu(Tensor a) -> (Tensor, Tensor, Tensor)", lu_layouts, lu);
  DECLARE_MATRIX_PRIMITIVE("rl::factor_cholesky(Tensor a) -> (Tensor, Tensor)", cholesky_layouts, cholesky);
  DECLARE_MATRIX_PRIMITIVE("rl::solve_triangle(Tensor a, Tensor b, bool upper, bool unit) -> Tensor",
                           solution_layout, solve_triangle);
  DECLARE_MATRIX_PRIMITIVE("rl::swap_rows(Tensor b, Tensor pivots, bool backwards) -> Tensor", swapped_layout,
                           swap_rows);
}

}  // namespace rushlight::core
