#include "cuda/convolution.h"

#include <algorithm>
#include <numeric>

#include "runtime/kernel/axes.h"

namespace rushlight::core::cuda {
namespace {

/// Smaller ones finish sooner in one fused launch.
constexpr int64_t fewest_products_for_dnn = int64_t{1} << 24;

/// Fills in one dimension of the image from the axes of its results and of its window.
bool describe(const Kernel& kernel, const Product::Factor& input, size_t result, size_t window, int64_t unit,
              Convolution::Dimension& dimension) {
  const int64_t step = input.access->strides[result].exact();
  const int64_t spacing = input.access->strides[window].exact();
  if (unit <= 0 || step <= 0 || spacing <= 0 || step % unit != 0 || spacing % unit != 0) return false;
  dimension = {.results = kernel.extents[result].exact(),
               .window = kernel.extents[window].exact(),
               .step = step / unit,
               .dilation = spacing / unit,
               .stride = unit};
  const int64_t span =
      (dimension.results - 1) * dimension.step + (dimension.window - 1) * dimension.dilation + 1;
  int64_t end = span;
  for (const Access* guard : input.guards) {
    const int64_t direction = guard->strides[window].exact();
    if (direction == 0) continue;
    const int64_t sign = direction > 0 ? 1 : -1;
    if (direction != sign * dimension.dilation || !guard->strides[result].is(sign * dimension.step) ||
        std::ranges::count_if(guard->strides, [](Size stride) { return !stride.is(0); }) != 2)
      return false;
    (sign > 0 ? dimension.padding : end) = sign > 0 ? -guard->offset.exact() : guard->offset.exact() + 1;
  }
  dimension.size = end - dimension.padding;
  // cuDNN pads both ends alike, and works out the number of results.
  const int64_t spare = dimension.size + 2 * dimension.padding - span;
  return dimension.size > 0 && spare >= 0 && spare < dimension.step;
}

/// The distance between the image's rows or columns. A guard counts in those.
int64_t unit_along(const Product::Factor& input, size_t result, size_t window) {
  const int64_t spacing = input.access->strides[window].exact();
  for (const Access* guard : input.guards) {
    if (!guard->strides[window].is(0)) return spacing / std::abs(guard->strides[window].exact());
  }
  return std::gcd(spacing, input.access->strides[result].exact());
}

}  // namespace

std::optional<ConvolutionKernel> as_convolution(const Kernel& kernel) {
  const std::optional<Product> product = Product::of(kernel);
  bool is_exact = true;
  for_each_access(kernel, [&](const Access& access) { is_exact &= !varies(kernel, access); });
  if (!product || !is_exact || !are_constant(kernel.extents) || product->summed.size() != 3 ||
      !product->batches.empty() || product->rows.size() != 1 || product->columns.size() < 2 ||
      product->columns.size() > 3)
    return std::nullopt;
  const Access& input = *product->right.access;
  const Access& filters = *product->left.access;
  const Shape extents = exact(kernel.extents);
  const size_t channel = product->summed[0];
  const bool has_batch = product->columns.size() == 3;
  const Axes weight_axes{product->rows[0], channel, channel + 1, channel + 2};
  int64_t filter_stride = 1;
  for (size_t dim = 4; dim-- > 0; filter_stride *= extents[weight_axes[dim]]) {
    if (!filters.strides[weight_axes[dim]].is(filter_stride)) return std::nullopt;
  }
  const std::optional<SymbolicReach> reach = input.reach(kernel.extents);
  if (input.dtype != DType::F32 || filters.dtype != DType::F32 || kernel.accumulator_type() != DType::F32 ||
      !product->left.guards.empty() || product_of_all(kernel.extents).exact() < fewest_products_for_dnn ||
      std::max({reach->high.exact(), results_of(kernel).exact(), filter_stride}) > INT32_MAX / 2)
    return std::nullopt;
  ConvolutionKernel found{{}, &input, &filters, 0, product->columns};
  found.order.insert(found.order.end() - 2, product->rows[0]);
  Convolution& shape = found.shape;
  shape.images = has_batch ? extents[product->columns[0]] : 1;
  shape.channels = extents[channel];
  shape.filters = extents[product->rows[0]];
  shape.channel_stride = input.strides[channel].exact();
  shape.image_stride =
      has_batch ? input.strides[product->columns[0]].exact() : shape.channels * shape.channel_stride;
  for (size_t dim = 0; dim < 2; ++dim) {
    const size_t result = product->columns[product->columns.size() - 2 + dim];
    const size_t window = channel + 1 + dim;
    if (!describe(kernel, product->right, result, window, unit_along(product->right, result, window),
                  shape.dimensions[dim]))
      return std::nullopt;
    found.first_input += shape.dimensions[dim].padding * shape.dimensions[dim].stride;
  }
  const auto is_of_a_window = [&](const Access* guard) {
    return !guard->strides[channel + 1].is(0) || !guard->strides[channel + 2].is(0);
  };
  // cuDNN wants no two elements of the input in one place.
  const auto& [down, across] = shape.dimensions;
  const bool is_nested = down.stride >= across.size * across.stride &&
                         shape.channel_stride >= down.size * down.stride &&
                         shape.image_stride >= shape.channels * shape.channel_stride;
  return is_nested && std::ranges::all_of(product->right.guards, is_of_a_window) ? std::optional(found)
                                                                                 : std::nullopt;
}

}  // namespace rushlight::core::cuda
