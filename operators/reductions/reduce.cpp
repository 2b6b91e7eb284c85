#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numeric>

#include "operators/elementwise/copy.h"
#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "operators/generated/generated.h"
#include "runtime/kernel/portable_map.h"
#include "runtime/support/interruption.h"

// The reductions over a tensor's last dimensions, on which all the others are built.

namespace rushlight::core {
namespace {

constexpr bool is_extreme(Reduction reduction) {
  return reduction == Reduction::Max || reduction == Reduction::Min;
}

int64_t count_from(const Shape& sizes, size_t first) {
  return std::accumulate(sizes.nth(first), sizes.end(), int64_t{1}, std::multiplies<>{});
}

template <Reduction reduction, class N>
BasicLayouts<N> reduced_layout(const Args& args) {
  const auto& input = args[0].tensor().layout_as<N>();
  const int64_t count = args[1].integer();
  if (count < 0 || count > input.rank()) fail("{} lacks {} dimensions to reduce", to_string(input), count);
  const auto first_reduced = input.sizes.end() - count;
  if (is_extreme(reduction) &&
      std::any_of(first_reduced, input.sizes.end(), [](N size) { return decide(size == 0); })) {
    fail("a dimension of size 0 has no largest or smallest element");
  }
  return {BasicLayout<N>::contiguous(input.dtype, Numbers<N>(input.sizes.begin(), first_reduced))};
}

template <class Total, class Lane>
Total combine(Reduction reduction, Total total, std::span<const Lane> lanes) {
  const auto fold = [&](auto step) { return std::accumulate(lanes.begin(), lanes.end(), total, step); };
  using Wrapping = std::conditional_t<std::is_integral_v<Total>, uint64_t, Total>;
  switch (reduction) {
    case Reduction::Sum: return fold([](Wrapping a, Wrapping b) { return static_cast<Total>(a + b); });
    case Reduction::Product:
      // Rounding at each step, so that a product overflows where PyTorch's does.
      return fold([](Wrapping a, Wrapping b) { return static_cast<Total>(static_cast<Lane>(a * b)); });
    case Reduction::Max: return fold([](Total a, Total b) { return b > a || std::isnan(b) ? b : a; });
    default: return fold([](Total a, Total b) { return b < a || std::isnan(b) ? b : a; });
  }
}

/// Compensated summation, for float64 terms, which have no wider type to be summed in. `lost` accumulates the
/// rounding errors.
void add_compensated(double& total, double& lost, std::span<const double> terms) {
  for (const double term : terms) {
    const double before = std::exchange(total, total + term);
    const double added = total - before;
    lost += (before - (total - added)) + (term - added);
  }
}

/// Reduces into one element of `totals` for each position of the first `kept` dimensions.
template <class Total, class Lane>
void reduce_rows(Reduction reduction, const Tensor& input, size_t kept, Total* totals) {
  constexpr int64_t chunk = 256;
  Shape extents = input.sizes();
  Strided buffer{const_cast<std::byte*>(input.data()), input.strides()};
  Shape* strides = &buffer.strides;
  if (simplify_axes(extents, kept, extents.size(), {&strides, 1}) == kept) {
    extents.push_back(1);
    strides->push_back(0);
  }
  const DType dtype = input.dtype();
  const int64_t length = extents.back();
  const int64_t runs_per_total = count_from(extents, kept) / length;

  std::array<Lane, chunk> lanes;
  int64_t run = 0;
  double lost = 0;
  WorkMeter meter;
  for_each_position(extents, extents.size() - 1, {&buffer, 1}, {&dtype, 1}, [&](std::byte* const* addresses) {
    Total& total = totals[run / runs_per_total];
    for (int64_t start = 0; start < length; start += chunk) {
      const size_t count = std::min(chunk, length - start);
      meter.add(chunk);
      load_lanes(dtype, lanes.data(), addresses[0] + start * strides->back() * element_size(dtype),
                 strides->back(), count);
      if (is_extreme(reduction) && start == 0 && run % runs_per_total == 0) total = lanes[0];
      if constexpr (std::is_same_v<Lane, double>) {
        if (reduction == Reduction::Sum) {
          add_compensated(total, lost, {lanes.data(), count});
          continue;
        }
      }
      total = combine<Total, Lane>(reduction, total, {lanes.data(), count});
    }
    if (++run % runs_per_total != 0 || lost == 0) return;
    // If the total is infinite, `lost` is NaN and must be ignored.
    if (std::isfinite(lost)) total += static_cast<Total>(lost);
    lost = 0;
  });
}

template <class Total, class Lane>
void reduce_as(Reduction reduction, const Tensor& input, const Tensor& result) {
  const TensorRef totals = Tensor::empty(std::is_integral_v<Total> ? DType::I64 : DType::F64, result.sizes());
  std::fill_n(totals->edit<Total>(), result.numel(), reduction == Reduction::Product ? 1 : 0);
  if (input.numel() > 0) reduce_rows<Total, Lane>(reduction, input, result.rank(), totals->edit<Total>());
  copy_elements(result, *totals);
}

void multiply_complex(const Tensor& input, const Tensor& result) {
  using Complex = std::complex<double>;
  const TensorRef factors = contiguous_copy(input, DType::C128);
  const TensorRef products = Tensor::empty(DType::C128, result.sizes());
  const int64_t length = count_from(input.sizes(), result.rank());
  for (int64_t row = 0, rows = result.numel(); row < rows; ++row) {
    const Complex* first = factors->data<Complex>() + row * length;
    products->edit<Complex>()[row] = std::accumulate(first, first + length, Complex(1), std::multiplies<>{});
  }
  copy_elements(result, *products);
}

void reduce(Reduction reduction, const Tensor& input, const Tensor& result) {
  if (is_complex(input.dtype())) {
    if (reduction == Reduction::Product) return multiply_complex(input, result);
    for (const int part : {0, 1}) reduce(reduction, *part_of(input, part), *part_of(result, part));
    return;
  }
  switch (register_type(input.dtype())) {
    case DType::F32: return reduce_as<double, float>(reduction, input, result);
    case DType::F64: return reduce_as<double, double>(reduction, input, result);
    case DType::I32: return reduce_as<int64_t, int32_t>(reduction, input, result);
    case DType::I64: return reduce_as<int64_t, int64_t>(reduction, input, result);
    default: return reduce_as<int64_t, uint8_t>(reduction, input, result);
  }
}

Kernel reduction_kernel(Reduction reduction, const SymbolicLayout& input, const SymbolicLayout& result) {
  const DType type = input.dtype == DType::Bool ? DType::I32 : register_type(input.dtype);
  BodyBuilder inner;
  apply(ScalarOp::Accumulate, cast(inner.load(broadcast_access(0, input, input.sizes)), type));
  BodyBuilder outer;
  Kernel kernel = finish_map(outer.emit(ScalarOp::Reduced, type), result, 2);
  kernel.extents = input.sizes;
  kernel.reduction = reduction;
  kernel.inner = inner.finish();
  return kernel;
}

template <Reduction reduction>
void declare(Declarations& declarations, std::string_view schema) {
  declarations.compute(
      schema, {reduced_layout<reduction, int64_t>, reduced_layout<reduction, Size>},
      [](const Args& args, std::span<const TensorRef> results) {
        // The order of a product's factors decides whether it overflows.
        const bool is_heavy =
            reduction != Reduction::Product && is_worth_a_kernel(args.context, args[0].tensor().numel());
        if (!is_heavy || !fill_generated(args, *results[0])) reduce(reduction, args[0].tensor(), *results[0]);
      },
      [](const Args& args, const SymbolicLayout& result, Kernel& kernel) {
        // A kernel has only one accumulator, and a complex sum needs two.
        if (is_complex(result.dtype)) return false;
        kernel = reduction_kernel(reduction, args[0].tensor().symbolic_layout(), result);
        return true;
      });
}

}  // namespace

void declare_reduce(Declarations& declarations) {
  declare<Reduction::Sum>(declarations, "rl::reduce_sum(Tensor self, int count) -> Tensor");
  declare<Reduction::Product>(declarations, "rl::reduce_prod(Tensor self, int count) -> Tensor");
  declare<Reduction::Max>(declarations, "rl::reduce_max(Tensor self, int count) -> Tensor");
  declare<Reduction::Min>(declarations, "rl::reduce_min(Tensor self, int count) -> Tensor");
  declarations.admit_complex("rl::reduce_sum");
  declarations.admit_complex("rl::reduce_prod");
}

}  // namespace rushlight::core
