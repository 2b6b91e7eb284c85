#pragma once

// The inner loops of attention, for the widest vectors that the processor has. A length that is "padded" is a
// multiple of `lanes`.

#include <cstdint>

namespace rushlight::core::attention {

/// Padding to this many elements suits every processor.
inline constexpr int64_t most_lanes = 16;

template <class T>
struct Matrix {
  T* first;
  int64_t down;        ///< From one row to the next.
  int64_t across = 1;  ///< From one column to the next.

  T* row(int64_t index) const { return first + index * down; }
  Matrix from(int64_t row, int64_t column = 0) const {
    return {first + row * down + column * across, down, across};
  }
  Matrix transposed() const { return {first, across, down}; }
  Matrix<const T> read_only() const { return {first, down, across}; }
};

/// `c = a b`, or `c += a b`. The rows of `b` and `c` are dense, and `columns` is padded.
template <class T>
struct Product {
  Matrix<const T> a, b;
  Matrix<T> c;
  int64_t rows, columns, depth;
  bool adds;
};

/// A softmax over the keys so far. The weights are `exp(score - peak) / total`.
template <class T>
struct RunningSoftmax {
  T peak;
  T total;
};

template <class T>
struct VectorRoutines {
  /// For this processor.
  static const VectorRoutines& best();

  int64_t padded(int64_t length) const { return (length + lanes - 1) & -lanes; }

  int64_t lanes;
  void (*multiply)(const Product<T>& product);
  /// `columns` is padded. The rows of `to` are written to their padded length.
  void (*transpose)(Matrix<const T> from, int64_t rows, int64_t columns, Matrix<T> to);
  /// The products of one row with each of `rows` others, written to their padded length. `columns` is padded.
  void (*dots)(const T* row, Matrix<const T> others, int64_t rows, int64_t columns, T* to);
  /// Whether the elements are finite, and so small that no product of two such rows overflows. `columns` is
  /// padded.
  bool (*are_moderate)(Matrix<const T> matrix, int64_t rows, int64_t columns);
  void (*scale)(const T* from, T factor, int64_t count, T* to);
  void (*add_bias)(T* scores, const T* bias, int64_t count);
  /// Adds minus infinity where the mask is 0.
  void (*add_mask)(T* scores, const uint8_t* mask, int64_t count);
  /// Takes more scores into the softmax, and replaces them by `exp(score - peak)`. If the peak rises, `sums`
  /// are scaled to match. Both lengths are padded.
  void (*weigh)(T* scores, int64_t count, RunningSoftmax<T>& softmax, T* sums, int64_t width);
  /// Replaces the scores by their weights under a finished softmax, and the weights' gradients by the
  /// scores'. `mean` is the weighted mean of those gradients. `count` is padded.
  void (*weigh_gradients)(T* scores, T* gradients, int64_t count, RunningSoftmax<T> softmax, T mean);
};

}  // namespace rushlight::core::attention
