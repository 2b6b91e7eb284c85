#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

// What the dense matrix algorithms share. Each is written once, for double and for Complex.

namespace rushlight::core::linalg {

using Complex = std::complex<double>;

inline double conj(double x) { return x; }

/// A column-major view. Each column is contiguous, and columns start `pitch` elements apart.
template <class T>
struct Matrix {
  T* first = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t pitch = rows;

  T* column(int64_t j) const { return first + j * pitch; }
  T& operator()(int64_t i, int64_t j) const { return first[i + j * pitch]; }
  /// The submatrix whose top left element is (i, j).
  Matrix from(int64_t i, int64_t j) const {
    return {j < columns ? &(*this)(0, j) + i : first, rows - i, columns - j, pitch};
  }

  void set_to_identity() const {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = 0; i < rows; ++i) (*this)(i, j) = i == j ? 1 : 0;
    }
  }
  void swap_rows(int64_t a, int64_t b) const {
    for (int64_t j = 0; j < columns; ++j) std::swap((*this)(a, j), (*this)(b, j));
  }
  void swap_columns(int64_t a, int64_t b) const {
    if (a != b) std::swap_ranges(column(a), column(a) + rows, column(b));
  }
};

/// The magnitude by which pivots are chosen, as in LAPACK.
template <class T>
double pivot_size(T x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

/// The first of the largest among `count` elements.
template <class T>
int64_t find_pivot(const T* x, int64_t count) {
  return std::max_element(x, x + count, [](T a, T b) { return pivot_size(a) < pivot_size(b); }) - x;
}

/// Scales by a power of two so that the largest element is near 1, and squares cannot overflow. Returns the
/// exponent that undoes the scaling.
template <class T>
int normalize(Matrix<T> a) {
  T* const end = a.column(a.columns);
  double largest = 0;
  for (const T* x = a.first; x != end; ++x)
    largest = std::max({largest, std::abs(std::real(*x)), std::abs(std::imag(*x))});
  const int exponent = largest == 0 ? 0 : std::max(std::ilogb(largest), -1000);
  const double factor = std::ldexp(1.0, -exponent);
  for (T* x = a.first; x != end; ++x) *x *= factor;
  return exponent;
}

/// y += factor x.
void add_multiple(double* y, double factor, const double* x, int64_t count);
void add_multiple(Complex* y, Complex factor, const Complex* x, int64_t count);
/// The sum of conj(x) y.
double dot(const double* x, const double* y, int64_t count);
Complex dot(const Complex* x, const Complex* y, int64_t count);

/// A Givens rotation.
struct Rotation {
  double cosine;
  double sine;
  double length;

  /// The one that takes (x, y) to (length, 0).
  static Rotation clearing(double x, double y);
  void apply(double* x, double* y, int64_t count) const;

  /// Rotates columns `a` and `b`, if the matrix has any rows.
  template <class T>
  void apply(Matrix<T> matrix, int64_t a, int64_t b) const {
    constexpr int64_t parts = sizeof(T) == sizeof(double) ? 1 : 2;
    apply(reinterpret_cast<double*>(matrix.column(a)), reinterpret_cast<double*>(matrix.column(b)),
          matrix.rows * parts);
  }
};

}  // namespace rushlight::core::linalg
