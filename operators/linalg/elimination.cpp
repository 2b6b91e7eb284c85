// LU and Cholesky factors, and the triangular solve and row swaps that use them.
// As in LAPACK, pivots count from 1, and `info` is the place of the first step that failed, or 0.
// Each algorithm splits a large matrix in two, so that most of its work is in products.

#include "operators/families.h"
#include "operators/linalg/batch.h"
#include "operators/linalg/block_products.h"
#include "runtime/kernel/native_kernel.h"

namespace rushlight::core {
namespace {

using namespace linalg;

/// A smaller matrix is not split at all, and a narrower part of a large one is not split further.
constexpr int64_t most_unsplit_rows = 24;
constexpr int64_t most_unsplit_columns = 8;

/// A GPU gives each matrix only one warp, so the host is quicker for larger ones.
constexpr int64_t most_rows_on_a_gpu = 64;

/// About half, and a multiple of the vectors' length.
int64_t split_point(int64_t size) { return (size / 2 + 3) / 4 * 4; }

/// A kernel that works in place on its first result, which starts as a copy of the last of `operands`. Those
/// are the arguments that are matrices. Its parameters begin with the count, rows and columns of the
/// result's.
NativeKernel elimination_kernel(const Args& args, size_t operands, const SymbolicLayouts& results,
                                NativeKernel::Entry on_reals, NativeKernel::Entry on_complex,
                                NativeKernel::Algorithm algorithm) {
  const bool has_complex = is_complex(args[0].tensor().dtype());
  NativeKernel kernel{has_complex ? on_complex : on_reals, {}, results};
  kernel.results[0].dtype = has_complex ? DType::C128 : DType::F64;
  for (size_t index = 0; index < operands; ++index)
    kernel.operands.emplace_back(by_columns(args[index].tensor())).dtype = kernel.results[0].dtype;
  const Sizes& sizes = results[0].sizes;
  const auto is_empty = [](const SymbolicLayout& result) { return result.is_empty(); };
  const Size count =
      std::ranges::all_of(results, is_empty) ? 0 : product_of_all({sizes.begin(), sizes.end() - 2});
  kernel.parameters = {count, sizes[sizes.size() - 2], sizes.back()};
  if (!has_complex && proven(kernel.parameters[1] <= most_rows_on_a_gpu)) kernel.algorithm = algorithm;
  return kernel;
}

/// Copies each matrix of `from` to `to`, and calls `work` with the copy and its number.
template <class T, class Work>
void for_each_copy(const void* from, void* to, const int64_t* parameters, Work work) {
  const int64_t elements = parameters[1] * parameters[2];
  WorkMeter meter;
  for (int64_t at = 0; at < parameters[0]; ++at) {
    meter.add(elements * std::min(parameters[1], most_unsplit_rows) + 1);
    const Matrix<T> copy{static_cast<T*>(to) + at * elements, parameters[1], parameters[2]};
    std::copy_n(static_cast<const T*>(from) + at * elements, elements, copy.first);
    work(copy, at);
  }
}

template <class T>
void substitute(Matrix<T> a, Matrix<T> b, bool upper, bool unit) {
  Interruption::poll_current(a.rows * a.rows * b.columns);
  for (int64_t j = 0; j < b.columns; ++j) {
    T* const x = b.column(j);
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t k = upper ? a.rows - 1 - step : step;
      if (!unit) x[k] /= a(k, k);
      const int64_t first = upper ? 0 : k + 1;
      add_multiple(x + first, -x[k], a.column(k) + first, a.rows - 1 - step);
    }
  }
}

/// The same for a number of rows that is so small that a column stays in registers.
template <int64_t n, bool upper, class T>
void substitute_in_registers(Matrix<T> a, Matrix<T> b, bool unit) {
  if constexpr (n > 1) {
    if (a.rows < n) return substitute_in_registers<n - 1, upper>(a, b, unit);
  }
  const auto place = [](int64_t step) { return upper ? n - 1 - step : step; };
  for (int64_t j = 0; j < b.columns; ++j) {
    T x[n];
#pragma GCC unroll 4
    for (int64_t step = 0; step < n; ++step) {
      T rest = b(place(step), j);
#pragma GCC unroll 4
      for (int64_t done = 0; done < step; ++done) rest -= product(a(place(step), place(done)), x[done]);
      x[step] = unit ? rest : rest / a(place(step), place(step));
    }
#pragma GCC unroll 4
    for (int64_t step = 0; step < n; ++step) b(place(step), j) = x[step];
  }
}

/// Replaces `b` by the solution for one triangle of the square `a`.
template <class T>
void solve_in_place(Matrix<T> a, Matrix<T> b, bool upper, bool unit) {
  const int64_t n = a.rows;
  if (n <= 4)
    return (upper ? substitute_in_registers<4, true, T> : substitute_in_registers<4, false, T>)(a, b, unit);
  if (b.columns < 4) return substitute(a, b, upper, unit);
  const int64_t half = split_point(n);
  const Matrix<T> top = b.at_most(half, b.columns);
  const Matrix<T> bottom = b.from(half, 0);
  if (upper) {
    solve_in_place(a.from(half, half), bottom, upper, unit);
    add_product(top, -1, a.from(0, half).at_most(half, n), bottom);
    solve_in_place(a.at_most(half, half), top, upper, unit);
  } else {
    solve_in_place(a.at_most(half, half), top, upper, unit);
    add_product(bottom, -1, a.from(half, 0).at_most(n, half), top);
    solve_in_place(a.from(half, half), bottom, upper, unit);
  }
}

/// Takes the steps from `first` to `last`, or in reverse, in a few columns at a time.
template <class T>
void apply_swaps(Matrix<T> a, const int32_t* pivots, int64_t first, int64_t last, bool backwards = false) {
  constexpr int64_t together = 4;
  for (int64_t j = 0; j < a.columns; j += together) {
    const Matrix<T> part = a.from(0, j).at_most(a.rows, together);
    for (int64_t step = first; step < last; ++step) {
      const int64_t k = backwards ? first + last - 1 - step : step;
      part.swap_rows(k, pivots[k] - 1);
    }
  }
}

template <class T>
int32_t factor_lu_by_columns(Matrix<T> a, int32_t* pivots) {
  int32_t info = 0;
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    const int64_t pivot = k + find_pivot(&a(k, k), a.rows - k);
    pivots[k] = static_cast<int32_t>(pivot + 1);
    if (a(pivot, k) == 0.0) {
      if (info == 0) info = static_cast<int32_t>(k + 1);
      continue;
    }
    a.swap_rows(k, pivot);
    divide_each(&a(k, k) + 1, a(k, k), a.rows - k - 1);
    for (int64_t j = k + 1; j < a.columns; ++j)
      add_multiple(&a(k, j) + 1, -a(k, j), &a(k, k) + 1, a.rows - k - 1);
  }
  return info;
}

template <class T>
int32_t factor_lu(Matrix<T> a, int32_t* pivots) {
  const int64_t steps = std::min(a.rows, a.columns);
  if (a.rows <= most_unsplit_rows || steps <= most_unsplit_columns) return factor_lu_by_columns(a, pivots);
  const int64_t half = split_point(steps);
  const Matrix<T> left = a.at_most(a.rows, half);
  const Matrix<T> right = a.from(0, half);
  const Matrix<T> top_right = right.at_most(half, a.columns);
  const int32_t info = factor_lu(left, pivots);
  apply_swaps(right, pivots, 0, half);
  solve_in_place(a.at_most(half, half), top_right, false, true);
  add_product(right.from(half, 0), -1, left.from(half, 0), top_right);
  const int32_t later_info = factor_lu(right.from(half, 0), pivots + half);
  for (int64_t k = half; k < steps; ++k) pivots[k] += static_cast<int32_t>(half);
  apply_swaps(left, pivots, half, steps);
  return info != 0 || later_info == 0 ? info : later_info + static_cast<int32_t>(half);
}

SymbolicLayouts lu_layouts(const Args& args) {
  const Tensor& a = matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32, {min_of(a.symbolic_size(-2), a.symbolic_size(-1))}),
          per_matrix(a, DType::I32)};
}

template <class T>
void lu(void* const* buffers, const int64_t* parameters) {
  for_each_copy<T>(buffers[0], buffers[1], parameters, [&](Matrix<T> a, int64_t at) {
    static_cast<int32_t*>(buffers[3])[at] =
        factor_lu(a, static_cast<int32_t*>(buffers[2]) + at * std::min(a.rows, a.columns));
  });
}

NativeKernel lu_kernel(const Args& args, const SymbolicLayouts& results) {
  return elimination_kernel(args, 1, results, lu<double>, lu<Complex>, NativeKernel::Algorithm::Lu);
}

template <class T>
int32_t factor_cholesky_by_columns(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) {
    Interruption::poll_current(j * a.rows);
    // The diagonal comes first: as in LAPACK, a step that fails leaves the rest of its column as it was.
    for (int64_t k = 0; k < j; ++k) add_multiple(&a(j, j), -conj(a(j, k)), &a(j, k), 1);
    if (!(std::real(a(j, j)) > 0)) return static_cast<int32_t>(j + 1);
    for (int64_t k = 0; k < j; ++k) add_multiple(&a(j, j) + 1, -conj(a(j, k)), &a(j, k) + 1, a.rows - j - 1);
    const double root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    divide_each(reinterpret_cast<double*>(&a(j, j) + 1), root, (a.rows - j - 1) * parts_of<T>);
  }
  return 0;
}

/// For the first columns of a matrix. It reads the lower triangle, and uses the upper one for its adjoint.
template <class T>
int32_t factor_cholesky(Matrix<T> a) {
  if (a.rows <= most_unsplit_rows || a.columns <= most_unsplit_columns) return factor_cholesky_by_columns(a);
  const int64_t half = split_point(a.columns);
  const Matrix<T> left = a.at_most(a.rows, half);
  if (const int32_t info = factor_cholesky(left)) return info;
  // In strips, so that little above the diagonal is computed.
  constexpr int64_t strip = 64;
  for (int64_t first = half; first < a.columns; first += strip) {
    const Matrix<T> adjoint = a.from(0, first).at_most(half, strip);
    for (int64_t j = 0; j < adjoint.columns; ++j) {
      for (int64_t k = 0; k < half; ++k) adjoint(k, j) = conj(left(first + j, k));
    }
    add_product(a.from(first, first).at_most(a.rows, strip), -1, left.from(first, 0), adjoint);
  }
  const int32_t info = factor_cholesky(a.from(half, half));
  return info == 0 ? 0 : info + static_cast<int32_t>(half);
}

SymbolicLayouts cholesky_layouts(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32)};
}

template <class T>
void cholesky(void* const* buffers, const int64_t* parameters) {
  for_each_copy<T>(buffers[0], buffers[1], parameters, [&](Matrix<T> a, int64_t at) {
    static_cast<int32_t*>(buffers[2])[at] = factor_cholesky(a);
    for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.column(j), j, T{});
  });
}

NativeKernel cholesky_kernel(const Args& args, const SymbolicLayouts& results) {
  return elimination_kernel(args, 1, results, cholesky<double>, cholesky<Complex>,
                            NativeKernel::Algorithm::Cholesky);
}

SymbolicLayouts solution_layout(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  const Tensor& b = matrices_in(args[1]);
  check_companion(b, a.dtype(), a, {a.symbolic_size(-1), b.symbolic_size(-1)});
  return {by_columns(b)};
}

template <class T>
void solve_triangle(void* const* buffers, const int64_t* parameters) {
  for_each_copy<T>(buffers[1], buffers[2], parameters, [&](Matrix<T> b, int64_t at) {
    const Matrix<T> a{static_cast<T*>(buffers[0]) + at * b.rows * b.rows, b.rows, b.rows};
    solve_in_place(a, b, parameters[3] != 0, parameters[4] != 0);
  });
}

NativeKernel solution_kernel(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel = elimination_kernel(args, 2, results, solve_triangle<double>, solve_triangle<Complex>,
                                           NativeKernel::Algorithm::Solve);
  kernel.parameters.insert(kernel.parameters.end(), {args[2].boolean(), args[3].boolean()});
  return kernel;
}

SymbolicLayouts swapped_layout(const Args& args) {
  const Tensor& b = matrices_in(args[0]);
  check_companion(args[1].tensor(), DType::I32, b,
                  {min_of(args[1].tensor().symbolic_size(-1), b.symbolic_size(-2))});
  return {by_columns(b)};
}

template <class T>
void swap_rows(void* const* buffers, const int64_t* parameters) {
  const int64_t count = parameters[3];
  for_each_copy<T>(buffers[0], buffers[2], parameters, [&](Matrix<T> b, int64_t at) {
    const int32_t* pivots = static_cast<const int32_t*>(buffers[1]) + at * count;
    for (const int64_t pivot : std::span(pivots, count)) {
      if (pivot < 1 || pivot > b.rows) fail("the pivot {} is not between 1 and {}", pivot, b.rows);
    }
    apply_swaps(b, pivots, 0, count, parameters[4] != 0);
  });
}

NativeKernel swapping_kernel(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel = elimination_kernel(args, 1, results, swap_rows<double>, swap_rows<Complex>,
                                           NativeKernel::Algorithm::Swap);
  kernel.operands.push_back(row_major(args[1].tensor(), DType::I32));
  kernel.parameters.insert(kernel.parameters.end(), {args[1].tensor().symbolic_size(-1), args[2].boolean()});
  return kernel;
}

}  // namespace

void declare_elimination(Declarations& declarations) {
  const auto add = [&](std::string_view schema, SymbolicLayouts (*shape)(const Args&),
                       Operator::NativeLowering kernel) {
    declarations.native(schema, {.symbolic = shape}, kernel);
    declarations.admit_complex(schema);
  };
  add("rl::factor_lu(Tensor a) -> (Tensor, Tensor, Tensor)", lu_layouts, lu_kernel);
  add("rl::factor_cholesky(Tensor a) -> (Tensor, Tensor)", cholesky_layouts, cholesky_kernel);
  add("rl::solve_triangle(Tensor a, Tensor b, bool upper, bool unit) -> Tensor", solution_layout,
      solution_kernel);
  add("rl::swap_rows(Tensor b, Tensor pivots, bool backwards) -> Tensor", swapped_layout, swapping_kernel);
}

}  // namespace rushlight::core
