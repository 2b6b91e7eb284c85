#pragma once

#include <string>

#include "tests/backends/harness.h"

namespace rushlight::core {

/// A `forward` that returns an expression of the tensor `x`.
inline std::string drawing(const std::string& expression) {
  return "def forward(self, x: Tensor):\n  return " + expression + "\n";
}

inline TensorRef filled(DType dtype, const Shape& sizes, double number) {
  return tensor_of(dtype, sizes, std::vector<double>(Layout::contiguous(dtype, sizes).numel(), number));
}

/// The interpreter's value of the expression, from this position in the stream.
inline Value drawn_at(Generator start, const std::string& expression, const Value& x) {
  TestModule module(drawing(expression), {}, interpreted());
  module.generator() = start;
  return module.call({copy_of(x)});
}

}  // namespace rushlight::core
