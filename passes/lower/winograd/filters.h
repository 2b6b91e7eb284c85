#pragma once

#include "passes/lower/winograd/convolution.h"
#include "passes/lower/winograd/transforms.h"

namespace rushlight::core::winograd {

/// The filters' values at each point, as [point, panel, channel, `width` filters], with zeros after the last
/// filter.
TensorRef transform_filters(const Tensor& constant, const Convolution& convolution, Winograd method,
                            int64_t width);

}  // namespace rushlight::core::winograd
