#include "operators/linalg/matrix.h"

#include <cstring>

#include "runtime/kernel/wide_target.h"

namespace rushlight::core::linalg {
namespace {

using Quad [[gnu::vector_size(32)]] = double;

/// Calls `change(y[i], x[i], number)` for each i, with vectors where it can.
template <class Change>
void update_each(double* y, const double* x, double number, int64_t count, Change change) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + 4 <= count; i += 4) {
    Quad from;
    Quad to;
    std::memcpy(&from, x + i, sizeof from);
    std::memcpy(&to, y + i, sizeof to);
    change(to, from, number);
    std::memcpy(y + i, &to, sizeof to);
  }
  for (; i < count; ++i) change(y[i], x[i], number);
}

template <class Change>
void update_in_vectors(double* y, const double* x, double number, int64_t count, Change change) {
  run_wide([](auto... arguments) { update_each(arguments...); }, y, x, number, count, change);
}

void add_products(Quad& total, const double* x, const double* y) {
  Quad left;
  Quad right;
  std::memcpy(&left, x, sizeof left);
  std::memcpy(&right, y, sizeof right);
  total += left * right;
}

double dot_in_vectors(const double* x, const double* y, int64_t count) {
  Quad even{};
  Quad odd{};
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    add_products(even, x + i, y + i);
    add_products(odd, x + i + 4, y + i + 4);
  }
  double rest = 0;
  for (; i < count; ++i) rest += x[i] * y[i];
  even += odd;
  return (even[0] + even[2]) + (even[1] + even[3]) + rest;
}

void add_multiple_in_vectors(Complex* y, Complex factor, const Complex* x, int64_t count) {
  const Quad turn{-factor.imag(), factor.imag(), -factor.imag(), factor.imag()};
  for (int64_t i = 0; i + 2 <= count; i += 2) {
    Quad from;
    Quad to;
    std::memcpy(&from, x + i, sizeof from);
    std::memcpy(&to, y + i, sizeof to);
    to += from * factor.real() + __builtin_shufflevector(from, from, 1, 0, 3, 2) * turn;
    std::memcpy(reinterpret_cast<double*>(y + i), &to, sizeof to);
  }
  if (count % 2 != 0) y[count - 1] += product(x[count - 1], factor);
}

Complex dot_in_vectors(const Complex* x, const Complex* y, int64_t count) {
  Quad straight{};
  Quad crossed{};
  for (int64_t i = 0; i + 2 <= count; i += 2) {
    Quad left;
    Quad right;
    std::memcpy(&left, x + i, sizeof left);
    std::memcpy(&right, y + i, sizeof right);
    straight += left * right;
    crossed += left * __builtin_shufflevector(right, right, 1, 0, 3, 2);
  }
  const Complex sum((straight[0] + straight[1]) + (straight[2] + straight[3]),
                    (crossed[0] - crossed[1]) + (crossed[2] - crossed[3]));
  return count % 2 == 0 ? sum : sum + product(std::conj(x[count - 1]), y[count - 1]);
}

}  // namespace

void add_long_multiple(Complex* y, Complex factor, const Complex* x, int64_t count) {
  run_wide([](auto... arguments) { add_multiple_in_vectors(arguments...); }, y, factor, x, count);
}

Complex long_dot(const Complex* x, const Complex* y, int64_t count) {
  return run_wide([](auto... arguments) { return dot_in_vectors(arguments...); }, x, y, count);
}

void add_long_multiple(double* y, double factor, const double* x, int64_t count) {
  update_in_vectors(y, x, factor, count, [](auto& to, const auto& from, double by) { to += from * by; });
}

void divide_many(double* x, double divisor, int64_t count) {
  update_in_vectors(x, x, divisor, count, [](auto& to, const auto& from, double by) { to = from / by; });
}

double long_dot(const double* x, const double* y, int64_t count) {
  return run_wide([](auto... arguments) { return dot_in_vectors(arguments...); }, x, y, count);
}

double hypotenuse(double x, double y) {
  const double square = x * x + y * y;
  return square > 1e-280 && square < HUGE_VAL ? std::sqrt(square) : std::hypot(x, y);
}

Rotation Rotation::clearing(double x, double y) {
  if (y == 0) return {1, 0, x};
  const double length = std::copysign(hypotenuse(x, y), x);
  return {x / length, y / length, length};
}

void Rotation::apply(double* x, double* y, int64_t count) const {
  run_wide([=, turn = *this] {
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
      Quad a;
      Quad b;
      std::memcpy(&a, x + i, sizeof a);
      std::memcpy(&b, y + i, sizeof b);
      turn.apply(a, b);
      std::memcpy(x + i, &a, sizeof a);
      std::memcpy(y + i, &b, sizeof b);
    }
    for (; i < count; ++i) turn.apply(x[i], y[i]);
  });
}

}  // namespace rushlight::core::linalg
