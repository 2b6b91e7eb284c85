#pragma once

#include <span>
#include <string>

#include "runtime/size/size.h"
#include "runtime/value/dtype.h"

// The templates here exist for two number types: int64_t for tensors that exist, and Size for those that the
// compiler reasons about. With Size, a function that answers a question decides it, and so may add a guard.

namespace rushlight::core {

/// The elements that a layout reaches, counted from its first element: [low, high).
template <class N>
struct BasicReach {
  N low = 0;
  N high = 0;
};
using Reach = BasicReach<int64_t>;
using SymbolicReach = BasicReach<Size>;

/// Everything about a tensor but where it lies. Strides count elements; they may be zero or negative.
///
/// A size that varies is never zero: whatever makes a symbolic layout decides that first, with `settled`.
template <class N>
struct BasicLayout {
  DType dtype = DType::F32;
  Numbers<N> sizes;
  Numbers<N> strides;

  /// Row-major. Fails for negative sizes and for a byte count that overflows.
  static BasicLayout contiguous(DType dtype, Numbers<N> sizes);
  /// Without gaps, with `order` listing the dimensions from the innermost to the outermost.
  static BasicLayout dense(DType dtype, Numbers<N> sizes, const Shape& order);
  static BasicLayout channels_last(DType dtype, Numbers<N> sizes);

  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  N numel() const;
  /// Whether a size is zero.
  bool is_empty() const;
  /// Fails where the arithmetic overflows.
  BasicReach<N> reach() const;

  bool is_contiguous() const;
  bool is_channels_last() const;
  /// Covers a run of memory exactly once, forwards, in some order of the dimensions.
  bool is_dense() const;
  /// Whether two indices might name one element.
  bool may_overlap_itself() const;
};
using Layout = BasicLayout<int64_t>;
using SymbolicLayout = BasicLayout<Size>;

inline bool operator==(const Layout& a, const Layout& b) {
  return a.dtype == b.dtype && a.sizes == b.sizes && a.strides == b.strides;
}

SymbolicLayout symbolic(const Layout& layout);
/// Throws InexactSize if a number varies.
Layout exact(const SymbolicLayout& layout);
Layout sample_of(const SymbolicLayout& layout);
SymbolicLayout simplified(SymbolicLayout layout);
bool is_constant(const SymbolicLayout& layout);
/// Whether all their numbers are the same expressions.
bool same(const SymbolicLayout& a, const SymbolicLayout& b);

// For the passes, which may add no guard. False means "not known".
bool is_proven_dense(const SymbolicLayout& layout);
bool is_proven_contiguous(const SymbolicLayout& layout);

/// The size itself if it is positive, behind a guard, and otherwise the constant that it is in the sample
/// call. Operators treat empty tensors specially, so those get versions of their own.
Size settled(Size size);
inline int64_t settled(int64_t size) { return size; }

/// Turns a negative dimension into a plain one, or fails. A scalar counts as having one dimension.
int64_t wrap_dim(int64_t dim, int64_t rank);

/// Fails, naming both shapes, where they do not broadcast.
Shape broadcast_sizes(const Shape& a, const Shape& b);
Sizes broadcast_sizes(const Sizes& a, const Sizes& b);
/// The strides that read `layout` as if it had `sizes`, to which it must broadcast.
Shape broadcast_strides(const Layout& layout, const Shape& sizes);
Sizes broadcast_strides(const SymbolicLayout& layout, const Sizes& sizes);

/// The layout that PyTorch gives an elementwise result: its dimensions follow the operands' order.
Layout layout_following(DType dtype, const Shape& sizes, std::span<const Layout* const> operands);
SymbolicLayout layout_following(DType dtype, const Sizes& sizes,
                                std::span<const SymbolicLayout* const> operands);

/// "float32[2, 3]".
std::string to_string(const Layout& layout);
std::string to_string(const SymbolicLayout& layout);

}  // namespace rushlight::core
