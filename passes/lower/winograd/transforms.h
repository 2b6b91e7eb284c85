#pragma once

#include "runtime/kernel/expr.h"

namespace rushlight::core {

/// Winograd's minimal filtering: `outputs` results of a filter with three taps, from `outputs + 2` products.
/// It evaluates data and filter as polynomials at that many points, multiplies, and interpolates.
struct Winograd {
  static constexpr int taps = 3;

  int outputs;  ///< 2 or 4.

  int points() const { return outputs + taps - 1; }

  /// Each takes and gives one line of a tile.
  std::vector<Expr> transform_data(const std::vector<Expr>& data) const;
  std::vector<Expr> transform_products(const std::vector<Expr>& products) const;
  /// Row `point` has the weight of each tap.
  std::vector<std::array<double, taps>> filter_matrix() const;
};

}  // namespace rushlight::core
