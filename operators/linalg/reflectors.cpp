#include "operators/linalg/reflectors.h"

#include "operators/families.h"
#include "operators/linalg/batch.h"
#include "operators/linalg/block_products.h"

namespace rushlight::core {
namespace linalg {
namespace {

constexpr int64_t reflectors_in_a_block = 24;
/// A block must repay the products of its own vectors with each other.
constexpr int64_t fewest_rows_for_a_block = 32;
constexpr int64_t fewest_columns_for_a_block = 6;

template <class T>
double length_of(const T* x, int64_t count) {
  const double squared = std::real(dot(x, x, count));
  if (squared > 1e-280 && squared < HUGE_VAL) return std::sqrt(squared);
  double length = 0;
  for (int64_t i = 0; i < count; ++i) length = std::hypot(length, std::abs(x[i]));
  return length;
}

/// Turns each column's overlaps with the reflectors into the multiples of them that it loses. What one
/// reflector takes follows from what those before it took, and from their overlaps with it.
template <class T>
void take_in_turn(Matrix<T> overlaps, const T* taus, Matrix<T> amounts, bool adjoint) {
  for (int64_t step = 0; step < amounts.rows; ++step) {
    const int64_t k = adjoint ? step : amounts.rows - 1 - step;
    const int64_t first = adjoint ? 0 : k + 1;
    for (int64_t j = 0; j < amounts.columns; ++j) {
      const T rest = amounts(k, j) - dot(overlaps.column(k) + first, amounts.column(j) + first, step);
      amounts(k, j) = product(adjoint ? conj(taus[k]) : taus[k], rest);
    }
  }
}

/// Applies a reflector for each column of `vectors`, by products.
template <class T>
void reflect_by_block(Matrix<T> vectors, const T* taus, Matrix<T> target, bool adjoint) {
  const int64_t count = vectors.columns;
  const Scratch<T> v(target.rows, count);
  v.at_most(count, count).set_to_identity();
  for (int64_t k = 0; k < count; ++k) std::copy_n(&vectors(k, k) + 1, v.rows - k - 1, &v(k, k) + 1);
  const Scratch<T> overlaps(count, count);
  const Scratch<T> amounts(count, target.columns);
  overlaps.set_to_zero();
  amounts.set_to_zero();
  add_adjoint_product(overlaps, v, v);
  add_adjoint_product(amounts, v, target);
  if (target.columns <= count) {
    take_in_turn<T>(overlaps, taus, amounts, adjoint);
    return add_product(target, -1, v, amounts);
  }
  // That step is linear, so for many columns it is done once, to the identity.
  const Scratch<T> mixing(count, count);
  const Scratch<T> taken(count, target.columns);
  mixing.set_to_identity();
  taken.set_to_zero();
  take_in_turn<T>(overlaps, taus, mixing, adjoint);
  add_product(taken, 1, mixing, amounts);
  add_product(target, -1, v, taken);
}

}  // namespace

template <class T>
T make_reflector(T* x, int64_t count) {
  const T head = x[0];
  const double tail = length_of(x + 1, count - 1);
  if (tail == 0 && std::imag(head) == 0) return 0;
  const double image = -std::copysign(hypotenuse(std::abs(head), tail), std::real(head));
  divide_each(x + 1, head - image, count - 1);
  x[0] = image;
  return (image - head) / image;
}

template <class T>
void reflect(const T* v, T tau, Matrix<T> target) {
  if (tau == 0.0) return;
  Interruption::poll_current(target.rows * target.columns);
  for (int64_t j = 0; j < target.columns; ++j) {
    T* column = target.column(j);
    const T amount = tau * (column[0] + dot(v + 1, column + 1, target.rows - 1));
    column[0] -= amount;
    add_multiple(column + 1, -amount, v + 1, target.rows - 1);
  }
}

template <class T>
void reflect_all(Matrix<T> vectors, const T* taus, int64_t count, Matrix<T> target, bool adjoint) {
  const bool is_large =
      target.rows >= fewest_rows_for_a_block && target.columns >= fewest_columns_for_a_block;
  const int64_t width = is_large ? reflectors_in_a_block : 1;
  const int64_t blocks = (count + width - 1) / width;
  for (int64_t step = 0; step < blocks; ++step) {
    const int64_t k = (adjoint ? step : blocks - 1 - step) * width;
    const Matrix<T> block = vectors.from(k, k).at_most(vectors.rows, std::min(width, count - k));
    if (block.columns == 1) {
      reflect(block.first, adjoint ? conj(taus[k]) : taus[k], target.from(k, 0));
    } else {
      reflect_by_block(block, taus + k, target.from(k, 0), adjoint);
    }
  }
}

template <class T>
void factor_qr(Matrix<T> a, T* taus) {
  const int64_t count = std::min(a.rows, a.columns);
  const int64_t width = a.columns > reflectors_in_a_block        ? reflectors_in_a_block
                        : a.columns > fewest_columns_for_a_block ? fewest_columns_for_a_block
                                                                 : 1;
  for (int64_t k = 0; k < count; k += width) {
    const Matrix<T> panel = a.from(k, k).at_most(a.rows, std::min(width, count - k));
    if (panel.columns == 1) {
      taus[k] = make_reflector(panel.first, panel.rows);
    } else {
      factor_qr(panel, taus + k);
    }
    reflect_all(panel, taus + k, panel.columns, a.from(k, k + panel.columns), true);
  }
}

template <class T>
void expand_reflectors(Matrix<T> vectors, const T* taus, int64_t count, Matrix<T> target) {
  target.set_to_identity();
  const int64_t width = target.rows >= fewest_rows_for_a_block ? reflectors_in_a_block : 1;
  // The columns before k are still zero where reflector k acts.
  for (int64_t end = std::min(count, target.columns); end > 0; end -= width) {
    const int64_t k = std::max<int64_t>(end - width, 0);
    reflect_all(vectors.from(k, k), taus + k, end - k, target.from(k, k), false);
  }
}

template <class T>
void expand_after_first(Matrix<T> vectors, const T* taus, Matrix<T> target) {
  if (target.rows == 0) return;
  target.set_to_identity();
  expand_reflectors(vectors.from(1, 0), taus, target.rows - 1, target.from(1, 1));
}

template <class T>
void reflect_rows(const T* v, T tau, Matrix<T> a, T* w) {
  std::fill_n(w, a.rows, T{});
  for (int64_t j = 0; j < a.columns; ++j) add_multiple(w, v[j], a.column(j), a.rows);
  for (int64_t j = 0; j < a.columns; ++j) add_multiple(a.column(j), -tau * conj(v[j]), w, a.rows);
}

#define INSTANTIATE(T)                                                      \
  template void expand_after_first(Matrix<T>, const T*, Matrix<T>);         \
  template void reflect_rows(const T*, T, Matrix<T>, T*);                   \
  template void factor_qr(Matrix<T>, T*);                                   \
  template T make_reflector(T*, int64_t);                                   \
  template void reflect(const T*, T, Matrix<T>);                            \
  template void reflect_all(Matrix<T>, const T*, int64_t, Matrix<T>, bool); \
  template void expand_reflectors(Matrix<T>, const T*, int64_t, Matrix<T>)
INSTANTIATE(double);
INSTANTIATE(Complex);

}  // namespace linalg

namespace {

using namespace linalg;

SymbolicLayouts qr_layouts(const Args& args) {
  const Tensor& a = matrices_in(args[0]);
  return {by_columns(a), per_matrix(a, a.dtype(), {min_of(a.symbolic_size(-2), a.symbolic_size(-1))})};
}

template <class T>
void find_reflectors(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const Batch<T> taus(*results[1], AnyBatch::Of::Vectors);
  for (int64_t at = 0; at < a.size(); ++at) factor_qr(a[at], taus[at].first);
  a.store(*results[0]);
  taus.store(*results[1]);
}

SymbolicLayouts reflected_layout(const Args& args) {
  const Tensor& vectors = matrices_in(args[0]);
  const Tensor& target = matrices_in(args[2]);
  const Size count = min_of(args[1].tensor().symbolic_size(-1),
                            min_of(vectors.symbolic_size(-2), vectors.symbolic_size(-1)));
  check_companion(args[1].tensor(), vectors.dtype(), vectors, {count});
  check_companion(target, vectors.dtype(), vectors, {vectors.symbolic_size(-2), target.symbolic_size(-1)});
  return {by_columns(target)};
}

template <class T>
void apply_reflectors(const Args& args, Results results) {
  const auto vectors = Batch<T>::copy_of(args[0].tensor());
  const auto taus = Batch<T>::copy_of(args[1].tensor(), AnyBatch::Of::Vectors);
  const auto target = Batch<T>::copy_of(args[2].tensor());
  for (int64_t at = 0; at < target.size(); ++at)
    reflect_all(vectors[at], taus[at].first, taus[at].rows, target[at], args[3].boolean());
  target.store(*results[0]);
}

}  // namespace

void declare_reflectors(Declarations& declarations) {
  DECLARE_MATRIX_PRIMITIVE("geqrf(Tensor self) -> (Tensor, Tensor)", qr_layouts, find_reflectors);
  DECLARE_MATRIX_PRIMITIVE(
      "rl::apply_reflectors(Tensor vectors, Tensor tau, Tensor target, bool adjoint) -> Tensor",
      reflected_layout, apply_reflectors);
}

}  // namespace rushlight::core
