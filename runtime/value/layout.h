#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/support/small_vector.h"
#include "runtime/value/dtype.h"

namespace rushlight::core {

using Shape = SmallVector<int64_t, 6>;

/// The elements that a layout reaches, counted from its first element: [low, high).
struct Reach {
  int64_t low = 0;
  int64_t high = 0;
};

/// A tensor's dtype, sizes and strides. Strides count elements; they may be zero or negative.
struct Layout {
  DType dtype = DType::F32;
  Shape sizes;
  Shape strides;

  /// Row-major. Fails for negative sizes and for a byte count that overflows.
  static Layout contiguous(DType dtype, Shape sizes);
  /// A layout without gaps. `order` lists the dimensions from the innermost to the outermost.
  static Layout dense(DType dtype, Shape sizes, const Shape& order);
  static Layout channels_last(DType dtype, Shape sizes);

  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  int64_t numel() const;
  /// Fails where the arithmetic overflows.
  Reach reach() const;
  bool is_contiguous() const;
  bool is_channels_last() const;
  /// Covers a run of memory exactly once, forwards, in some order of the dimensions.
  bool is_dense() const;
  /// Whether two indices might name one element.
  bool may_overlap_itself() const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Resolves a negative dimension, and fails for one out of range. A scalar counts as having one dimension.
int64_t wrap_dim(int64_t dim, int64_t rank);
/// Fails, naming both shapes, where they do not broadcast.
Shape broadcast_sizes(const Shape& a, const Shape& b);
/// The strides that read `layout` as if it had `sizes`, to which it must broadcast.
Shape broadcast_strides(const Layout& layout, const Shape& sizes);
/// The layout that PyTorch gives an elementwise result: its dimensions follow the operands' order.
Layout layout_following(DType dtype, const Shape& sizes, std::span<const Layout* const> operands);

/// "[2, 3]".
std::string to_string(const Shape& shape);
/// "float32[2, 3]".
std::string to_string(const Layout& layout);

}  // namespace rushlight::core
