#pragma once

#include <random>
#include <string>

#include "runtime/value/layout.h"

namespace rushlight::core {

/// Writes `forward(self, a: Tensor, b: Tensor, n: int, k: float, flag: bool)` for a module with the tensors
/// `weight`, `state` and `kept` and the int `count`. `a`, `weight` and `state` have the two `sizes`, and
/// `b` the last of them. Sums only see small whole numbers, so every tier must agree in every bit.
/// One that takes gradients, and trains `weight`, is for float64 instead, and tiers may round it differently.
std::string random_program(const Shape& sizes, std::mt19937& random, bool takes_gradients);

}  // namespace rushlight::core
