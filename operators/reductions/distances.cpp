// rl::reduce_gaps reduces the gaps |a - b| over the last dimension. The operands broadcast, and the gaps are
// never stored, so that the distances between all pairs of rows take no more memory than the result.

#include <algorithm>
#include <array>
#include <cmath>

#include "operators/elementwise/copy.h"
#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "runtime/kernel/math.h"
#include "runtime/kernel/native_kernel.h"
#include "runtime/kernel/portable_map.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

/// Each gives a sum, apart from the last two. `Count` is of the gaps that are not 0, and `LargestNumber`
/// passes over NaN.
enum class Measure : uint8_t { Count, Sum, Squares, Powers, Largest, LargestNumber };

constexpr bool takes_largest(Measure measure) { return measure >= Measure::Largest; }

Measure measure_in(const Args& args) {
  constexpr std::array<std::string_view, 6> names{"count",  "sum",     "squares",
                                                  "powers", "largest", "largest number"};
  const auto* found = std::ranges::find(names, args[2].string());
  if (found == names.end()) fail("there is no measure of gaps called '{}'", args[2].string());
  return static_cast<Measure>(found - names.begin());
}

template <class N>
BasicLayouts<N> gaps_layout(const Args& args) {
  const auto& a = args[0].tensor().layout_as<N>();
  const auto& b = args[1].tensor().layout_as<N>();
  if (a.dtype != b.dtype || (a.dtype != DType::F32 && a.dtype != DType::F64))
    fail("distances need rows of one floating-point dtype, but got {} and {}", name_of(a.dtype),
         name_of(b.dtype));
  if (a.rank() == 0 || a.rank() != b.rank() || !expect(a.sizes.back() == b.sizes.back()) ||
      !expect(a.sizes.back() > 0))
    fail("{} and {} must have one rank, and rows of one length above 0", to_string(a), to_string(b));
  Numbers<N> sizes = broadcast_sizes(a.sizes, b.sizes);
  sizes.pop_back();
  return {BasicLayout<N>::contiguous(a.dtype, sizes)};
}

template <Measure measure, class T>
T with_gap(T total, T gap, T order) {
  switch (measure) {
    case Measure::Count: return total + std::min(std::ceil(gap), T{1});
    case Measure::Sum: return total + gap;
    case Measure::Squares: return total + gap * gap;
    case Measure::Powers: return total + std::pow(gap, order);
    case Measure::Largest: return gap > total || std::isnan(gap) ? gap : total;
    default: return gap > total ? gap : total;
  }
}

/// The C++ compiler makes vectors of the lanes. They are emptied after each run, so that long sums do not
/// drift.
template <Measure measure, class T>
T measure_rows(const T* a, const T* b, int64_t length, T order) {
  constexpr int64_t width = 8;
  constexpr int64_t run = 64 * width;
  constexpr Measure joining = takes_largest(measure) ? Measure::Largest : Measure::Sum;
  double total = 0;
  for (int64_t at = 0; at < length;) {
    const int64_t end = std::min(length, at + run);
    std::array<T, width> lanes{};
    for (; at + width <= end; at += width) {
      for (int64_t lane = 0; lane < width; ++lane)
        lanes[lane] = with_gap<measure>(lanes[lane], std::abs(a[at + lane] - b[at + lane]), order);
    }
    T rest = 0;
    for (; at < end; ++at) rest = with_gap<measure>(rest, std::abs(a[at] - b[at]), order);
    for (const T lane : lanes) rest = with_gap<joining>(rest, lane, order);
    total = with_gap<joining, double>(total, rest, order);
  }
  return static_cast<T>(total);
}

template <class T>
void fill_gaps_as(const Args& args, const Tensor& result) {
  constexpr std::array functions{measure_rows<Measure::Count, T>,   measure_rows<Measure::Sum, T>,
                                 measure_rows<Measure::Squares, T>, measure_rows<Measure::Powers, T>,
                                 measure_rows<Measure::Largest, T>, measure_rows<Measure::LargestNumber, T>};
  const auto function = functions[static_cast<size_t>(measure_in(args))];
  const auto order = static_cast<T>(args[3].real());
  const std::array dtypes{result.dtype(), result.dtype()};
  const auto with_dense_rows = [](Tensor& rows) {
    return rows.strides().back() == 1 ? TensorRef(&rows) : contiguous_copy(rows, rows.dtype());
  };
  const TensorRef a = with_dense_rows(args[0].tensor());
  const TensorRef b = with_dense_rows(args[1].tensor());
  const Shape sizes = broadcast_sizes(a->sizes(), b->sizes());
  const std::array rows{Strided{const_cast<std::byte*>(a->data()), broadcast_strides(a->layout(), sizes)},
                        Strided{const_cast<std::byte*>(b->data()), broadcast_strides(b->layout(), sizes)}};
  T* next = result.edit<T>();
  WorkMeter meter;
  for_each_position(sizes, sizes.size() - 1, rows, dtypes, [&](std::byte* const* firsts) {
    meter.add(sizes.back());
    *next++ = function(reinterpret_cast<const T*>(firsts[0]), reinterpret_cast<const T*>(firsts[1]),
                       sizes.back(), order);
  });
}

void fill_gaps(const Args& args, std::span<const TensorRef> results) {
  (results[0]->dtype() == DType::F32 ? fill_gaps_as<float> : fill_gaps_as<double>)(args, *results[0]);
}

Expr term_of_gap(Measure measure, Expr gap, Expr order) {
  switch (measure) {
    case Measure::Count: return minimum(apply(ScalarOp::Ceil, gap), gap.like(1));
    case Measure::Squares: return gap * gap;
    case Measure::Powers: return pow(gap, order);
    case Measure::LargestNumber: return select(is_nan(gap), gap.like(0), gap);
    default: return gap;
  }
}

bool lower_gaps(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  Sizes sizes = result.sizes;
  sizes.push_back(args[0].tensor().symbolic_size(-1));
  const Measure measure = measure_in(args);
  BodyBuilder inner;
  const Expr a = read_argument(inner, args, 0, sizes);
  const Expr b = read_argument(inner, args, 1, sizes);
  const Expr order =
      measure == Measure::Powers ? cast(read_argument(inner, args, 3, sizes), result.dtype) : Expr{};
  apply(ScalarOp::Accumulate, term_of_gap(measure, abs(a - b), order));
  BodyBuilder outer;
  kernel = finish_map(outer.emit(ScalarOp::Reduced, result.dtype), result, args.values.size());
  kernel.extents = sizes;
  kernel.reduction = takes_largest(measure) ? Reduction::Max : Reduction::Sum;
  kernel.inner = inner.finish();
  return true;
}

template <class N>
BasicLayouts<N> completed_layout(const Args& args) {
  const auto& known = args[0].tensor().layout_as<N>();
  const auto& a = args[1].tensor().layout_as<N>();
  const auto& b = args[2].tensor().layout_as<N>();
  if (known.rank() != 3 || a.rank() != 3 || b.rank() != 3 || !expect(a.sizes[0] == known.sizes[0]) ||
      !expect(b.sizes[0] == known.sizes[0]) || !expect(a.sizes[1] == known.sizes[1]) ||
      !expect(b.sizes[1] == known.sizes[2]) || !expect(a.sizes[2] == b.sizes[2]))
    fail("{} are not the distances between the rows of {} and {}", to_string(known), to_string(a),
         to_string(b));
  return {BasicLayout<N>::contiguous(DType::F32, known.sizes)};
}

/// The parameters are the sizes of the distances, and the length of a row.
void complete_distances(void* const* buffers, const int64_t* parameters) {
  const int64_t columns = parameters[2];
  const int64_t length = parameters[3];
  WorkMeter meter;
  for (int64_t row = 0; row < parameters[0] * parameters[1]; ++row) {
    const float* known = static_cast<const float*>(buffers[0]) + row * columns;
    const float* a = static_cast<const float*>(buffers[1]) + row * length;
    const float* b = static_cast<const float*>(buffers[2]) + row / parameters[1] * columns * length;
    float* result = static_cast<float*>(buffers[3]) + row * columns;
    std::copy_n(known, columns, result);
    for (int64_t column = 0; column < columns; ++column) {
      if (!(known[column] < 0)) continue;
      result[column] = std::sqrt(measure_rows<Measure::Squares>(a, b + column * length, length, 2.0F));
      meter.add(length);
    }
    meter.add(columns + 1);
  }
}

NativeKernel completing_kernel(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel{complete_distances, {}, results, results[0].sizes};
  for (size_t index = 0; index < 3; ++index)
    kernel.operands.push_back(row_major(args[index].tensor(), DType::F32));
  kernel.parameters.push_back(args[1].tensor().symbolic_size(-1));
  kernel.can_fail = false;
  return kernel;
}

}  // namespace

void declare_distances(Declarations& declarations) {
  declarations.compute("rl::reduce_gaps(Tensor a, Tensor b, str measure, float order=1.0) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(gaps_layout)}, fill_gaps, lower_gaps);
  // Replaces each negative element by the Euclidean distance between its rows of `a` and `b`.
  declarations.native("rl::complete_distances(Tensor known, Tensor a, Tensor b) -> Tensor",
                      {RUSHLIGHT_FOR_ANY_SIZES(completed_layout)}, completing_kernel);
}

}  // namespace rushlight::core
