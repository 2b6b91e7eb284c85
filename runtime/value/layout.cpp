#include "runtime/value/layout.h"

#include <algorithm>
#include <numeric>

#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

constexpr int64_t most_elements = int64_t{1} << 59;  // Leaves room to count the bytes.

Shape row_major_order(size_t rank) {
  Shape order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

Shape channels_last_order(size_t rank) {
  Shape order = row_major_order(rank);
  std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  return order;
}

bool is_dense_in(const Layout& layout, const Shape& order) {
  int64_t expected = 1;
  for (const int64_t dim : order) {
    if (layout.sizes[dim] != 1 && layout.strides[dim] != expected) return false;
    expected *= layout.sizes[dim];
  }
  return true;
}

Shape order_by_stride(const Layout& layout) {
  Shape order = row_major_order(layout.sizes.size());
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return std::abs(layout.strides[a]) < std::abs(layout.strides[b]); });
  return order;
}

/// Positive if dimension `a` should be outside `b` in memory, negative if inside, and zero if no operand's
/// strides order them. The first operand that orders them decides. Broadcast dimensions are ignored.
int compare_dims(int64_t a, int64_t b, const Shape& sizes, std::span<const Shape> strides) {
  for (const Shape& stride : strides) {
    if (stride[a] == 0 || stride[b] == 0) continue;
    if (std::abs(stride[a]) != std::abs(stride[b])) return std::abs(stride[a]) > std::abs(stride[b]) ? 1 : -1;
    if (sizes[a] > sizes[b]) return 1;
  }
  return 0;
}

}  // namespace

Layout Layout::dense(DType dtype, Shape sizes, const Shape& order) {
  Layout layout{dtype, std::move(sizes), Shape(order.size())};
  int64_t stride = 1;
  for (const int64_t dim : order) {
    if (layout.sizes[dim] < 0) fail("a tensor cannot have the negative size in {}", to_string(layout.sizes));
    layout.strides[dim] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(layout.sizes[dim], 1), &stride) ||
        stride > most_elements) {
      fail("a tensor of shape {} is too large", to_string(layout.sizes));
    }
  }
  return layout;
}

Layout Layout::contiguous(DType dtype, Shape sizes) {
  const Shape order = row_major_order(sizes.size());
  return dense(dtype, std::move(sizes), order);
}

Layout Layout::channels_last(DType dtype, Shape sizes) {
  if (sizes.size() != 4 && sizes.size() != 5) {
    fail("the channels-last format needs 4 or 5 dimensions, but the shape is {}", to_string(sizes));
  }
  const Shape order = channels_last_order(sizes.size());
  return dense(dtype, std::move(sizes), order);
}

int64_t Layout::numel() const {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

Reach Layout::reach() const {
  Reach reach{0, 1};
  int64_t count = 1;
  bool empty = false;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    int64_t span = 0;
    empty |= sizes[dim] == 0;
    if (sizes[dim] == 0) continue;
    const bool overflows = sizes[dim] < 0 || __builtin_mul_overflow(count, sizes[dim], &count) ||
                           __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &span) ||
                           count > most_elements || span > most_elements || span < -most_elements;
    if (!overflows) (span < 0 ? reach.low : reach.high) += span;
    if (overflows || reach.high - reach.low > most_elements) {
      fail("no tensor can have the shape {} with the strides {}", to_string(sizes), to_string(strides));
    }
  }
  return empty ? Reach{} : reach;
}

bool Layout::is_contiguous() const {
  int64_t expected = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != expected) return numel() == 0;
    expected *= sizes[dim];
  }
  return true;
}

bool Layout::is_channels_last() const {
  return (rank() == 4 || rank() == 5) && is_dense_in(*this, channels_last_order(sizes.size()));
}

bool Layout::is_dense() const { return is_contiguous() || is_dense_in(*this, order_by_stride(*this)); }

bool Layout::may_overlap_itself() const {
  if (is_contiguous()) return false;
  int64_t covered = 0;
  for (const int64_t dim : order_by_stride(*this)) {
    if (sizes[dim] > 1 && std::abs(strides[dim]) <= covered) return true;
    covered += (sizes[dim] - 1) * std::abs(strides[dim]);
  }
  return false;
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count)
    fail("dimension {} is out of range for a tensor with {} dimensions", dim, rank);
  return dim < 0 ? dim + count : dim;
}

Shape broadcast_sizes(const Shape& a, const Shape& b) {
  Shape sizes = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const size_t lead = sizes.size() - shorter.size();
  for (size_t dim = 0; dim < shorter.size(); ++dim) {
    int64_t& size = sizes[lead + dim];
    if (size != shorter[dim] && size != 1 && shorter[dim] != 1) {
      fail("the shapes {} and {} do not broadcast: they differ at dimension {}, and neither is 1 there",
           to_string(a), to_string(b), lead + dim);
    }
    if (size == 1) size = shorter[dim];
  }
  return sizes;
}

Shape broadcast_strides(const Layout& layout, const Shape& sizes) {
  Shape strides(sizes.size());
  const size_t lead = sizes.size() - layout.sizes.size();
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    if (layout.sizes[dim] == sizes[lead + dim]) strides[lead + dim] = layout.strides[dim];
  }
  return strides;
}

Layout layout_following(DType dtype, const Shape& sizes, std::span<const Layout* const> operands) {
  const auto all = [&](auto holds) { return std::all_of(operands.begin(), operands.end(), holds); };
  if (all([&](const Layout* operand) { return operand->sizes == sizes; })) {
    if (all([](const Layout* operand) { return operand->is_contiguous(); }))
      return Layout::contiguous(dtype, sizes);
    if (sizes.size() == 4 && all([](const Layout* operand) { return operand->is_channels_last(); })) {
      return Layout::channels_last(dtype, sizes);
    }
    const Layout& first = *operands.front();
    if (first.is_dense() && all([&](const Layout* operand) { return operand->strides == first.strides; })) {
      return {dtype, sizes, first.strides};
    }
  }
  SmallVector<Shape, 3> strides;
  for (const Layout* operand : operands) strides.push_back(broadcast_strides(*operand, sizes));
  // Not a strict order, so the result depends on this being an insertion sort.
  Shape order = row_major_order(sizes.size());
  for (size_t next = 1; next < order.size(); ++next) {
    size_t moving = next;
    for (size_t inner = next; inner-- > 0;) {
      const int verdict = compare_dims(order[inner], order[moving], sizes, {strides.data(), strides.size()});
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[inner], order[std::exchange(moving, inner)]);
    }
  }
  return Layout::dense(dtype, sizes, order);
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return "[" + text + "]";
}

std::string to_string(const Layout& layout) {
  return fmt::format("{}{}", name_of(layout.dtype), to_string(layout.sizes));
}

}  // namespace rushlight::core
