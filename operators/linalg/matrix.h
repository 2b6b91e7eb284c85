#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

// What the dense matrix algorithms share. Each is written once, for double and for Complex.

namespace rushlight::core::linalg {

using Complex = std::complex<double>;

template <class T>
constexpr int64_t parts_of = sizeof(T) == sizeof(double) ? 1 : 2;

inline double conj(double x) { return x; }

inline double product(double a, double b) { return a * b; }
/// Without the check for infinities that std::complex makes.
inline Complex product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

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
  /// The top left part.
  Matrix at_most(int64_t most_rows, int64_t most_columns) const {
    return {first, std::min(rows, most_rows), std::min(columns, most_columns), pitch};
  }

  void set_to_zero() const {
    for (int64_t j = 0; j < columns; ++j) std::fill_n(column(j), rows, T{});
  }
  void set_to_identity() const {
    set_to_zero();
    for (int64_t k = 0; k < std::min(rows, columns); ++k) (*this)(k, k) = 1;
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
  int64_t best = 0;
  double largest = count > 0 ? pivot_size(x[0]) : 0;
  for (int64_t i = 1; i < count; ++i) {
    if (pivot_size(x[i]) > largest) [[unlikely]]
      largest = pivot_size(x[best = i]);
  }
  return best;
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

// The loops below, in vector code.
void add_long_multiple(double* y, double factor, const double* x, int64_t count);
void add_long_multiple(Complex* y, Complex factor, const Complex* x, int64_t count);
void divide_many(double* x, double divisor, int64_t count);
double long_dot(const double* x, const double* y, int64_t count);
Complex long_dot(const Complex* x, const Complex* y, int64_t count);

/// Fewer elements do not repay a call.
inline constexpr int64_t fewest_for_vectors = 6;

/// y += factor x.
template <class T>
void add_multiple(T* y, std::type_identity_t<T> factor, const T* x, int64_t count) {
  if (count >= fewest_for_vectors) return add_long_multiple(y, factor, x, count);
  for (int64_t i = 0; i < count; ++i) y[i] += product(x[i], factor);
}

template <class T>
void divide_each(T* x, T divisor, int64_t count) {
  if constexpr (parts_of<T> == 1) {
    if (count >= fewest_for_vectors) return divide_many(x, divisor, count);
  }
  for (int64_t i = 0; i < count; ++i) x[i] /= divisor;
}

/// The sum of conj(x) y.
template <class T>
T dot(const T* x, const T* y, int64_t count) {
  if (count >= fewest_for_vectors) return long_dot(x, y, count);
  T sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += product(conj(x[i]), y[i]);
  return sum;
}

/// As std::hypot, but quick unless the squares are out of range.
double hypotenuse(double x, double y);

/// A Givens rotation.
struct Rotation {
  double cosine;
  double sine;
  double length;

  /// The one that takes (x, y) to (length, 0).
  static Rotation clearing(double x, double y);
  void apply(double* x, double* y, int64_t count) const;

  /// For two numbers, or two vectors of them.
  template <class Number>
  void apply(Number& x, Number& y) const {
    const Number turned = x * cosine + y * sine;
    y = y * cosine - x * sine;
    x = turned;
  }

  /// Rotates columns `a` and `b`, if the matrix has any rows.
  template <class T>
  void apply(Matrix<T> matrix, int64_t a, int64_t b) const {
    if (matrix.rows == 0) return;
    apply(reinterpret_cast<double*>(matrix.column(a)), reinterpret_cast<double*>(matrix.column(b)),
          matrix.rows * parts_of<T>);
  }
};

}  // namespace rushlight::core::linalg
