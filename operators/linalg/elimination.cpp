// LU and Cholesky factors, and the triangular solve and row swaps that use them.
// As in LAPACK, pivots count from 1, and `info` is the place of the first step that failed, or 0.

#include "operators/families.h"
#include "operators/linalg/batch.h"
#include "runtime/kernel/native_kernel.h"

namespace rushlight::core {
namespace {

using namespace linalg;

/// A kernel that works in place on its first result, which starts as a copy of the last of `operands`. Those
/// are the arguments that are matrices. Its parameters begin with the count, rows and columns of the
/// result's.
NativeKernel elimination_kernel(const Args& args, size_t operands, const SymbolicLayouts& results,
                                NativeKernel::Entry on_reals, NativeKernel::Entry on_complex) {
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
  return kernel;
}

/// Copies each matrix of `from` to `to`, and calls `work` with the copy and its number.
template <class T, class Work>
void for_each_copy(const void* from, void* to, const int64_t* parameters, Work work) {
  const int64_t elements = parameters[1] * parameters[2];
  for (int64_t at = 0; at < parameters[0]; ++at) {
    Interruption::poll_current(elements + 1);
    const Matrix<T> copy{static_cast<T*>(to) + at * elements, parameters[1], parameters[2]};
    std::copy_n(static_cast<const T*>(from) + at * elements, elements, copy.first);
    work(copy, at);
  }
}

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
  return elimination_kernel(args, 1, results, lu<double>, lu<Complex>);
}

/// Reads and leaves the lower triangle.
template <class T>
int32_t factor_cholesky(Matrix<T> a) {
  for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.column(j), j, T{});
  for (int64_t j = 0; j < a.columns; ++j) {
    Interruption::poll_current(j * a.rows);
    // The diagonal comes first: as in LAPACK, a step that fails leaves the rest of its column as it was.
    for (int64_t k = 0; k < j; ++k) add_multiple(&a(j, j), -conj(a(j, k)), &a(j, k), 1);
    if (!(std::real(a(j, j)) > 0)) return static_cast<int32_t>(j + 1);
    for (int64_t k = 0; k < j; ++k) add_multiple(&a(j, j) + 1, -conj(a(j, k)), &a(j, k) + 1, a.rows - j - 1);
    const double root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return 0;
}

SymbolicLayouts cholesky_layouts(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, DType::I32)};
}

template <class T>
void cholesky(void* const* buffers, const int64_t* parameters) {
  for_each_copy<T>(buffers[0], buffers[1], parameters, [&](Matrix<T> a, int64_t at) {
    static_cast<int32_t*>(buffers[2])[at] = factor_cholesky(a);
  });
}

NativeKernel cholesky_kernel(const Args& args, const SymbolicLayouts& results) {
  return elimination_kernel(args, 1, results, cholesky<double>, cholesky<Complex>);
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
    for (int64_t j = 0; j < b.columns; ++j)
      substitute(a, b.column(j), parameters[3] != 0, parameters[4] != 0);
  });
}

NativeKernel solution_kernel(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel = elimination_kernel(args, 2, results, solve_triangle<double>, solve_triangle<Complex>);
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
    for (int64_t step = 0; step < count; ++step) {
      const int64_t k = parameters[4] != 0 ? count - 1 - step : step;
      const int64_t pivot = static_cast<const int32_t*>(buffers[1])[at * count + k];
      if (pivot < 1 || pivot > b.rows) fail("the pivot {} is not between 1 and {}", pivot, b.rows);
      b.swap_rows(k, pivot - 1);
    }
  });
}

NativeKernel swapping_kernel(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel = elimination_kernel(args, 1, results, swap_rows<double>, swap_rows<Complex>);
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
