#include "runtime/value/layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

constexpr int64_t most_elements = int64_t{1} << 59;  // Leaves room to count the bytes.

template <class N>
constexpr bool is_symbolic = std::same_as<N, Size>;

/// Multiplies, and says whether the product stays within the limit on elements.
bool scale_within_limit(int64_t& number, int64_t factor) {
  return !__builtin_mul_overflow(number, factor, &number) && stays_within(number, most_elements);
}

bool scale_within_limit(Size& number, Size factor) {
  if (!number.is_constant() || !factor.is_constant()) return stays_within(number *= factor, most_elements);
  int64_t plain = number.exact();
  const bool fits = scale_within_limit(plain, factor.exact());
  number = plain;
  return fits;
}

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

/// `is_enough` is `proven` or `decide`.
template <class N, class Answer>
bool is_dense_by(const BasicLayout<N>& layout, const Shape& order, Answer is_enough) {
  N expected = 1;
  for (const int64_t dim : order) {
    const N size = layout.sizes[dim];
    if (!proven(size == 1) && !proven(layout.strides[dim] == expected) && !is_enough(size == 1) &&
        !is_enough(layout.strides[dim] == expected))
      return false;
    expected *= size;
  }
  return true;
}

constexpr auto by_proof = [](auto condition) { return proven(condition); };
constexpr auto by_decision = [](auto condition) { return decide(condition); };

template <class N>
bool is_dense_in(const BasicLayout<N>& layout, const Shape& order) {
  // One dimension that is out of place at all sizes spares the guards on the others.
  if constexpr (is_symbolic<N>) {
    if (!is_dense_by(layout, order, [](const Condition& condition) { return !proven(!condition); }))
      return false;
  }
  return is_dense_by(layout, order, by_decision);
}

/// Strides tie where a size is 1, and the dimension of that size goes first.
template <class N>
Shape order_by_stride(const BasicLayout<N>& layout) {
  Shape order = row_major_order(layout.sizes.size());
  std::ranges::sort(order, {}, [&](int64_t dim) {
    return std::tuple(abs_of(sample_of(layout.strides[dim])), sample_of(layout.sizes[dim]) != 1, -dim);
  });
  return order;
}

/// The same, with guards on that order.
template <class N>
Shape decided_order_by_stride(const BasicLayout<N>& layout) {
  Shape order = order_by_stride(layout);
  if constexpr (is_symbolic<N>) {
    Size before = 0;
    for (const int64_t dim : order) {
      if (layout.sizes[dim].is(1)) continue;
      const Size stride = abs_of(layout.strides[dim]);
      if (!expect(std::exchange(before, stride) <= stride))
        throw InexactSize("the order of some strides varies");
    }
  }
  return order;
}

/// Whether each stride steps over all that the earlier dimensions cover.
template <class N, class Answer>
bool steps_apart(const BasicLayout<N>& layout, const Shape& order, Answer is_enough) {
  N covered = 0;
  for (const int64_t dim : order) {
    const N size = layout.sizes[dim];
    if (proven(size == 1)) continue;
    const N stride = abs_of(layout.strides[dim]);
    if (!proven(stride > covered) && !is_enough(size <= 1) && !is_enough(stride > covered)) return false;
    covered += (size - 1) * stride;
  }
  return true;
}

/// Positive if `a` belongs outside `b`, negative if inside, zero if no operand says. The first
/// operand with an opinion decides, and a broadcast dimension has none.
template <class N>
int compare_dims(int64_t a, int64_t b, const Numbers<N>& sizes, std::span<const Numbers<N>> strides) {
  for (const Numbers<N>& stride : strides) {
    if (proven(stride[b] == 0) || decide(stride[a] == 0) || decide(stride[b] == 0)) continue;
    if (decide(abs_of(stride[a]) < abs_of(stride[b]))) return -1;
    if (decide(abs_of(stride[a]) > abs_of(stride[b])) || decide(sizes[a] > sizes[b])) return 1;
  }
  return 0;
}

/// Whether compare_dims is sure never to move a dimension of this operand outside an earlier one. It needs
/// no guard against a size of 1, where strides tie. `sizes` are the result's.
bool is_proven_descending(const SymbolicLayout& operand, const Sizes& sizes) {
  const auto has_opinion = [&](size_t dim) {
    const Size size = sizes[sizes.size() - operand.sizes.size() + dim];
    return !operand.strides[dim].is(0) && !(operand.sizes[dim].is(1) && proven(size != 1));
  };
  for (size_t inner = 1; inner < operand.sizes.size(); ++inner) {
    const Size stride = operand.strides[inner];
    for (size_t outer = 0; outer < inner && has_opinion(inner); ++outer) {
      const Size next = operand.strides[outer];
      if (has_opinion(outer) &&
          !(proven(stride > 0) && (proven(stride * operand.sizes[inner] <= next) || proven(stride < next))))
        return false;
    }
  }
  return !operand.is_empty();
}

bool may_be_channels_last(const SymbolicLayout& layout) {
  return is_dense_by(layout, channels_last_order(layout.sizes.size()),
                     [](const Condition& condition) { return !proven(!condition); });
}

template <class N>
Numbers<N> broadcast(const Numbers<N>& a, const Numbers<N>& b) {
  Numbers<N> sizes = a.size() >= b.size() ? a : b;
  const Numbers<N>& shorter = a.size() >= b.size() ? b : a;
  const size_t lead = sizes.size() - shorter.size();
  for (size_t dim = 0; dim < shorter.size(); ++dim) {
    N& size = sizes[lead + dim];
    const N other = shorter[dim];
    if (proven(other == 1)) continue;
    const bool may_be_equal =
        sample_of(size) == sample_of(other) || (sample_of(size) != 1 && sample_of(other) != 1);
    if (!proven(size == 1) && may_be_equal && expect(size == other)) continue;
    if (decide(size == 1)) {
      size = other;
    } else if (!decide(other == 1) && !expect(size == other)) {
      fail("the shapes {} and {} do not broadcast: they differ at dimension {}, and neither is 1 there",
           to_string(a), to_string(b), lead + dim);
    }
  }
  if constexpr (is_symbolic<N>) return simplified(std::move(sizes));
  return sizes;
}

template <class N>
Numbers<N> strides_within(const BasicLayout<N>& layout, const Numbers<N>& sizes) {
  Numbers<N> strides(sizes.size());
  const size_t lead = sizes.size() - layout.sizes.size();
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    // Broadcasting has decided which sizes are 1.
    if (!proven(layout.sizes[dim] == 1) || proven(sizes[lead + dim] == 1))
      strides[lead + dim] = layout.strides[dim];
  }
  return strides;
}

template <class N>
BasicLayout<N> following(DType dtype, const Numbers<N>& sizes,
                         std::span<const BasicLayout<N>* const> operands) {
  using Operand = const BasicLayout<N>*;
  const auto all = [&](auto holds) { return std::all_of(operands.begin(), operands.end(), holds); };
  if constexpr (is_symbolic<N>) {
    // Every way below would come to this. With four dimensions, only if none could be taken for
    // channels-last.
    const auto descends = [&](Operand operand) {
      return (operand->rank() != 4 || is_proven_contiguous(*operand) || !may_be_channels_last(*operand)) &&
             is_proven_descending(*operand, sizes);
    };
    if (!are_constant(sizes) && all(descends)) return BasicLayout<N>::contiguous(dtype, sizes);
  }
  if (all([&](Operand operand) { return decide_equal(operand->sizes, sizes); })) {
    if (all([](Operand operand) { return operand->is_contiguous(); }))
      return BasicLayout<N>::contiguous(dtype, sizes);
    if (sizes.size() == 4 && all([](Operand operand) { return operand->is_channels_last(); })) {
      return BasicLayout<N>::channels_last(dtype, sizes);
    }
    const BasicLayout<N>& first = *operands.front();
    if (first.is_dense() &&
        all([&](Operand operand) { return decide_equal(operand->strides, first.strides); })) {
      return {dtype, sizes, first.strides};
    }
  }
  SmallVector<Numbers<N>, 3> strides;
  for (const Operand operand : operands) {
    // Whether a size of 1 is broadcast matters here.
    for (size_t dim = 0; is_symbolic<N> && dim < operand->sizes.size(); ++dim) {
      if (proven(operand->sizes[dim] == 1)) decide(sizes[sizes.size() - operand->sizes.size() + dim] == 1);
    }
    strides.push_back(strides_within(*operand, sizes));
  }
  // Not a strict order, so the result depends on this being an insertion sort.
  Shape order = row_major_order(sizes.size());
  for (size_t next = 1; next < order.size(); ++next) {
    size_t moving = next;
    for (size_t inner = next; inner-- > 0;) {
      const int verdict =
          compare_dims<N>(order[inner], order[moving], sizes, {strides.data(), strides.size()});
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[inner], order[std::exchange(moving, inner)]);
    }
  }
  return BasicLayout<N>::dense(dtype, sizes, order);
}

}  // namespace

template <class N>
BasicLayout<N> BasicLayout<N>::dense(DType dtype, Numbers<N> sizes, const Shape& order) {
  BasicLayout layout{dtype, std::move(sizes), Numbers<N>(order.size())};
  N stride = 1;
  for (const int64_t dim : order) {
    const N size = layout.sizes[dim] = settled(layout.sizes[dim]);
    if (proven(size < 0)) fail("a tensor cannot have the negative size in {}", to_string(layout.sizes));
    layout.strides[dim] = stride;
    if (!proven(size == 0) && !scale_within_limit(stride, size))
      fail("a tensor of shape {} is too large", to_string(layout.sizes));
  }
  return layout;
}

template <class N>
BasicLayout<N> BasicLayout<N>::contiguous(DType dtype, Numbers<N> sizes) {
  const Shape order = row_major_order(sizes.size());
  return dense(dtype, std::move(sizes), order);
}

template <class N>
BasicLayout<N> BasicLayout<N>::channels_last(DType dtype, Numbers<N> sizes) {
  if (sizes.size() != 4 && sizes.size() != 5) {
    fail("the channels-last format needs 4 or 5 dimensions, but the shape is {}", to_string(sizes));
  }
  const Shape order = channels_last_order(sizes.size());
  return dense(dtype, std::move(sizes), order);
}

template <class N>
N BasicLayout<N>::numel() const {
  N count = 1;
  for (const N size : sizes) count *= size;
  return count;
}

template <class N>
bool BasicLayout<N>::is_empty() const {
  return std::ranges::any_of(sizes, [](N size) { return proven(size == 0); });
}

template <class N>
BasicReach<N> BasicLayout<N>::reach() const {
  BasicReach<N> reach{0, 1};
  N count = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (proven(sizes[dim] == 0)) continue;
    N span = proven(sizes[dim] < 0) ? 0 : sizes[dim] - 1;
    const bool fits = !proven(sizes[dim] < 0) && scale_within_limit(count, sizes[dim]) &&
                      scale_within_limit(span, strides[dim]);
    if (fits && !proven(span == 0)) (decide(strides[dim] >= 0) ? reach.high : reach.low) += span;
    if (!fits || !stays_within(reach.high - reach.low, most_elements)) {
      fail("no tensor can have the shape {} with the strides {}", to_string(sizes), to_string(strides));
    }
  }
  return is_empty() ? BasicReach<N>{} : reach;
}

template <class N>
bool BasicLayout<N>::is_contiguous() const {
  if constexpr (is_symbolic<N>) {
    return is_empty() || is_dense_in(*this, row_major_order(sizes.size()));
  } else {
    int64_t expected = 1;
    for (size_t dim = sizes.size(); dim-- > 0;) {
      if (sizes[dim] != 1 && strides[dim] != expected) return is_empty();
      expected *= sizes[dim];
    }
    return true;
  }
}

template <class N>
bool BasicLayout<N>::is_channels_last() const {
  return (rank() == 4 || rank() == 5) && is_dense_in(*this, channels_last_order(sizes.size()));
}

template <class N>
bool BasicLayout<N>::is_dense() const {
  if constexpr (is_symbolic<N>) {
    if (is_proven_dense(*this)) return true;
  }
  return is_contiguous() || is_dense_in(*this, decided_order_by_stride(*this));
}

template <class N>
bool BasicLayout<N>::may_overlap_itself() const {
  if constexpr (is_symbolic<N>) {
    if (is_proven_dense(*this) || steps_apart(*this, order_by_stride(*this), by_proof)) return false;
  }
  return !is_contiguous() && !steps_apart(*this, decided_order_by_stride(*this), by_decision);
}

template struct BasicLayout<int64_t>;
template struct BasicLayout<Size>;

SymbolicLayout symbolic(const Layout& layout) {
  return {layout.dtype, sizes_of(layout.sizes), sizes_of(layout.strides)};
}
Layout exact(const SymbolicLayout& layout) {
  return {layout.dtype, exact(layout.sizes), exact(layout.strides)};
}
Layout sample_of(const SymbolicLayout& layout) {
  return {layout.dtype, samples_of(layout.sizes), samples_of(layout.strides)};
}

SymbolicLayout simplified(SymbolicLayout layout) {
  return {layout.dtype, simplified(std::move(layout.sizes)), simplified(std::move(layout.strides))};
}

bool is_constant(const SymbolicLayout& layout) {
  return are_constant(layout.sizes) && are_constant(layout.strides);
}

bool same(const SymbolicLayout& a, const SymbolicLayout& b) {
  return a.dtype == b.dtype && same(a.sizes, b.sizes) && same(a.strides, b.strides);
}

bool is_proven_contiguous(const SymbolicLayout& layout) {
  return layout.is_empty() || is_dense_by(layout, row_major_order(layout.sizes.size()), by_proof);
}

bool is_proven_dense(const SymbolicLayout& layout) {
  return is_proven_contiguous(layout) || is_dense_by(layout, order_by_stride(layout), by_proof);
}

Size settled(Size size) {
  if (size.is_constant() || decide(size > 0)) return size.simplified();
  if (expect(size == 0)) return 0;
  return size.sample();  // It is negative, so the caller fails.
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count)
    fail("dimension {} is out of range for a tensor with {} dimensions", dim, rank);
  return dim < 0 ? dim + count : dim;
}

Shape broadcast_sizes(const Shape& a, const Shape& b) { return broadcast(a, b); }
Sizes broadcast_sizes(const Sizes& a, const Sizes& b) { return broadcast(a, b); }

Shape broadcast_strides(const Layout& layout, const Shape& sizes) { return strides_within(layout, sizes); }
Sizes broadcast_strides(const SymbolicLayout& layout, const Sizes& sizes) {
  return strides_within(layout, sizes);
}

Layout layout_following(DType dtype, const Shape& sizes, std::span<const Layout* const> operands) {
  return following<int64_t>(dtype, sizes, operands);
}

SymbolicLayout layout_following(DType dtype, const Sizes& sizes,
                                std::span<const SymbolicLayout* const> operands) {
  return following<Size>(dtype, sizes, operands);
}

std::string to_string(const Layout& layout) {
  return fmt::format("{}{}", name_of(layout.dtype), to_string(layout.sizes));
}
std::string to_string(const SymbolicLayout& layout) {
  return fmt::format("{}{}", name_of(layout.dtype), to_string(layout.sizes));
}

}  // namespace rushlight::core
