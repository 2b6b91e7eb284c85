// L D L^T for symmetric or Hermitian matrices, with Bunch and Kaufman's pivots, in LAPACK's format.
// D has blocks of one or two rows. Both pivots of a block of two are negative, and swap its second row.

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "operators/linalg/batch.h"

namespace rushlight::core {
namespace {

using namespace linalg;

struct Pivot {
  int64_t row;
  int64_t width;
};

template <class T>
class Indefinite {
 public:
  Indefinite(Matrix<T> a, bool hermitian) : a_(a), hermitian_(hermitian) {}

  /// Gives the place of the first zero in D, or 0.
  int32_t factor(int32_t* pivots) const {
    for (int64_t j = 0; hermitian_ && j < a_.columns; ++j) a_(j, j) = std::real(a_(j, j));
    int32_t info = 0;
    for (int64_t k = 0; k < a_.rows;) {
      const Matrix<T> rest = a_.from(k, k);
      Interruption::poll_current(rest.rows * rest.rows);
      const auto [row, width] = choose_pivot(rest);
      for (int64_t line = 0; line < width; ++line) complete(rest, line);
      if (row >= width) complete(rest, row);
      rest.swap_rows(width - 1, row);
      rest.swap_columns(width - 1, row);
      if (width == 2 || rest(0, 0) != 0.0) {
        eliminate(k, width);
      } else if (info == 0) {
        info = static_cast<int32_t>(k + 1);
      }
      std::fill_n(pivots + k, width, static_cast<int32_t>(width == 1 ? k + row + 1 : -(k + row + 1)));
      k += width;
    }
    for (int64_t j = 0; j < a_.columns; ++j) std::fill_n(a_.column(j), j, T{});
    return info;
  }

  void solve(const int32_t* pivots, T* x) const {
    const int64_t n = a_.rows;
    Interruption::poll_current(n * n);
    for (int64_t k = 0, width = 0; k < n; k += width) {
      width = pivots[k] < 0 ? 2 : 1;
      const int64_t row = std::abs(int64_t{pivots[k]}) - 1;
      if (row < 0 || row >= n || k + width > n || pivots[k + width - 1] != pivots[k]) {
        fail("the pivots are not those of linalg.ldl_factor");
      }
      std::swap(x[k + width - 1], x[row]);
      for (int64_t j = k; j < k + width; ++j)
        add_multiple(x + k + width, -x[j], a_.column(j) + k + width, n - k - width);
      divide_by_block(k, width, x + k);
    }
    for (int64_t end = n, width = 0; end > 0; end -= width) {
      width = pivots[end - 1] < 0 ? 2 : 1;
      for (int64_t j = end - width; j < end; ++j) {
        for (int64_t i = end; i < n; ++i) x[j] -= mirrored(a_(i, j)) * x[i];
      }
      std::swap(x[end - 1], x[std::abs(pivots[end - 1]) - 1]);
    }
  }

 private:
  T mirrored(T x) const { return hermitian_ ? conj(x) : x; }

  /// Only the lower triangle is kept up to date. This fills in the rest of one row and column.
  void complete(Matrix<T> rest, int64_t line) const {
    for (int64_t i = 0; i < line; ++i) rest(i, line) = mirrored(rest(line, i));
    for (int64_t j = line + 1; j < rest.columns; ++j) rest(line, j) = mirrored(rest(j, line));
  }

  static Pivot choose_pivot(Matrix<T> rest) {
    const double share = (1 + std::sqrt(17.0)) / 8;  // Bounds the growth of the elements best.
    if (rest.rows == 1) return {0, 1};
    const int64_t rival = 1 + find_pivot(rest.column(0) + 1, rest.rows - 1);
    const double own = pivot_size(rest(0, 0));
    const double in_column = pivot_size(rest(rival, 0));
    if (!(own < share * in_column)) return {0, 1};
    double in_row = 0;
    for (int64_t i = 0; i < rest.rows; ++i)
      in_row = std::max(in_row, i == rival ? 0 : pivot_size(rest(std::max(i, rival), std::min(i, rival))));
    if (own >= share * in_column * (in_column / in_row)) return {0, 1};
    return {rival, pivot_size(rest(rival, rival)) >= share * in_row ? 1 : 2};
  }

  void divide_by_block(int64_t k, int64_t width, T* x) const {
    if (width == 1) {
      x[0] /= a_(k, k);
      return;
    }
    const T below = a_(k + 1, k);
    const T determinant = a_(k, k) * a_(k + 1, k + 1) - below * mirrored(below);
    const T first = (a_(k + 1, k + 1) * x[0] - mirrored(below) * x[1]) / determinant;
    x[1] = (a_(k, k) * x[1] - below * x[0]) / determinant;
    x[0] = first;
  }

  /// The block's rows, which mirror its columns, turn into those of L^T.
  void eliminate(int64_t k, int64_t width) const {
    const int64_t next = k + width;
    for (int64_t j = next; j < a_.columns; ++j) {
      divide_by_block(k, width, &a_(k, j));
      for (int64_t i = k; i < next; ++i) add_multiple(&a_(j, j), -a_(i, j), &a_(j, i), a_.rows - j);
      if (hermitian_) a_(j, j) = std::real(a_(j, j));
    }
    for (int64_t j = k; j < next; ++j) {
      for (int64_t i = next; i < a_.rows; ++i) a_(i, j) = mirrored(a_(j, i));
    }
  }

  Matrix<T> a_;
  bool hermitian_;
};

SymbolicLayouts factor_layouts(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32, {a.symbolic_size(-1)}), per_matrix(a, DType::I32)};
}

template <class T>
void factor(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  for (int64_t at = 0; at < a.size(); ++at) {
    results[2]->edit<int32_t>()[at] =
        Indefinite<T>(a[at], args[1].boolean()).factor(results[1]->edit<int32_t>() + at * a[at].rows);
  }
  a.store(*results[0]);
}

SymbolicLayouts indefinite_solution_layout(const Args& args) {
  const Tensor& factors = square_matrices_in(args[0]);
  const Tensor& b = matrices_in(args[2]);
  check_companion(args[1].tensor(), DType::I32, factors, {factors.symbolic_size(-1)});
  check_companion(b, factors.dtype(), factors, {factors.symbolic_size(-1), b.symbolic_size(-1)});
  return {by_columns(b)};
}

template <class T>
void solve(const Args& args, Results results) {
  const auto factors = Batch<T>::copy_of(args[0].tensor());
  const TensorRef pivots = contiguous_copy(args[1].tensor(), DType::I32);
  const auto b = Batch<T>::copy_of(args[2].tensor());
  for (int64_t at = 0; at < b.size(); ++at) {
    for (int64_t j = 0; j < b[at].columns; ++j)
      Indefinite<T>(factors[at], args[3].boolean())
          .solve(pivots->data<int32_t>() + at * b[at].rows, b[at].column(j));
  }
  b.store(*results[0]);
}

}  // namespace

void declare_indefinite(Declarations& declarations) {
  DECLARE_MATRIX_PRIMITIVE("rl::factor_ldl(Tensor a, bool hermitian) -> (Tensor, Tensor, Tensor)",
                           factor_layouts, factor);
  DECLARE_MATRIX_PRIMITIVE("rl::solve_ldl(Tensor factors, Tensor pivots, Tensor b, bool hermitian) -> Tensor",
                           indefinite_solution_layout, solve);
}

}  // namespace rushlight::core
