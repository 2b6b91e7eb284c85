// The short-time Fourier transform, its inverse, and their windows.

#include <algorithm>

#include "operators/families.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

/// The frames are [signals, count, length].
SymbolicLayouts overlapped_layout(const Args& args) {
  const SymbolicLayout frames = args[0].tensor().symbolic_layout();
  const Size hop = args[1].size();
  if ((frames.dtype != DType::F32 && frames.dtype != DType::F64) || frames.rank() != 3 || frames.is_empty() ||
      !expect(hop >= 1) || !expect(hop <= frames.sizes[2])) {
    fail("the frames {} cannot be overlapped at a hop of {}", to_string(frames), hop);
  }
  return {SymbolicLayout::contiguous(frames.dtype,
                                     {frames.sizes[0], (frames.sizes[1] - 1) * hop + frames.sizes[2]})};
}

template <class T>
void overlap_add_as(const Tensor& frames, int64_t hop, const Tensor& result) {
  std::fill_n(result.edit<T>(), result.numel(), T{0});
  const int64_t length = frames.size(2);
  const int64_t step = frames.strides()[2];
  for (int64_t signal = 0; signal < frames.size(0); ++signal) {
    for (int64_t frame = 0; frame < frames.size(1); ++frame) {
      Interruption::poll_current(length);
      const T* from = frames.data<T>() + signal * frames.strides()[0] + frame * frames.strides()[1];
      T* to = result.edit<T>() + signal * result.size(1) + frame * hop;
      for (int64_t k = 0; k < length; ++k) to[k] += from[k * step];
    }
  }
}

void overlap_add(const Args& args, std::span<const TensorRef> results) {
  const auto add = results[0]->dtype() == DType::F32 ? overlap_add_as<float> : overlap_add_as<double>;
  add(args[0].tensor(), args[1].integer(), *results[0]);
}

}  // namespace

void declare_short_time(Declarations& declarations) {
  declarations.compute("rl::overlap_add(Tensor frames, int hop) -> Tensor", {.symbolic = overlapped_layout},
                       overlap_add);
}

}  // namespace rushlight::core
