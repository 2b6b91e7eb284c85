// Sorting, and the statistics that pick elements by their rank.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "operators/families.h"
#include "operators/reductions/lines.h"

namespace rushlight::core {
namespace {

/// The layout of the result, which holds the positions of the first `count` elements in sorted order.
template <class N>
BasicLayouts<N> order_layout(const Args& args) {
  const auto& self = args[0].tensor().layout_as<N>();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  const N count = args[3].number<N>();
  Numbers<N> sizes = self.sizes;
  if (!expect(count >= 0) || !expect(count <= (sizes.empty() ? N{1} : sizes[dim])))
    fail("IndexError: k is out of range for dimension {} of {}", dim, to_string(self));
  if (!sizes.empty()) sizes[dim] = count;
  return {BasicLayout<N>::contiguous(DType::I64, std::move(sizes))};
}

/// An unsigned integer that orders as the element does. Both zeros get one key, and every NaN gets one above
/// that of infinity.
template <class T>
uint64_t sort_key(T element) {
  constexpr uint64_t zero = uint64_t{1} << 63;
  if constexpr (std::integral<T>) {
    return zero + static_cast<uint64_t>(static_cast<int64_t>(element));
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    constexpr int64_t infinity = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
    const auto bits = std::bit_cast<Bits>(element);
    const int64_t magnitude = bits & std::numeric_limits<Bits>::max();
    const int64_t sign = bits < 0 ? -1 : 1;
    return sort_key(magnitude > infinity ? infinity + 1 : sign * magnitude);
  }
}

struct SortItem {
  uint64_t key;
  int64_t position;

  friend auto operator<=>(const SortItem&, const SortItem&) = default;
};

void sort_by_insertion(SortItem* items, int64_t count) {
  for (int64_t next = 1; next < count; ++next) {
    const SortItem item = items[next];
    int64_t place = next;
    for (; place > 0 && item.key < items[place - 1].key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

/// The leading bytes of the keys, measured from the lowest key.
struct KeyPrefix {
  /// That many nearly always tell floats apart, in half the passes that whole keys would take.
  static constexpr int most_bytes = 4;

  uint64_t lowest;
  int bytes;
  int dropped_bits;

  uint64_t of(const SortItem& item) const { return (item.key - lowest) >> dropped_bits; }
};

KeyPrefix prefix_for(const SortItem* items, int64_t count, WorkMeter& meter) {
  uint64_t lowest = items[0].key;
  uint64_t highest = lowest;
  for_each_metered(count, meter, [&](int64_t index) {
    lowest = std::min(lowest, items[index].key);
    highest = std::max(highest, items[index].key);
  });
  const int bits = 64 - std::countl_zero(highest - lowest);
  const int bytes = std::min((bits + 7) / 8, KeyPrefix::most_bytes);
  return {.lowest = lowest, .bytes = bytes, .dropped_bits = std::max(bits - 8 * bytes, 0)};
}

/// A radix sort, from the prefix's lowest byte to its highest. It is kept out of `sort_items`, so that the
/// tables are not on the stack while that recurses.
[[gnu::noinline]] void sort_by_prefix(SortItem* items, SortItem* spare, int64_t count, KeyPrefix prefix,
                                      WorkMeter& meter) {
  std::array<std::array<int64_t, 256>, KeyPrefix::most_bytes> tables{};
  for_each_metered(count, meter, [&](int64_t index) {
    const uint64_t digits = prefix.of(items[index]);
#pragma GCC unroll 4
    for (int byte = 0; byte < KeyPrefix::most_bytes; ++byte) ++tables[byte][digits >> (8 * byte) & 255];
  });
  SortItem* from = items;
  SortItem* to = spare;
  for (int byte = 0; byte < prefix.bytes; ++byte) {
    auto& places = tables[byte];
    const int shift = prefix.dropped_bits + 8 * byte;
    const auto digit = [=](const SortItem& item) { return (item.key - prefix.lowest) >> shift & 255; };
    if (places[digit(from[0])] == count) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), int64_t{0});
    for_each_metered(count, meter, [&](int64_t index) { to[places[digit(from[index])]++] = from[index]; });
    std::swap(from, to);
  }
  if (from != items) std::copy_n(from, count, items);
}

/// Stable. `spare` has room for as many items. It recurses at most once, since a key is two prefixes long.
void sort_items(SortItem* items, SortItem* spare, int64_t count, WorkMeter& meter) {
  constexpr int64_t most_for_insertion = 64;
  if (count <= most_for_insertion) return sort_by_insertion(items, count);
  const KeyPrefix prefix = prefix_for(items, count, meter);
  sort_by_prefix(items, spare, count, prefix, meter);
  if (prefix.dropped_bits == 0) return;
  int64_t start = 0;
  for_each_metered(count, meter, [&](int64_t last) {
    if (last + 1 < count && prefix.of(items[last + 1]) == prefix.of(items[last])) return;
    if (last > start) sort_items(items + start, spare, last + 1 - start, meter);
    start = last + 1;
  });
}

/// Puts the `wanted` lowest items first, in order. A heap holds the best so far, which few others displace.
void sort_lowest(SortItem* items, int64_t count, int64_t wanted, WorkMeter& meter) {
  SortItem* const end = items + wanted;
  for_each_metered(wanted, meter, [&](int64_t index) { std::push_heap(items, items + index + 1); });
  for_each_metered(count - wanted, meter, [&](int64_t index) {
    if (end[index].key >= items[0].key) return;
    std::pop_heap(items, end);
    end[-1] = end[index];
    std::push_heap(items, end);
  });
  for_each_metered(wanted, meter, [&](int64_t index) { std::pop_heap(items, end - index); });
}

/// After the parameters of `LineGrid` come the count and whether the order is descending.
template <class T>
void order_lines(const void* operand, void* result, void* scratch, const int64_t* parameters) {
  constexpr int64_t least_ratio_for_heap = 32;
  const LineGrid lines(parameters);
  const int64_t wanted = parameters[3];
  const uint64_t inversion = parameters[4] != 0 ? ~uint64_t{0} : 0;
  auto* const items = static_cast<SortItem*>(scratch);
  WorkMeter meter;
  for (int64_t block = 0; block < lines.outer && wanted > 0; ++block) {
    for (int64_t line = 0; line < lines.inner; ++line) {
      const T* from = static_cast<const T*>(operand) + block * lines.length * lines.inner + line;
      int64_t* to = static_cast<int64_t*>(result) + block * wanted * lines.inner + line;
      for_each_metered(lines.length, meter, [&](int64_t index) {
        items[index] = {sort_key(from[index * lines.inner]) ^ inversion, index};
      });
      if (wanted <= std::max<int64_t>(lines.length / least_ratio_for_heap, 1)) {
        sort_lowest(items, lines.length, wanted, meter);
      } else {
        sort_items(items, items + lines.length, lines.length, meter);
      }
      for_each_metered(wanted, meter,
                       [&](int64_t index) { to[index * lines.inner] = items[index].position; });
    }
  }
}

/// Narrow dtypes are sorted as float32 or int32, which hold them exactly.
std::pair<NativeKernel::Entry, DType> ordering_for(DType dtype) {
  if (dtype == DType::F64) return {unary_entry<order_lines<double>>, DType::F64};
  if (dtype == DType::I64) return {unary_entry<order_lines<int64_t>>, DType::I64};
  if (is_floating(dtype)) return {unary_entry<order_lines<float>>, DType::F32};
  return {unary_entry<order_lines<int32_t>>, DType::I32};
}

NativeKernel order_kernel(const Args& args, const SymbolicLayouts& results) {
  const Tensor& keys = args[0].tensor();
  const auto [entry, dtype] = ordering_for(keys.dtype());
  NativeKernel kernel{entry, {row_major(keys, dtype)}, results, line_parameters(keys, args[1].integer())};
  kernel.scratch_bytes = kernel.parameters[1] * (2 * sizeof(SortItem));
  kernel.can_fail = false;
  kernel.parameters.push_back(args[3].size());
  kernel.parameters.emplace_back(args[2].boolean());
  return kernel;
}

}  // namespace

void declare_ordering(Declarations& declarations) {
  declarations.native("rl::sort_order(Tensor self, int dim, bool descending, int count) -> Tensor",
                      {RUSHLIGHT_FOR_ANY_SIZES(order_layout)}, order_kernel);
}

}  // namespace rushlight::core
