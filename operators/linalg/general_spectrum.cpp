// The matrix is reduced by reflectors to Hessenberg form, and then by shifted QR steps to Schur form (Golub
// and Van Loan, "Matrix Computations", chapter 7). A real matrix takes its shifts in conjugate pairs and
// stays real, so that its eigenvalues are exactly real or exactly conjugate.

#include <array>

#include "operators/linalg/batch.h"
#include "operators/linalg/reflectors.h"
#include "operators/linalg/spectra.h"

namespace rushlight::core::linalg {
namespace {

constexpr double roundoff = 0x1p-52;
/// Negligible relative to the normalized matrix, but still safe to divide by.
constexpr double tiniest = 0x1p-500;
constexpr int steps_between_odd_shifts = 10;
constexpr int most_steps_for_a_value = 300;

/// The original matrix is q h q^H. If `q` has no rows, only the blocks on the diagonal of `h` are updated.
template <class T>
struct Similarity {
  Matrix<T> h;
  Matrix<T> q;

  void reduce_to_hessenberg() const {
    const int64_t n = h.rows;
    const Scratch<T> taus(n);
    const Scratch<T> work(n);
    for (int64_t k = 0; k + 1 < n; ++k) {
      T* v = &h(k + 1, k);
      taus(k, 0) = make_reflector(v, n - k - 1);
      const T image = std::exchange(*v, T{1});
      reflect(v, conj(taus(k, 0)), h.from(k + 1, k + 1));
      reflect_rows(v, taus(k, 0), h.from(0, k + 1), work.first);
      *v = image;
    }
    expand_after_first(h, taus.first, q);
    for (int64_t k = 0; k + 2 < n; ++k) std::fill(&h(k + 2, k), h.column(k) + n, T{});
  }

  /// Applies the reflector that takes `v` to the first axis at `first`, and chases the bulge out past `last`.
  template <size_t size>
  void chase(std::array<T, size> v, int64_t first, int64_t last) const {
    Interruption::poll_current((last - first) * h.rows);
    const bool is_whole = q.rows > 0;
    for (int64_t k = first; k < last; ++k) {
      const int64_t count = std::min<int64_t>(size, last - k + 1);
      if (k > first) std::copy_n(&h(k, k - 1), count, v.data());
      const T tau = make_reflector(v.data(), count);
      if (k > first) {
        std::fill_n(&h(k, k - 1), count, T{});
        h(k, k - 1) = v[0];
      }
      const auto from_the_left = [&](T* x) {
        T sum = x[0];
        for (int64_t i = 1; i < count; ++i) sum += conj(v[i]) * x[i];
        x[0] -= sum *= conj(tau);
        for (int64_t i = 1; i < count; ++i) x[i] -= sum * v[i];
      };
      const auto from_the_right = [&](Matrix<T> a, int64_t row) {
        T sum = a(row, k);
        for (int64_t i = 1; i < count; ++i) sum += a(row, k + i) * v[i];
        a(row, k) -= sum *= tau;
        for (int64_t i = 1; i < count; ++i) a(row, k + i) -= sum * conj(v[i]);
      };
      for (int64_t j = k; j <= (is_whole ? h.columns - 1 : last); ++j) from_the_left(&h(k, j));
      for (int64_t i = is_whole ? 0 : first; i <= std::min(k + count, last); ++i) from_the_right(h, i);
      for (int64_t i = 0; i < q.rows; ++i) from_the_right(q, i);
    }
  }

  /// Makes the block of two rows at `k` triangular, with the eigenvalue `h(k + 1, k + 1) + offset` first.
  void split_block(int64_t k, T offset) const {
    chase(std::array{offset, h(k + 1, k)}, k, k + 1);
    h(k + 1, k) = 0;
  }

  /// The first row of the block that ends at `last`.
  int64_t start_of_block(int64_t last) const {
    for (int64_t k = last; k > 0; --k) {
      double beside = pivot_size(h(k - 1, k - 1)) + pivot_size(h(k, k));
      if (beside == 0)
        beside = (k > 1 ? pivot_size(h(k - 1, k - 2)) : 0) + (k < last ? pivot_size(h(k + 1, k)) : 0);
      if (pivot_size(h(k, k - 1)) > std::max(roundoff * beside, tiniest)) continue;
      h(k, k - 1) = 0;
      return k;
    }
    return 0;
  }
};

/// The eigenvalues of the block of two rows at `k`, less its last element. The farther one comes first, or of
/// a conjugate pair the one above the axis.
template <class T>
std::array<Complex, 2> offsets_of_block(Matrix<T> h, int64_t k) {
  const Complex half_gap = (h(k, k) - h(k + 1, k + 1)) / 2.0;
  const Complex coupling = h(k, k + 1) * h(k + 1, k);
  Complex root = std::sqrt(half_gap * half_gap + coupling);
  if (std::is_same_v<T, double> && root.imag() != 0)
    return {Complex(half_gap.real(), std::abs(root.imag())),
            Complex(half_gap.real(), -std::abs(root.imag()))};
  if (std::real(std::conj(half_gap) * root) < 0) root = -root;
  const Complex farther = half_gap + root;
  return {farther, farther == 0.0 ? farther : -coupling / farther};
}

void take_step(const Similarity<Complex>& form, int64_t first, int64_t last, Complex shift) {
  form.chase(std::array{form.h(first, first) - shift, form.h(first + 1, first)}, first, last);
}

/// Francis's double step starts from the first column of (h - shift) (h - conj(shift)).
void take_step(const Similarity<double>& form, int64_t first, int64_t last, Complex shift) {
  const Matrix<double> h = form.h.from(first, first);
  const double gap = h(0, 0) - shift.real();
  const double scale = std::abs(gap) + std::abs(shift.imag()) + std::abs(h(1, 0));
  const double below = h(1, 0) / scale;
  form.chase(std::array{gap * (gap / scale) + shift.imag() * (shift.imag() / scale) + below * h(0, 1),
                        below * (gap + (h(1, 1) - shift.real())), below * h(2, 1)},
             first, last);
}

/// Leaves `h` triangular, but for a block of two rows for each conjugate pair of a real matrix.
template <class T>
bool reduce_to_schur(const Similarity<T>& form, Complex* values) {
  const Matrix<T> h = form.h;
  int steps = 0;
  for (int64_t last = h.rows - 1; last >= 0;) {
    const int64_t first = form.start_of_block(last);
    if (first == last) {
      values[last] = h(last, last);
      --last;
      steps = 0;
      continue;
    }
    const auto [farther, nearer] = offsets_of_block(h, last - 1);
    if (first + 1 < last) {
      if (++steps > most_steps_for_a_value) return false;
      // The usual shift makes no progress on a cyclic permutation.
      const Complex odd =
          Complex(0.75, 0.66) * (pivot_size(h(last, last - 1)) + pivot_size(h(last - 1, last - 2)));
      take_step(form, first, last, h(last, last) + (steps % steps_between_odd_shifts == 0 ? odd : nearer));
    } else if constexpr (std::is_same_v<T, Complex>) {
      form.split_block(first, farther);
    } else if (farther.imag() == 0) {
      form.split_block(first, farther.real());
    } else {
      values[first] = h(last, last) + farther;
      values[last] = std::conj(values[first]);
      last -= 2;
      steps = 0;
    }
  }
  return true;
}

/// Turns the columns of `q` into eigenvectors. `h` is triangular.
void substitute_back(const Similarity<Complex>& form) {
  const auto [h, q] = form;
  const Scratch<Complex> solution(h.rows);
  Complex* const x = solution.first;
  for (int64_t k = h.rows; k-- > 0;) {
    Interruption::poll_current(k * h.rows);
    std::transform(h.column(k), &h(k, k), x, std::negate<>{});
    x[k] = 1;
    const double least_gap = std::max(roundoff * pivot_size(h(k, k)), tiniest);
    for (int64_t j = k; j-- > 0;) {
      const Complex gap = h(j, j) - h(k, k);
      x[j] /= pivot_size(gap) < least_gap ? least_gap : gap;
      // Repeated eigenvalues would make it overflow.
      if (const double size = pivot_size(x[j]); size > 1 / roundoff)
        std::for_each(x, x + k + 1, [&](Complex& element) { element /= size; });
      add_multiple(x, -x[j], h.column(j), j);
    }
    Complex* const vector = q.column(k);
    std::for_each(vector, vector + q.rows, [&](Complex& element) { element *= x[k]; });
    for (int64_t j = 0; j < k; ++j) add_multiple(vector, x[j], q.column(j), q.rows);
    const double length = std::sqrt(std::real(dot(vector, vector, q.rows)));
    std::for_each(vector, vector + q.rows, [&](Complex& element) { element /= length; });
  }
}

void find_vectors(const Similarity<double>& form, const Complex* values, Matrix<Complex> vectors) {
  const int64_t n = form.h.rows;
  const Scratch<Complex> triangle(n, n);
  std::copy_n(form.h.first, n * n, triangle.first);
  std::copy_n(form.q.first, n * n, vectors.first);
  const Similarity<Complex> complex{triangle, vectors};
  for (int64_t k = 0; k < n; ++k) {
    if (values[k].imag() > 0) complex.split_block(k, offsets_of_block(form.h, k)[0]);
  }
  substitute_back(complex);
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = 0; values[k].imag() <= 0 && i < n; ++i)
      vectors(i, k) = values[k].imag() == 0 ? vectors(i, k).real() : std::conj(vectors(i, k - 1));
  }
}

void find_vectors(const Similarity<Complex>& form, const Complex* /*values*/, Matrix<Complex> vectors) {
  substitute_back(form);
  std::copy_n(form.q.first, form.q.rows * form.q.columns, vectors.first);
}

}  // namespace

template <class T>
bool find_general_spectrum(Matrix<T> a, Complex* values, Matrix<Complex> vectors) {
  const int exponent = normalize(a);
  const Scratch<T> q(vectors.rows, a.rows);
  const Similarity<T> form{a, q};
  form.reduce_to_hessenberg();
  if (!reduce_to_schur(form, values)) return false;
  if (vectors.rows > 0) find_vectors(form, values, vectors);
  for (int64_t k = 0; k < a.rows; ++k)
    values[k] = {std::ldexp(values[k].real(), exponent), std::ldexp(values[k].imag(), exponent)};
  return true;
}

template bool find_general_spectrum(Matrix<double>, Complex*, Matrix<Complex>);
template bool find_general_spectrum(Matrix<Complex>, Complex*, Matrix<Complex>);

}  // namespace rushlight::core::linalg
