// rl::reduce_bags adds up the rows of a table that each bag names, or finds their maxima, without gathering
// them.

#include <algorithm>
#include <cstring>

#include "operators/families.h"
#include "runtime/kernel/native_kernel.h"
#include "runtime/kernel/wide_target.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

template <class N>
BasicLayouts<N> bags_layout(const Args& args) {
  const Tensor& table = args[0].tensor();
  const Tensor& scales = args[3].tensor();
  if (table.rank() != 2 || (table.dtype() != DType::F32 && table.dtype() != DType::F64))
    fail("the table must be a matrix of float32 or float64, but is {}", to_string(table.symbolic_layout()));
  if (args[1].tensor().rank() != 1 || args[2].tensor().rank() != 1 ||
      !expect(args[2].tensor().size_as<N>(0) > 0))
    fail("the indices and the bounds of the bags must be vectors");
  if (scales.dtype() != table.dtype() || scales.rank() > 1 ||
      (scales.rank() == 1 && !expect(scales.size_as<N>(0) == args[1].tensor().size_as<N>(0))))
    fail("each index needs a weight of the table's dtype, but those are {}",
         to_string(scales.symbolic_layout()));
  return {
      BasicLayout<N>::contiguous(table.dtype(), {args[2].tensor().size_as<N>(0) - 1, table.size_as<N>(1)})};
}

enum class BagMode : uint8_t { Sum, ScaledSum, Maximum };

template <class T, int64_t lanes>
struct BagVector {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};

template <class T, BagMode mode>
struct Bag {
  const T* table;
  int64_t width;
  std::span<const int64_t> indices;
  const T* scales;
  int64_t padding;

  /// So few columns that their totals stay in registers. As in PyTorch, NaN is a maximum only in the first
  /// row.
  template <int64_t columns>
  void reduce_columns(int64_t first, T* result) const {
    constexpr int64_t lanes = std::min<int64_t>(columns, 32 / sizeof(T));
    using Vector = typename BagVector<T, lanes>::Type;
    Vector totals[columns / lanes] = {};
    bool is_first = true;
    for (size_t at = 0; at < indices.size(); ++at) {
      if (indices[at] == padding) continue;
      const T* row = table + indices[at] * width + first;
#pragma GCC unroll 8
      for (int64_t k = 0; k < columns / lanes; ++k) {
        Vector part;
        std::memcpy(&part, row + k * lanes, sizeof part);
        if constexpr (mode == BagMode::Maximum) {
          totals[k] = is_first ? part : totals[k] < part ? part : totals[k];
        } else {
          totals[k] += mode == BagMode::ScaledSum ? part * scales[at] : part;
        }
      }
      is_first = false;
    }
#pragma GCC unroll 8
    for (int64_t k = 0; k < columns / lanes; ++k)
      std::memcpy(result + first + k * lanes, &totals[k], sizeof(Vector));
  }

  void reduce(T* result) const {
    constexpr int64_t many = 256 / sizeof(T);
    int64_t first = 0;
    for (; first + many <= width; first += many) reduce_columns<many>(first, result);
    for (; first + 16 <= width; first += 16) reduce_columns<16>(first, result);
    for (; first + 4 <= width; first += 4) reduce_columns<4>(first, result);
    for (; first < width; ++first) reduce_columns<1>(first, result);
  }
};

/// The parameters are the table's sizes, the numbers of indices and bags, and the index that is padding.
template <class T, BagMode mode>
void reduce_bags(void* const* buffers, const int64_t* parameters) {
  const int64_t rows = parameters[0];
  const int64_t width = parameters[1];
  const auto* indices = static_cast<const int64_t*>(buffers[1]);
  const auto* bounds = static_cast<const int64_t*>(buffers[2]);
  WorkMeter meter;
  for (int64_t number = 0; number < parameters[3]; ++number) {
    const int64_t start = bounds[number];
    const int64_t end = bounds[number + 1];
    if (start < 0 || end < start || end > parameters[2])
      fail("the offsets {} and {} do not bound a bag among {} indices", start, end, parameters[2]);
    const Bag<T, mode> bag{static_cast<const T*>(buffers[0]),
                           width,
                           {indices + start, indices + end},
                           static_cast<const T*>(buffers[3]) + (mode == BagMode::ScaledSum ? start : 0),
                           parameters[4]};
    for (const int64_t index : bag.indices) {
      if (index < 0 || index >= rows)
        fail("IndexError: index {} is out of range for a table of {} rows", index, rows);
    }
    meter.add((end - start + 1) * (width + 1));
    run_wide([&] { bag.reduce(static_cast<T*>(buffers[4]) + number * width); });
  }
}

template <class T>
NativeKernel::Entry bags_entry(const Args& args) {
  if (args[5].boolean()) return reduce_bags<T, BagMode::Maximum>;
  return args[3].tensor().rank() == 0 ? reduce_bags<T, BagMode::Sum> : reduce_bags<T, BagMode::ScaledSum>;
}

NativeKernel bags_kernel(const Args& args, const SymbolicLayouts& results) {
  const DType dtype = results[0].dtype;
  const SymbolicLayout table = row_major(args[0].tensor(), dtype);
  const SymbolicLayout indices = row_major(args[1].tensor(), DType::I64);
  return {dtype == DType::F32 ? bags_entry<float>(args) : bags_entry<double>(args),
          {table, indices, row_major(args[2].tensor(), DType::I64), row_major(args[3].tensor(), dtype)},
          results,
          {table.sizes[0], table.sizes[1], indices.numel(), results[0].sizes[0], args[4].size()}};
}

}  // namespace

void declare_bags(Declarations& declarations) {
  // Scales without dimensions are ignored, and so is a padding of -1.
  declarations.native(
      "rl::reduce_bags(Tensor table, Tensor indices, Tensor bounds, Tensor scales, int padding, bool "
      "largest) -> Tensor",
      {RUSHLIGHT_FOR_ANY_SIZES(bags_layout)}, bags_kernel);
}

}  // namespace rushlight::core
