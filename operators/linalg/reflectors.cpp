#include "operators/linalg/reflectors.h"

#include "operators/families.h"
#include "operators/linalg/batch.h"

namespace rushlight::core {
namespace linalg {
namespace {

template <class T>
double length_of(const T* x, int64_t count) {
  const double squared = std::real(dot(x, x, count));
  if (squared > 1e-280 && squared < HUGE_VAL) return std::sqrt(squared);
  double length = 0;
  for (int64_t i = 0; i < count; ++i) length = std::hypot(length, std::abs(x[i]));
  return length;
}

}  // namespace

template <class T>
T make_reflector(T* x, int64_t count) {
  const T head = x[0];
  const double tail = length_of(x + 1, count - 1);
  if (tail == 0 && std::imag(head) == 0) return 0;
  const double image = -std::copysign(std::hypot(std::abs(head), tail), std::real(head));
  for (int64_t i = 1; i < count; ++i) x[i] /= head - image;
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
  for (int64_t step = 0; step < count; ++step) {
    const int64_t k = adjoint ? step : count - 1 - step;
    reflect(&vectors(k, k), adjoint ? conj(taus[k]) : taus[k], target.from(k, 0));
  }
}

template <class T>
void expand_reflectors(Matrix<T> vectors, const T* taus, int64_t count, Matrix<T> target) {
  target.set_to_identity();
  // The columns before k are still zero where reflector k acts.
  for (int64_t k = std::min(count, target.columns); k-- > 0;)
    reflect(&vectors(k, k), taus[k], target.from(k, k));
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
void factor_qr(const Args& args, Results results) {
  const auto a = Batch<T>::copy_of(args[0].tensor());
  const Batch<T> taus(*results[1], AnyBatch::Of::Vectors);
  for (int64_t at = 0; at < a.size(); ++at) {
    for (int64_t k = 0; k < taus[at].rows; ++k) {
      T* v = &a[at](k, k);
      taus[at](k, 0) = make_reflector(v, a[at].rows - k);
      reflect(v, conj(taus[at](k, 0)), a[at].from(k, k + 1));
    }
  }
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
  DECLARE_MATRIX_PRIMITIVE("geqrf(Tensor self) -> (Tensor, Tensor)", qr_layouts, factor_qr);
  DECLARE_MATRIX_PRIMITIVE(
      "rl::apply_reflectors(Tensor vectors, Tensor tau, Tensor target, bool adjoint) -> Tensor",
      reflected_layout, apply_reflectors);
}

}  // namespace rushlight::core
