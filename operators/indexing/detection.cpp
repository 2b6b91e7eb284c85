// torchvision's operators for object detection. A box is (left, top, right, bottom).

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

void check_rows(const Tensor& rows, int64_t width) {
  if (rows.rank() != 2 || !expect(rows.symbolic_size(1) == width) || !is_floating(rows.dtype()))
    fail("the boxes must be floating-point rows of {}, but are {}", width, to_string(rows.symbolic_layout()));
}

/// The intersection over union of two boxes.
template <class T>
T overlap_of(const T* a, const T* b) {
  const T width = std::max<T>(0, std::min(a[2], b[2]) - std::max(a[0], b[0]));
  const T height = std::max<T>(0, std::min(a[3], b[3]) - std::max(a[1], b[1]));
  const T both = width * height;
  return both / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both);
}

/// Non-maximum suppression. Moves the boxes of `order` that are kept to the front, and returns their count.
template <class T>
int64_t keep_distinct(const Tensor& boxes, std::span<int64_t> order, double most_overlap) {
  const T* corners = boxes.data<T>();
  int64_t kept = 0;
  for (const int64_t box : order) {
    Interruption::poll_current(kept);
    const auto hides = [&](int64_t better) {
      return overlap_of(corners + 4 * better, corners + 4 * box) > most_overlap;
    };
    if (std::ranges::none_of(order.first(kept), hides)) order[kept++] = box;
  }
  return kept;
}

Value suppress_overlaps(const Args& args) {
  const Tensor& given = args[0].tensor();
  check_rows(given, 4);
  if (args[1].tensor().sizes() != Shape{given.size(0)})
    fail("each of {} boxes needs a score, but got {}", given.size(0), to_string(args[1].tensor().layout()));
  const TensorRef boxes = contiguous_copy(given, promote(given.dtype(), DType::F32));
  const TensorRef scores = contiguous_copy(args[1].tensor(), DType::F64);
  const TensorRef result = Tensor::empty(DType::I64, {given.size(0)});
  const std::span order(result->edit<int64_t>(), result->numel());
  std::iota(order.begin(), order.end(), int64_t{0});
  const auto is_better = [score = scores->data<double>()](int64_t a, int64_t b) {
    return score[a] > score[b] || (std::isnan(score[a]) && !std::isnan(score[b]));
  };
  WorkMeter meter;
  // Ties go by position, since std::stable_sort would allocate.
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    meter.add(1);
    return is_better(a, b) || (!is_better(b, a) && a < b);
  });
  const auto keep = boxes->dtype() == DType::F64 ? keep_distinct<double> : keep_distinct<float>;
  return result->view(Shape{keep(*boxes, order, args[2].real())}, Shape{1});
}

SymbolicLayouts pooled_layout(const Args& args) {
  const Tensor& images = args[0].tensor();
  const Tensor& regions = args[1].tensor();
  check_rows(regions, 5);
  if (images.rank() != 4 || images.dtype() != regions.dtype() || images.symbolic_size(2).is(0) ||
      images.symbolic_size(3).is(0))
    fail("the regions {} need a batch of images of their dtype, but got {}",
         to_string(regions.symbolic_layout()), to_string(images.symbolic_layout()));
  return {SymbolicLayout::contiguous(
      images.dtype(), {regions.symbolic_size(0), images.symbolic_size(1), args[3].size(), args[4].size()})};
}

/// A pixel along one dimension, and its weight in the mean of a bin.
struct Tap {
  int64_t pixel;
  double weight;
};

using Taps = SmallVector<Tap, 8>;

/// For each bin along one dimension, the pixels on both sides of its evenly spaced samples.
template <class T>
SmallVector<Taps, 1> taps_of(T start, T length, int64_t bins, int64_t given_samples, int64_t size) {
  constexpr int64_t most_samples = 1 << 16;
  const T bin_length = length / static_cast<T>(bins);
  const double wanted = given_samples > 0 ? static_cast<double>(given_samples) : std::ceil(bin_length);
  if (!(wanted <= most_samples)) refuse("roi_align takes at most {} samples along a bin", most_samples);
  const auto samples = static_cast<int64_t>(std::max(wanted, 0.0));
  SmallVector<Taps, 1> taps(bins);
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int64_t sample = 0; sample < samples; ++sample) {
      const T place = start + bin * bin_length + (sample + T{0.5}) * bin_length / samples;
      if (!(place >= -1 && place <= size)) continue;
      const double inside = std::clamp<double>(place, 0, static_cast<double>(size - 1));
      const auto below = static_cast<int64_t>(inside);
      const double past = inside - static_cast<double>(below);
      taps[bin].push_back({below, (1 - past) / wanted});
      taps[bin].push_back({std::min(below + 1, size - 1), past / wanted});
    }
  }
  return taps;
}

template <class T>
int64_t image_of(const T* region, const Tensor& images) {
  if (!(region[0] >= 0 && static_cast<double>(region[0]) < static_cast<double>(images.size(0))))
    fail("IndexError: a region names image {} of {}", region[0], to_string(images.layout()));
  return static_cast<int64_t>(region[0]);
}

template <class T>
void align_regions_as(const Args& args, const Tensor& images, const Tensor& regions, const Tensor& result) {
  const auto scale = static_cast<T>(args[2].real());
  const bool is_aligned = args[6].boolean();
  T* out = result.edit<T>();
  WorkMeter meter;
  for (int64_t index = 0; index < regions.size(0); ++index) {
    const T* region = regions.data<T>() + 5 * index;
    const int64_t image = image_of(region, images);
    const auto taps_along = [&](int64_t dim, T low, T high) {
      const T shift = is_aligned ? 0.5 : 0;
      const T length = (high * scale - shift) - (low * scale - shift);
      return taps_of<T>(low * scale - shift, is_aligned ? length : std::max<T>(length, 1), result.size(dim),
                        args[5].integer(), images.size(dim));
    };
    const auto rows = taps_along(2, region[2], region[4]);
    const auto columns = taps_along(3, region[1], region[3]);
    const Shape& strides = images.strides();
    for (int64_t channel = 0; channel < images.size(1); ++channel) {
      const T* plane = images.data<T>() + image * strides[0] + channel * strides[1];
      for (const Taps& row_taps : rows) {
        for (const Taps& column_taps : columns) {
          double mean = 0;
          for (const Tap& row : row_taps) {
            meter.add(std::ssize(column_taps));
            for (const Tap& column : column_taps)
              mean += row.weight * column.weight * plane[row.pixel * strides[2] + column.pixel * strides[3]];
          }
          *out++ = static_cast<T>(mean);
        }
      }
    }
  }
}

void align_regions(const Args& args, std::span<const TensorRef> results) {
  if (results[0]->numel() == 0) return;
  const DType dtype = promote(results[0]->dtype(), DType::F32);
  const bool is_wide = dtype == results[0]->dtype();
  const TensorRef images = is_wide ? TensorRef(&args[0].tensor()) : contiguous_copy(args[0].tensor(), dtype);
  const TensorRef means = is_wide ? results[0] : Tensor::empty(dtype, results[0]->sizes());
  const auto align = dtype == DType::F64 ? align_regions_as<double> : align_regions_as<float>;
  align(args, *images, *contiguous_copy(args[1].tensor(), dtype), *means);
  if (!is_wide) copy_elements(*results[0], *means);
}

SymbolicLayouts maxima_layouts(const Args& args) {
  const SymbolicLayout maxima = pooled_layout(args)[0];
  return {maxima, {DType::I32, maxima.sizes, maxima.strides}};
}

/// The pixels in a bin along one dimension, of a region from pixel `low` to pixel `high`.
template <class T>
std::pair<int64_t, int64_t> bin_of(T low, T high, int64_t bin, int64_t bins, int64_t size) {
  const T length = std::max<T>(high - low + 1, 1) / bins;
  const auto inside = [&](T pixel) {
    return pixel > 0 ? static_cast<int64_t>(std::min<double>(pixel, static_cast<double>(size))) : 0;
  };
  return {inside(low + std::floor(bin * length)), inside(low + std::ceil((bin + 1) * length))};
}

/// An empty bin gives 0, at the place -1.
template <class T>
void pool_regions_as(T scale, const Tensor& images, const Tensor& regions, const Tensor& maxima,
                     int32_t* places) {
  const Shape& strides = images.strides();
  const int64_t bins = maxima.size(2) * maxima.size(3);
  WorkMeter meter;
  for (int64_t index = 0; index < maxima.numel(); ++index) {
    const T* region = regions.data<T>() + 5 * (index / bins / images.size(1));
    const T* plane =
        images.data<T>() + image_of(region, images) * strides[0] + index / bins % images.size(1) * strides[1];
    const auto edge = [&](int side) { return std::round(region[side] * scale); };
    const auto [top, bottom] =
        bin_of(edge(2), edge(4), index % bins / maxima.size(3), maxima.size(2), images.size(2));
    const auto [left, right] =
        bin_of(edge(1), edge(3), index % maxima.size(3), maxima.size(3), images.size(3));
    T best = top < bottom && left < right ? -std::numeric_limits<float>::max() : 0;
    places[index] = -1;
    for (int64_t row = top; row < bottom; ++row) {
      meter.add(std::max<int64_t>(right - left, 1));
      for (int64_t column = left; column < right; ++column) {
        if (const T pixel = plane[row * strides[2] + column * strides[3]]; pixel > best) {
          best = pixel;
          places[index] = static_cast<int32_t>(row * images.size(3) + column);
        }
      }
    }
    maxima.edit<T>()[index] = best;
  }
}

void pool_regions(const Args& args, std::span<const TensorRef> results) {
  if (results[0]->numel() == 0) return;
  const DType dtype = promote(results[0]->dtype(), DType::F32);
  const bool is_wide = dtype == results[0]->dtype();
  const TensorRef images = is_wide ? TensorRef(&args[0].tensor()) : contiguous_copy(args[0].tensor(), dtype);
  const TensorRef maxima = is_wide ? results[0] : Tensor::empty(dtype, results[0]->sizes());
  const TensorRef regions = contiguous_copy(args[1].tensor(), dtype);
  auto* const places = results[1]->edit<int32_t>();
  if (dtype == DType::F64) {
    pool_regions_as(args[2].real(), *images, *regions, *maxima, places);
  } else {
    pool_regions_as(static_cast<float>(args[2].real()), *images, *regions, *maxima, places);
  }
  if (!is_wide) copy_elements(*results[0], *maxima);
}

}  // namespace

void declare_detection(Declarations& declarations) {
  declarations.add("torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
                   Role::ReadsData, suppress_overlaps);
  declarations.compute(
      "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, int pooled_height, int "
      "pooled_width, "
      "int sampling_ratio, bool aligned) -> Tensor",
      {.symbolic = pooled_layout}, align_regions);
  declarations.compute(
      "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, int pooled_height, int "
      "pooled_width) -> (Tensor, Tensor)",
      {.symbolic = maxima_layouts}, pool_regions);
}

}  // namespace rushlight::core
