#include "operators/linalg/matrix.h"

#include <cstring>
#include <tuple>

namespace rushlight::core::linalg {
namespace {

/// Every 64-bit processor has vectors of this size.
using Two [[gnu::vector_size(16)]] = double;

Two load(const double* address) {
  Two two;
  std::memcpy(&two, address, sizeof two);
  return two;
}

void store(double* address, Two two) { std::memcpy(address, &two, sizeof two); }

/// A complex product without the check for infinities that std::complex makes.
Complex product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

void add_multiple(double* y, double factor, const double* x, int64_t count) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    store(y + i, load(y + i) + load(x + i) * factor);
    store(y + i + 2, load(y + i + 2) + load(x + i + 2) * factor);
  }
  for (; i < count; ++i) y[i] += x[i] * factor;
}

void add_multiple(Complex* y, Complex factor, const Complex* x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] += product(x[i], factor);
}

double dot(const double* x, const double* y, int64_t count) {
  Two sums[2] = {};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += load(x + i) * load(y + i);
    sums[1] += load(x + i + 2) * load(y + i + 2);
  }
  double sum = (sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1]);
  for (; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

Complex dot(const Complex* x, const Complex* y, int64_t count) {
  Complex sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += product(std::conj(x[i]), y[i]);
  return sum;
}

Rotation Rotation::clearing(double x, double y) {
  if (y == 0) return {1, 0, x};
  const double length = std::copysign(std::hypot(x, y), x);
  return {x / length, y / length, length};
}

void Rotation::apply(double* x, double* y, int64_t count) const {
  const auto turn = [c = cosine, s = sine](auto a, auto b) {
    return std::pair(a * c + b * s, b * c - a * s);
  };
  int64_t i = 0;
  for (; i + 2 <= count; i += 2) {
    const auto turned = turn(load(x + i), load(y + i));
    store(x + i, turned.first);
    store(y + i, turned.second);
  }
  if (i < count) std::tie(x[i], y[i]) = turn(x[i], y[i]);
}

}  // namespace rushlight::core::linalg
