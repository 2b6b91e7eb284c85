#include "passes/lower/winograd/convolution.h"

#include <cmath>
#include <unordered_set>

#include "passes/lower/winograd/transforms.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core::winograd {
namespace {

constexpr int64_t fewest_channels = 16;
/// The transform back holds a copy of the epilogue for each pixel of a tile.
constexpr size_t longest_epilogue = 64;
constexpr size_t most_values_of_a_designed_filter = 256;

/// Whether the filters look hand-made, such as all ones or a stencil. Models count things with such filters
/// and compare the counts, so the sums must stay exact.
bool is_designed(const Tensor& constant, const Convolution& convolution) {
  const auto [dtype, sizes, strides] = convolution.filter_layout();
  std::unordered_set<float> values;
  bool are_whole = true;
  for (int64_t index = 0; index < sizes[0] * sizes[1] * sizes[2] * sizes[3]; ++index) {
    int64_t place = convolution.filters.offset.exact();
    for (int64_t dim = 3, rest = index; dim >= 0; rest /= sizes[dim--])
      place += rest % sizes[dim] * strides[dim];
    const float value = constant.data<float>()[place];
    are_whole &= value == std::trunc(value);
    if (values.size() <= most_values_of_a_designed_filter) values.insert(value);
    if (!are_whole && values.size() > most_values_of_a_designed_filter) return false;
  }
  return true;
}

bool has_varying_numbers(const Kernel& kernel) {
  bool varies = !are_constant(kernel.extents);
  for_each_access(kernel, [&](const Access& access) {
    varies |= !are_constant(access.strides) || !are_constant({access.offset, access.jump, access.limit});
  });
  return varies;
}

}  // namespace

Layout Convolution::filter_layout() const {
  return {
      DType::F32,
      {filter.extent, channel.extent, taps[0].extent, taps[1].extent},
      {filter.stride(filters), channel.stride(filters), taps[0].stride(filters), taps[1].stride(filters)}};
}

std::optional<Convolution> recognize(const Node& launch) {
  const Kernel& kernel = kernel_in(launch);
  if (kernel.reduction != Reduction::Dot || kernel.extents.size() != kernel.kept + 3 ||
      kernel.inner.accesses.size() != 2 || kernel.outer.instructions.size() > longest_epilogue ||
      has_varying_numbers(kernel) || kernel.scatters() || kernel.outer.contains(ScalarOp::Random))
    return std::nullopt;
  Convolution found{.data = kernel.inner.accesses[0], .filters = kernel.inner.accesses[1]};
  if (launch.input(found.data.buffer)->constant() != nullptr) std::swap(found.data, found.filters);
  if (launch.input(found.filters.buffer)->constant() == nullptr || found.data.dtype != DType::F32 ||
      found.filters.dtype != DType::F32)
    return std::nullopt;
  const auto axis = [&](size_t number) { return Axis{number, kernel.extents[number].exact()}; };
  for (size_t number = kernel.kept; number < kernel.extents.size(); ++number) {
    if (kernel.extents[number].exact() == Winograd::taps) found.taps.push_back(axis(number));
    if (kernel.extents[number].exact() >= fewest_channels) found.channel = axis(number);
  }
  if (found.taps.size() != 2 || !found.channel.number) return std::nullopt;
  if (found.taps[0].stride(found.data) < found.taps[1].stride(found.data))
    std::swap(found.taps[0], found.taps[1]);
  found.pixels.resize(2);
  for (size_t number = 0; number < kernel.kept; ++number) {
    const int64_t stride = found.data.strides[number].exact();
    if ((stride == 0) == found.filters.strides[number].is(0)) return std::nullopt;
    Axis* role = stride == 0 ? &found.filter : &found.batch;
    for (size_t side = 0; side < 2 && stride != 0; ++side) {
      if (stride == found.taps[side].stride(found.data)) role = &found.pixels[side];
    }
    if (std::exchange(*role, axis(number)).number) return std::nullopt;
  }
  if (!found.pixels[0].number || !found.pixels[1].number || found.filter.extent < fewest_channels ||
      is_designed(launch.input(found.filters.buffer)->constant()->tensor(), found))
    return std::nullopt;
  return found;
}

}  // namespace rushlight::core::winograd
