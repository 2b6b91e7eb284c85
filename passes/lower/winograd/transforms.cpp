#include "passes/lower/winograd/transforms.h"

namespace rushlight::core {
namespace {

// The points are 0, pairs of opposite sign, and infinity. Two pairs that lie about equally far on either side
// of 1 round much less than the usual 1 and 2, and these have exact powers.
constexpr double near = 0.625;
constexpr double far = 1.5;

Expr scaled_plus(double factor, Expr value, Expr addend) { return fma(value, value.like(factor), addend); }

}  // namespace

std::vector<Expr> Winograd::transform_data(const std::vector<Expr>& data) const {
  if (outputs == 2) return {data[2] - data[0], data[2] + data[1], data[2] - data[1], data[3] - data[1]};
  const auto end = [&](size_t first) {
    return scaled_plus(near * near * far * far, data[first],
                       scaled_plus(-(near * near + far * far), data[first + 2], data[first + 4]));
  };
  std::vector<Expr> values{end(0)};
  for (const auto& [point, other] : {std::pair(near, far), std::pair(far, near)}) {
    const Expr even = scaled_plus(-other * other, data[2], data[4]);
    const Expr odd = scaled_plus(-other * other, data[1], data[3]);
    values.push_back(scaled_plus(point, odd, even));
    values.push_back(scaled_plus(-point, odd, even));
  }
  values.push_back(end(1));
  return values;
}

std::vector<Expr> Winograd::transform_products(const std::vector<Expr>& products) const {
  const Expr near_sum = products[1] + products[2];
  const Expr near_difference = products[1] - products[2];
  if (outputs == 2) return {products[0] + near_sum, near_difference + products[3]};
  const Expr far_sum = products[3] + products[4];
  const Expr far_difference = products[3] - products[4];
  return {products[0] + near_sum + far_sum, scaled_plus(near, near_difference, far_difference * far),
          scaled_plus(near * near, near_sum, far_sum * (far * far)),
          scaled_plus(near * near * near, near_difference,
                      scaled_plus(far * far * far, far_difference, products[5]))};
}

std::vector<std::array<double, Winograd::taps>> Winograd::filter_matrix() const {
  const std::vector<double> finite =
      outputs == 2 ? std::vector<double>{0, 1, -1} : std::vector<double>{0, near, -near, far, -far};
  std::vector<std::array<double, taps>> rows;
  for (const double point : finite) {
    double scale = 1;
    for (const double other : finite) scale /= other == point ? 1 : point - other;
    rows.push_back({scale, scale * point, scale * point * point});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

}  // namespace rushlight::core
