#pragma once

#include "cuda/libraries/dnn.h"
#include "cuda/schedule.h"

namespace rushlight::core::cuda {

/// A kernel as a convolution that cuDNN can take.
struct ConvolutionKernel {
  Convolution shape;
  const Access* input;
  const Access* filters;
  int64_t first_input;  ///< The elements from the input's offset, which may lie in the padding, to the image.
  Axes order;           ///< The kept axes, as the dimensions of cuDNN's results.
};

/// Nothing unless it is a large float32 convolution of images, with exact sizes, one group and dense filters.
std::optional<ConvolutionKernel> as_convolution(const Kernel& kernel);

}  // namespace rushlight::core::cuda
