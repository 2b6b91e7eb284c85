#include "passes/lower/winograd/filters.h"

#include <algorithm>

#include "runtime/support/system.h"

namespace rushlight::core::winograd {
namespace {

/// Three taps of several filters, which the C++ compiler can work on as vectors.
constexpr int64_t filters_at_once = 16;
using Line = std::array<std::array<double, filters_at_once>, Winograd::taps>;

Line::value_type weighted(const Line& line, const std::array<double, Winograd::taps>& weights) {
  Line::value_type sums;
  for (size_t index = 0; index < sums.size(); ++index)
    sums[index] = weights[0] * line[0][index] + weights[1] * line[1][index] + weights[2] * line[2][index];
  return sums;
}

/// Column by column.
using Squares = std::array<Line, Winograd::taps>;

Squares read_squares(const float* first, const Convolution& convolution, int64_t count) {
  const int64_t down = convolution.taps[0].stride(convolution.filters);
  const int64_t across = convolution.taps[1].stride(convolution.filters);
  Squares squares{};
  for (int64_t filter = 0; filter < count;
       ++filter, first += convolution.filter.stride(convolution.filters)) {
    for (int row = 0; row < Winograd::taps; ++row) {
      for (int column = 0; column < Winograd::taps; ++column)
        squares[column][row][filter] = first[row * down + column * across];
    }
  }
  return squares;
}

}  // namespace

TensorRef transform_filters(const Tensor& constant, const Convolution& convolution, Winograd method,
                            int64_t width) {
  const auto& [data, filters, batch, filter, channel, pixels, taps] = convolution;
  const Layout layout =
      Layout::contiguous(DType::F32, {int64_t{method.points()} * method.points(),
                                      (filter.extent + width - 1) / width, channel.extent, width});
  const size_t bytes = layout.numel() * sizeof(float);
  const std::shared_ptr<std::byte> memory = allocate_for_streaming(bytes);
  const auto matrix = method.filter_matrix();
  for (int64_t first = 0; first < filter.extent;) {
    const int64_t count = std::min({filters_at_once, filter.extent - first, width - first % width});
    for (int64_t given = 0; given < channel.extent; ++given) {
      const int64_t place =
          filters.offset.exact() + given * channel.stride(filters) + first * filter.stride(filters);
      const Squares squares = read_squares(constant.data<float>() + place, convolution, count);
      int64_t written = first / width * layout.strides[1] + given * width + first % width;
      for (const auto& down : matrix) {
        const Line line{weighted(squares[0], down), weighted(squares[1], down), weighted(squares[2], down)};
        for (const auto& across : matrix) {
          std::copy_n(weighted(line, across).begin(), count,
                      reinterpret_cast<float*>(memory.get()) + written);
          written += layout.strides[0];
        }
      }
    }
    first += count;
  }
  return Tensor::over(Storage::share(memory.get(), bytes, memory), layout, 0);
}

}  // namespace rushlight::core::winograd
