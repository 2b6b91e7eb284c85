// Eigenvalues, singular values and the exponential as operators. Vectors that are not asked for
// come back as matrices without rows.

#include "operators/families.h"
#include "operators/linalg/batch.h"
#include "operators/linalg/block_products.h"
#include "operators/linalg/spectra.h"

namespace rushlight::core {
namespace {

using namespace linalg;
constexpr auto of_vectors = AnyBatch::Of::Vectors;

template <class T>
Matrix<T> finite(Matrix<T> a) {
  const auto is_finite = [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); };
  if (!std::all_of(a.first, a.column(a.columns), is_finite))
    fail("the matrix must not hold infinities or NaNs");
  return a;
}

SymbolicLayouts spectrum_layouts(const Args& args, DType of_values, DType of_columns) {
  const Tensor& a = square_matrices_in(args[0]);
  return {per_matrix(a, of_values, {a.symbolic_size(-1)}),
          by_columns(a, of_columns, args[1].boolean() ? a.symbolic_size(-1) : 0, a.symbolic_size(-1))};
}

SymbolicLayouts hermitian_layouts(const Args& args) {
  const DType dtype = args[0].tensor().dtype();
  return spectrum_layouts(args, part_dtype(dtype), dtype);
}

template <class T>
void hermitian_spectrum(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const Batch<double> values(*results[0], of_vectors);
  const Batch<T> vectors(*results[1]);
  for (int64_t at = 0; at < a.size(); ++at) {
    for (int64_t j = 0; j < a[at].columns; ++j) std::fill_n(a[at].column(j), j, T{});
    find_hermitian_spectrum(finite(a[at]), values[at].first, vectors[at]);
  }
  values.store(*results[0]);
  vectors.store(*results[1]);
}

SymbolicLayouts general_layouts(const Args& args) {
  const DType dtype = complex_dtype(args[0].tensor().dtype());
  return spectrum_layouts(args, dtype, dtype);
}

/// LAPACK's choice of phase.
void make_largest_real(Complex* x, int64_t count) {
  if (std::all_of(x, x + count, [](Complex z) { return z.imag() == 0; })) return;
  Complex* largest =
      std::max_element(x, x + count, [](Complex a, Complex b) { return std::norm(a) < std::norm(b); });
  const Complex turn = std::conj(*largest) / std::abs(*largest);
  for (int64_t i = 0; i < count; ++i) x[i] *= turn;
  *largest = largest->real();
}

template <class T>
void general_spectrum(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const Batch<Complex> values(*results[0], of_vectors);
  const Batch<Complex> vectors(*results[1]);
  for (int64_t at = 0; at < a.size(); ++at) {
    if (!find_general_spectrum(finite(a[at]), values[at].first, vectors[at]))
      fail("the algorithm failed to converge, because the matrix is ill-conditioned");
    for (int64_t j = 0; j < vectors[at].columns; ++j)
      make_largest_real(vectors[at].column(j), vectors[at].rows);
  }
  values.store(*results[0]);
  vectors.store(*results[1]);
}

SymbolicLayouts singular_layouts(const Args& args) {
  const Tensor& a = matrices_in(args[0]);
  const Size m = a.symbolic_size(-2);
  const Size n = a.symbolic_size(-1);
  if (!expect(m >= n))
    fail("it needs at least as many rows as columns, but got {}", to_string(a.symbolic_layout()));
  const bool wanted = args[1].boolean();
  return {by_columns(a, a.dtype(), wanted ? m : 0, wanted && args[2].boolean() ? m : n),
          per_matrix(a, part_dtype(a.dtype()), {n}), by_columns(a, a.dtype(), wanted ? n : 0, n)};
}

template <class T>
void singular_values(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const Batch<T> u(*results[0]);
  const Batch<double> values(*results[1], of_vectors);
  const Batch<T> v(*results[2]);
  for (int64_t at = 0; at < a.size(); ++at)
    find_singular_values(finite(a[at]), values[at].first, u[at], v[at]);
  u.store(*results[0]);
  values.store(*results[1]);
  v.store(*results[2]);
}

/// The largest sum of a column's magnitudes, or the first that is not finite.
template <class T>
double largest_column_sum(Matrix<T> a) {
  double norm = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    double total = 0;
    for (int64_t i = 0; i < a.rows; ++i) total += std::abs(a(i, j));
    if (!std::isfinite(total)) return total;
    norm = std::max(norm, total);
  }
  return norm;
}

/// Scaling and squaring: halves the matrix until its Taylor series is short, and squares the sum as many
/// times. The series is a polynomial in the fourth power, whose coefficients are cubics (Paterson and
/// Stockmeyer).
template <class T>
class Exponentiator {
 public:
  Exponentiator(int64_t n, int cubics) : n_(n), cubics_(cubics), room_(n, 6 * n) {
    for (int term = 1; term < 4 * cubics; ++term) coefficients_.at(term) = coefficients_.at(term - 1) / term;
  }

  void replace(Matrix<T> a) {
    const double norm = largest_column_sum(a);
    if (!std::isfinite(norm)) return std::fill(a.first, a.column(n_), T{NAN});
    const int halvings = norm < 1 ? 0 : std::ilogb(norm) + 1;
    const double scale = std::ldexp(1.0, -halvings);
    std::transform(a.first, a.column(n_), power(1).first, [scale](T x) { return x * scale; });
    for (int degree = 2; degree <= 4; ++degree) multiply(power(degree), power(1), power(degree - 1));
    Matrix<T> sum = power(0);
    Matrix<T> next = power(5);
    for (int cubic = cubics_; cubic-- > 0; std::swap(sum, next)) {
      set_to_cubic(next, &coefficients_.at(4 * cubic));
      if (cubic + 1 < cubics_) add_product(next, 1, power(4), sum);
    }
    for (int step = 0; step < halvings; ++step, std::swap(sum, next)) multiply(next, sum, sum);
    std::copy(sum.first, sum.column(n_), a.first);
  }

 private:
  /// Those before the first and after the fourth hold sums.
  Matrix<T> power(int degree) const { return room_.from(0, degree * n_).at_most(n_, n_); }

  static void multiply(Matrix<T> result, Matrix<T> a, Matrix<T> b) {
    std::fill(result.first, result.column(result.columns), T{});
    add_product(result, 1, a, b);
  }

  void set_to_cubic(Matrix<T> result, const double* coefficients) const {
    std::fill(result.first, result.column(n_), T{});
    for (int degree = 3; degree > 0; --degree)
      add_multiple(result.first, coefficients[degree], power(degree).first, n_ * n_);
    for (int64_t k = 0; k < n_; ++k) result(k, k) += coefficients[0];
  }

  int64_t n_;
  int cubics_;
  Scratch<T> room_;
  std::array<double, 20> coefficients_{1};
};

SymbolicLayouts exponential_layout(const Args& args) {
  const Tensor& a = square_matrices_in(args[0]);
  return {SymbolicLayout::contiguous(a.dtype(), a.symbolic_layout().sizes)};
}

template <class T>
void exponential(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  // For a norm below 1, the first term that is left out is less than 3e-9 or 1e-18.
  Exponentiator<T> exponentiator(a[0].rows, part_dtype(results[0]->dtype()) == DType::F32 ? 3 : 5);
  for (int64_t at = 0; at < a.size(); ++at) exponentiator.replace(a[at]);
  a.store(*results[0]);
}

}  // namespace

void declare_spectral_primitives(Declarations& declarations) {
  DECLARE_MATRIX_PRIMITIVE("rl::hermitian_spectrum(Tensor a, bool with_vectors) -> (Tensor, Tensor)",
                           hermitian_layouts, hermitian_spectrum);
  DECLARE_MATRIX_PRIMITIVE("rl::general_spectrum(Tensor a, bool with_vectors) -> (Tensor, Tensor)",
                           general_layouts, general_spectrum);
  DECLARE_MATRIX_PRIMITIVE(
      "rl::singular_values(Tensor a, bool with_vectors, bool full) -> (Tensor, Tensor, Tensor)",
      singular_layouts, singular_values);
  DECLARE_MATRIX_PRIMITIVE("rl::matrix_exponential(Tensor a) -> Tensor", exponential_layout, exponential);
}

}  // namespace rushlight::core
