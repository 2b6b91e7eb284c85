#pragma once

#include "passes/launches.h"

namespace rushlight::core::winograd {

/// One axis of the convolution's kernel. An axis that the kernel lacks has no number and the extent 1.
struct Axis {
  std::optional<size_t> number;
  int64_t extent = 1;

  int64_t stride(const Access& access) const { return number ? access.strides[*number].exact() : 0; }
};

/// The parts of a launch that convolves float32 images with constant 3x3 filters, at a stride of 1.
struct Convolution {
  Access data, filters;
  Axis batch{}, filter{}, channel{};
  std::vector<Axis> pixels{}, taps{};  // Rows and then columns.

  /// As [filter, channel, row, column].
  Layout filter_layout() const;
};

/// Matches such a convolution. Nothing for any other launch, or for one with sizes that vary, too few
/// channels, too long an epilogue, or filters that look hand-made (`is_designed`).
std::optional<Convolution> recognize(const Node& launch);

}  // namespace rushlight::core::winograd
