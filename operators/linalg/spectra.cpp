// Reflectors reduce both problems to a real diagonal and off-diagonal. Shifted QR steps then drive the
// off-diagonal to zero (Golub and Van Loan, "Matrix Computations", chapter 8).

#include "operators/linalg/spectra.h"

#include "operators/linalg/batch.h"
#include "operators/linalg/block_products.h"
#include "operators/linalg/reflectors.h"

namespace rushlight::core::linalg {
namespace {

constexpr double epsilon = 0x1p-52;

/// Rotations of neighbouring columns, each pair one further right. They are applied several at a time.
template <class T>
class RotationChain {
 public:
  RotationChain(Matrix<T> matrix, int64_t first) : matrix_(matrix), first_(first) {}

  void add(const Rotation& rotation) {
    waiting_.at(count_++) = rotation;
    if (count_ == std::ssize(waiting_)) flush();
  }

  void flush() {
    if (matrix_.rows > 0) rotate_in_turn(matrix_.from(0, first_), std::span(waiting_).first(count_));
    first_ += std::exchange(count_, 0);
  }

 private:
  Matrix<T> matrix_;
  int64_t first_;
  int64_t count_ = 0;
  std::array<Rotation, 12> waiting_;
};

/// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  const double half_gap = (a - c) / 2;
  return b == 0 ? c : c - b * b / (half_gap + std::copysign(hypotenuse(half_gap, b), half_gap));
}

/// Calls `step(first, last)` on the last block whose off-diagonal, `beside`, is not negligible, until none is
/// left.
template <class Step>
void decouple(const double* diagonal, double* beside, int64_t n, Step step) {
  const auto is_negligible = [&](int64_t k) {
    const double size = std::abs(beside[k]);
    return size <= epsilon / 2 * (std::abs(diagonal[k]) + std::abs(diagonal[k + 1])) ||
           size < epsilon * epsilon;
  };
  int64_t steps_left = 100 * n;
  for (int64_t last = n - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) beside[first - 1] = 0;
    if (first == last) {
      --last;
    } else {
      if (--steps_left < 0) fail("the algorithm failed to converge, because the matrix is ill-conditioned");
      Interruption::poll_current(n * (last - first));
      step(first, last);
    }
  }
}

/// Puts the values in order, with the matrices' columns.
template <class T, class Order>
void sort_with(double* values, int64_t n, Order order, std::initializer_list<Matrix<T>> matrices) {
  for (int64_t k = 0; k < n; ++k) {
    const int64_t best = std::min_element(values + k, values + n, order) - values;
    std::swap(values[k], values[best]);
    for (const Matrix<T>& matrix : matrices) matrix.swap_columns(k, best);
  }
}

/// Applies a reflector, whose leading 1 is stored, to both sides of a lower triangle.
template <class T>
void reflect_both_sides(const T* v, T tau, Matrix<T> a, T* w) {
  const int64_t n = a.rows;
  Interruption::poll_current(n * n);
  std::fill_n(w, n, T{});
  for (int64_t j = 0; j < n; ++j) {
    w[j] += tau * (std::real(a(j, j)) * v[j] + dot(&a(j, j) + 1, v + j + 1, n - j - 1));
    add_multiple(w + j + 1, tau * v[j], &a(j, j) + 1, n - j - 1);
  }
  add_multiple(w, -0.5 * tau * dot(w, v, n), v, n);
  for (int64_t j = 0; j < n; ++j) {
    add_multiple(&a(j, j), -conj(w[j]), v + j, n - j);
    add_multiple(&a(j, j), -conj(v[j]), w + j, n - j);
  }
}

template <class T>
void tridiagonal_step(double* d, double* e, int64_t first, int64_t last, Matrix<T> vectors) {
  double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
  double bulge = e[first];
  RotationChain<T> chain(vectors, first);
  for (int64_t k = first; k < last; ++k) {
    const Rotation turn = Rotation::clearing(x, bulge);
    const auto [c, s, length] = turn;
    if (k > first) e[k - 1] = length;
    const double gap = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * gap;
    d[k + 1] -= s * gap;
    x = e[k] = c * gap - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    chain.add(turn);
  }
  chain.flush();
}

/// Given a zero on the diagonal at k, zeroes the rest of row k by rotations.
template <class T>
void clear_row(double* d, double* e, int64_t k, int64_t last, Matrix<T> u) {
  d[k] = 0;
  double bulge = std::exchange(e[k], 0);
  for (int64_t j = k + 1; j <= last; ++j) {
    const Rotation turn = Rotation::clearing(d[j], bulge);
    d[j] = turn.length;
    if (j < last) {
      bulge = -turn.sine * e[j];
      e[j] *= turn.cosine;
    }
    turn.apply(u, j, k);
  }
}

template <class T>
void bidiagonal_step(double* d, double* e, int64_t first, int64_t last, Matrix<T> u, Matrix<T> v) {
  for (int64_t k = first; k < last; ++k) {
    if (std::abs(d[k]) < epsilon) return clear_row(d, e, k, last, u);
  }
  const double above = last - 1 > first ? e[last - 2] : 0;
  const double shift = wilkinson_shift(d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1],
                                       d[last] * d[last] + e[last - 1] * e[last - 1]);
  double x = d[first] * d[first] - shift;
  double bulge = d[first] * e[first];
  RotationChain<T> of_u(u, first);
  RotationChain<T> of_v(v, first);
  for (int64_t k = first; k < last; ++k) {
    const Rotation right = Rotation::clearing(x, bulge);
    if (k > first) e[k - 1] = right.length;
    right.apply(d[k], e[k]);
    bulge = right.sine * d[k + 1];
    d[k + 1] *= right.cosine;
    of_v.add(right);

    const Rotation left = Rotation::clearing(d[k], bulge);
    d[k] = left.length;
    left.apply(e[k], d[k + 1]);
    x = e[k];
    if (k + 1 < last) {
      bulge = left.sine * e[k + 1];
      e[k + 1] *= left.cosine;
    }
    of_u.add(left);
  }
  of_u.flush();
  of_v.flush();
}

/// A tall matrix has the singular values of its triangular factor, which products find quickly.
template <class T>
void find_tall_singular_values(Matrix<T> a, double* values, Matrix<T> u, Matrix<T> v) {
  const int64_t n = a.columns;
  const Scratch<T> taus(n);
  const Scratch<T> triangle(n, n);
  factor_qr(a, taus.first);
  triangle.set_to_zero();
  for (int64_t j = 0; j < n; ++j) std::copy_n(a.column(j), j + 1, triangle.column(j));
  u.set_to_identity();
  find_singular_values<T>(triangle, values, u.at_most(n, n), v);
  if (u.rows > 0) reflect_all(a, taus.first, n, u, false);
}

}  // namespace

template <class T>
void find_hermitian_spectrum(Matrix<T> a, double* values, Matrix<T> vectors) {
  const int64_t n = a.rows;
  const int exponent = normalize(a);
  const Scratch<double> beside(n);
  const Scratch<T> taus(n);
  const Scratch<T> work(n);
  for (int64_t k = 0; k < n; ++k) {
    values[k] = std::real(a(k, k));
    if (k + 1 == n) break;
    T* v = &a(k + 1, k);
    taus(k, 0) = make_reflector(v, n - k - 1);
    beside(k, 0) = std::real(std::exchange(*v, T{1}));
    reflect_both_sides(v, taus(k, 0), a.from(k + 1, k + 1), work.first);
  }
  expand_after_first(a, taus.first, vectors);
  decouple(values, beside.first, n, [&](int64_t first, int64_t last) {
    tridiagonal_step(values, beside.first, first, last, vectors);
  });
  sort_with(values, n, std::less<>{}, {vectors});
  for (int64_t k = 0; k < n; ++k) values[k] = std::ldexp(values[k], exponent);
}

template <class T>
void find_singular_values(Matrix<T> a, double* values, Matrix<T> u, Matrix<T> v) {
  const int64_t n = a.columns;
  const int exponent = normalize(a);
  if (n >= 16 && 2 * a.rows >= 3 * n) {
    find_tall_singular_values(a, values, u, v);
    for (int64_t k = 0; k < n; ++k) values[k] = std::ldexp(values[k], exponent);
    return;
  }
  const Scratch<double> beside(n);
  const Scratch<T> taus(n, 2);
  const Scratch<T> row_reflectors(n, n);
  const Scratch<T> work(a.rows);
  for (int64_t k = 0; k < n; ++k) {
    taus(k, 0) = make_reflector(&a(k, k), a.rows - k);
    values[k] = std::real(a(k, k));
    if (k + 1 == n) break;
    reflect(&a(k, k), conj(taus(k, 0)), a.from(k, k + 1));
    for (int64_t j = k + 1; j < n; ++j) row_reflectors(j, k) = conj(a(k, j));
    T* row = &row_reflectors(k + 1, k);
    taus(k, 1) = make_reflector(row, n - k - 1);
    beside(k, 0) = std::real(std::exchange(*row, T{1}));
    reflect_rows(row, taus(k, 1), a.from(k + 1, k + 1), work.first);
  }
  if (u.rows > 0) expand_reflectors(a, taus.column(0), n, u);
  expand_after_first<T>(row_reflectors, taus.column(1), v);
  decouple(values, beside.first, n,
           [&](int64_t first, int64_t last) { bidiagonal_step(values, beside.first, first, last, u, v); });
  for (int64_t k = 0; k < n; ++k) {
    if (values[k] < 0) std::transform(v.column(k), v.column(k + 1), v.column(k), std::negate<>{});
    values[k] = std::ldexp(std::abs(values[k]), exponent);
  }
  sort_with(values, n, std::greater<>{}, {u, v});
}

template void find_hermitian_spectrum(Matrix<double>, double*, Matrix<double>);
template void find_hermitian_spectrum(Matrix<Complex>, double*, Matrix<Complex>);
template void find_singular_values(Matrix<double>, double*, Matrix<double>, Matrix<double>);
template void find_singular_values(Matrix<Complex>, double*, Matrix<Complex>, Matrix<Complex>);

}  // namespace rushlight::core::linalg
