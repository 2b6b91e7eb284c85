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

/// The layout of the result, which holds the positions of the elements from rank `first` up to `count`.
template <class N>
BasicLayouts<N> order_layout(const Args& args) {
  const auto& self = args[0].tensor().layout_as<N>();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  const N count = args[3].number<N>();
  Numbers<N> sizes = self.sizes;
  const N first = args[4].number<N>();
  if (!expect(first >= 0) || !expect(count >= first) || !expect(count <= (sizes.empty() ? N{1} : sizes[dim])))
    fail("IndexError: k is out of range for dimension {} of {}", dim, to_string(self));
  if (!sizes.empty()) sizes[dim] = count - first;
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

/// The lowest key, and the bits that the others' distances from it take.
std::pair<uint64_t, int> range_of_keys(const SortItem* items, int64_t count, WorkMeter& meter) {
  uint64_t lowest = items[0].key;
  uint64_t highest = lowest;
  for_each_metered(count, meter, [&](int64_t index) {
    lowest = std::min(lowest, items[index].key);
    highest = std::max(highest, items[index].key);
  });
  return {lowest, 64 - std::countl_zero(highest - lowest)};
}

/// Copies the items that pass to the start of `kept`, which may be `items`, without a branch. Gives their
/// number.
template <class Test>
int64_t keep_where(const SortItem* items, SortItem* kept, int64_t count, WorkMeter& meter, Test passes) {
  SortItem* next = kept;
  for_each_metered(count, meter, [&](int64_t index) {
    const SortItem item = items[index];
    *next = item;
    next += passes(item) ? 1 : 0;
  });
  return next - kept;
}

KeyPrefix prefix_for(const SortItem* items, int64_t count, WorkMeter& meter) {
  const auto [lowest, bits] = range_of_keys(items, count, meter);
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

/// The item that a stable sort would put at `rank`. Each round keeps only those whose leading digit is that
/// item's.
SortItem item_of_rank(const SortItem* items, SortItem* spare, int64_t count, int64_t rank, WorkMeter& meter) {
  constexpr int64_t most_for_insertion = 16;
  for (; count > most_for_insertion; items = spare) {
    const auto [lowest, bits] = range_of_keys(items, count, meter);
    if (bits == 0) return items[rank];
    const auto digit = [low = lowest, shift = std::max(bits - 8, 0)](const SortItem& item) {
      return (item.key - low) >> shift;
    };
    std::array<int64_t, 256> counts{};
    for_each_metered(count, meter, [&](int64_t index) { ++counts[digit(items[index])]; });
    uint64_t chosen = 0;
    for (; rank >= counts[chosen]; ++chosen) rank -= counts[chosen];
    count =
        keep_where(items, spare, count, meter, [&](const SortItem& item) { return digit(item) == chosen; });
  }
  if (items != spare) std::copy_n(items, count, spare);
  sort_by_insertion(spare, count);
  return spare[rank];
}

/// Puts the items from rank `first` up to `wanted` where a sort would put them.
void sort_ranks(SortItem* items, SortItem* spare, int64_t count, int64_t first, int64_t wanted,
                WorkMeter& meter) {
  if (first + 1 == wanted) {
    items[first] = item_of_rank(items, spare, count, first, meter);
    return;
  }
  if (2 * wanted <= count) {
    const SortItem last = item_of_rank(items, spare, count, wanted - 1, meter);
    count = keep_where(items, items, count, meter, [last](const SortItem& item) {
      return item.key == last.key ? item.position <= last.position : item.key < last.key;
    });
  }
  sort_items(items, spare, count, meter);
}

/// One line of the operand.
template <class T>
struct SortedLine {
  const T* first;
  int64_t length;
  int64_t stride;
  bool is_descending;

  T operator[](int64_t index) const { return first[index * stride]; }
  SortItem item(int64_t index) const {
    return {sort_key((*this)[index]) ^ (is_descending ? ~uint64_t{0} : 0), index};
  }

  /// Passes over whole groups in which no element can come before `bound`. Gives where the next group starts.
  int64_t skip(int64_t index, T bound) const {
    for (; stride == 1 && index + group <= length; index += group) {
      int behind = 0;
      if (is_descending) {
        for (int64_t k = 0; k < group; ++k) behind += first[index + k] <= bound ? 1 : 0;
      } else {
        for (int64_t k = 0; k < group; ++k) behind += first[index + k] >= bound ? 1 : 0;
      }
      if (behind < group) break;
    }
    return index;
  }

  static constexpr int64_t group = 16;
};

/// Finds the first `wanted` items, in order. A heap holds the best so far, which few others displace.
template <class T>
void sort_first(const SortedLine<T>& line, SortItem* items, int64_t wanted, WorkMeter& meter) {
  SortItem* const end = items + wanted;
  for_each_metered(wanted, meter, [&](int64_t index) {
    items[index] = line.item(index);
    std::push_heap(items, items + index + 1);
  });
  for (int64_t index = wanted; index < line.length;) {
    const int64_t start = line.skip(index, line[items[0].position]);
    const int64_t stop = std::min(start + line.group, line.length);
    meter.add(stop - index);
    for (index = start; index < stop; ++index) {
      const SortItem item = line.item(index);
      if (item.key >= items[0].key) continue;
      std::pop_heap(items, end);
      end[-1] = item;
      std::push_heap(items, end);
    }
  }
  for_each_metered(wanted, meter, [&](int64_t index) { std::pop_heap(items, end - index); });
}

/// After the parameters of `LineGrid` come the count, whether the order is descending, and the first rank.
template <class T>
void order_lines(const void* operand, void* result, void* scratch, const int64_t* parameters) {
  constexpr int64_t least_ratio_for_heap = 64;
  const LineGrid lines(parameters);
  const int64_t wanted = parameters[3];
  const int64_t first = parameters[5];
  auto* const items = static_cast<SortItem*>(scratch);
  WorkMeter meter;
  for (int64_t block = 0; block < lines.outer && wanted > first; ++block) {
    for (int64_t line = 0; line < lines.inner; ++line) {
      const T* from = static_cast<const T*>(operand) + block * lines.length * lines.inner + line;
      int64_t* to = static_cast<int64_t*>(result) + block * (wanted - first) * lines.inner + line;
      const SortedLine<T> sorted{from, lines.length, lines.inner, parameters[4] != 0};
      if (wanted <= std::max<int64_t>(lines.length / least_ratio_for_heap, 2)) {
        sort_first(sorted, items, wanted, meter);
      } else {
        for_each_metered(lines.length, meter, [&](int64_t index) { items[index] = sorted.item(index); });
        sort_ranks(items, items + lines.length, lines.length, first, wanted, meter);
      }
      for_each_metered(wanted - first, meter,
                       [&](int64_t index) { to[index * lines.inner] = items[first + index].position; });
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
  kernel.algorithm = NativeKernel::Algorithm::Sort;
  kernel.parameters.push_back(args[3].size());
  kernel.parameters.emplace_back(args[2].boolean());
  kernel.parameters.push_back(args[4].size());
  return kernel;
}

}  // namespace

void declare_ordering(Declarations& declarations) {
  declarations.native(
      "rl::sort_order(Tensor self, int dim, bool descending, int count, int first=0) -> Tensor",
      {RUSHLIGHT_FOR_ANY_SIZES(order_layout)}, order_kernel);
}

}  // namespace rushlight::core
