#include "runtime/value/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace rushlight::core {
namespace {

/// Rows of words, which need not be aligned.
template <class Word>
struct WordGrid {
  std::byte* first;
  int64_t down, across;

  std::byte* at(int64_t row, int64_t column) const {
    return first + (row * down + column * across) * static_cast<int64_t>(sizeof(Word));
  }
};

void transpose_four_by_four(const WordGrid<uint32_t>& to, const WordGrid<uint32_t>& from, int64_t row,
                            int64_t column) {
  using Four [[gnu::vector_size(16)]] = uint32_t;
  const auto load = [&](int64_t index) {
    Four words;
    std::memcpy(&words, from.at(row, column + index), sizeof words);
    return words;
  };
  const auto store = [&](int64_t index, Four words) {
    std::memcpy(to.at(row + index, column), &words, sizeof words);
  };
  const Four a = load(0), b = load(1), c = load(2), d = load(3);
  const Four ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Four ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Four cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Four cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store(0, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
}

template <class Word>
void copy_grid(const WordGrid<Word> to, const WordGrid<Word> from, int64_t rows, int64_t columns) {
  if (to.across == 1 && from.across == 1) {
    for (int64_t row = 0; row < rows; ++row)
      std::memcpy(to.at(row, 0), from.at(row, 0), columns * sizeof(Word));
    return;
  }
  if (to.across != 1 && to.down == 1)
    return copy_grid<Word>({to.first, to.across, 1}, {from.first, from.across, from.down}, columns, rows);
  // A few rows at a time use up each line that they touch, before columns far apart can evict it.
  constexpr int64_t rows_at_once = 16;
  for (int64_t top = 0; top < rows; top += rows_at_once) {
    const int64_t end = std::min(top + rows_at_once, rows);
    int64_t column = 0;
    if constexpr (sizeof(Word) == 4) {
      for (; to.across == 1 && from.down == 1 && (end - top) % 4 == 0 && column + 4 <= columns; column += 4) {
        for (int64_t row = top; row < end; row += 4) transpose_four_by_four(to, from, row, column);
      }
    }
    for (; column < columns; ++column) {
      for (int64_t row = top; row < end; ++row)
        std::memcpy(to.at(row, column), from.at(row, column), sizeof(Word));
    }
  }
}

/// Calls `visit` with the positions in the source and in the packed form, for each index of `dims`.
template <class Visit>
void for_each_index(std::span<const Packing::Dim> dims, int64_t source, int64_t packed, const Visit& visit) {
  if (dims.empty()) return visit(source, packed);
  for (int64_t index = 0; index < dims[0].extent; ++index)
    for_each_index(dims.subspan(1), source + index * dims[0].stride, packed + index * dims[0].packed_stride,
                   visit);
}

template <class Word>
void move_words(const Packing& packing, std::byte* source, std::byte* packed, bool packs) {
  // The longest dimension of a panel goes innermost.
  auto terms = packing.terms;
  if (terms.empty()) terms.push_back({1, 0, 0});
  if (const int64_t group = packing.group; group > 1) {
    const Packing::Dim last = terms.back();
    terms.back() = {last.extent / group, last.stride * group, last.packed_stride * group};
    terms.push_back({group, last.stride, 1});
  }
  const auto longest = std::ranges::max_element(terms, {}, &Packing::Dim::extent);
  const Packing::Dim rows = *longest;
  terms.erase(longest);
  const auto move_panel = [&](int64_t first, int64_t packed_first, int64_t columns) {
    for_each_index({terms.data(), terms.size()}, first, packed_first, [&](int64_t at, int64_t packed_at) {
      constexpr auto bytes = static_cast<int64_t>(sizeof(Word));
      const WordGrid<Word> spread{source + at * bytes, rows.stride, packing.column_stride};
      const WordGrid<Word> dense{packed + packed_at * bytes, rows.packed_stride, packing.group};
      copy_grid(packs ? dense : spread, packs ? spread : dense, rows.extent, columns);
    });
  };
  const auto move_panels = [&](int64_t first, int64_t packed_first) {
    for (int64_t column = 0; column < packing.columns; column += packing.width) {
      move_panel(first + column * packing.column_stride,
                 packed_first + column / packing.width * packing.panel_stride,
                 std::min(packing.width, packing.columns - column));
    }
  };
  for_each_index({packing.outer.data(), packing.outer.size()}, packing.offset, 0, move_panels);
}

void move_elements(const Packing& packing, const std::byte* source, const std::byte* packed, bool packs) {
  constexpr std::array by_size{move_words<uint8_t>, move_words<uint16_t>, move_words<uint32_t>,
                               move_words<uint64_t>};
  by_size.at(std::countr_zero<uint64_t>(element_size(packing.dtype)))(packing, const_cast<std::byte*>(source),
                                                                      const_cast<std::byte*>(packed), packs);
}

}  // namespace

std::optional<Reach> Packing::covered() const {
  auto dims = outer;
  dims.insert(dims.end(), terms.begin(), terms.end());
  dims.push_back({columns, column_stride, 1});
  std::ranges::sort(dims, {}, &Dim::stride);
  int64_t count = 1;
  for (const Dim& dim : dims) {
    if (dim.extent != 1 && dim.stride != count) return std::nullopt;
    count *= dim.extent;
  }
  return Reach{offset, offset + count};
}

void Packing::pack(const std::byte* source, std::byte* packed) const {
  move_elements(*this, source, packed, true);
}

void Packing::unpack(std::byte* source, const std::byte* packed) const {
  move_elements(*this, source, packed, false);
}

}  // namespace rushlight::core
