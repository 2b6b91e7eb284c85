#pragma once

#include <algorithm>

#include "runtime/kernel/native_kernel.h"
#include "runtime/support/interruption.h"
#include "runtime/value/tensor.h"

// For the primitives that go through each line along one dimension in order. Their kernels are native.

namespace rushlight::core {

/// A row-major tensor as [outer, length, inner], with the lines running along the middle dimension.
struct LineGrid {
  /// Reads the parameters that `line_parameters` gives.
  explicit LineGrid(const int64_t* parameters)
      : outer(parameters[0]), length(parameters[1]), inner(parameters[2]) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// The three sizes of `LineGrid`. All are zero for an empty tensor, so that no loop runs.
Sizes line_parameters(const Tensor& tensor, int64_t dim);

/// Calls `step` with each index in [0, count), and polls between batches of them.
template <class Step>
void for_each_metered(int64_t count, WorkMeter& meter, Step step) {
  constexpr int64_t batch = 4096;
  for (int64_t start = 0; start < count; start += batch) {
    const int64_t end = std::min(start + batch, count);
    for (int64_t index = start; index < end; ++index) step(index);
    meter.add(end - start);
  }
}

}  // namespace rushlight::core
