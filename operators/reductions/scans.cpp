// Running sums, products and extremes along one dimension.

#include <array>
#include <cmath>
#include <complex>

#include "operators/builtins/numbers.h"
#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "operators/reductions/lines.h"

namespace rushlight::core {
namespace {

template <class N>
BasicLayouts<N> scan_layout(const Args& args) {
  const auto& self = args[0].tensor().layout_as<N>();
  wrap_dim(args[1].integer(), self.rank());
  return {BasicLayout<N>::contiguous(self.dtype, self.sizes)};
}

/// Scans elements of type `T`, with running totals of type `Total`.
template <class T, class Total, auto combine>
class Scan {
 public:
  static void run(const void* operand, void* result, void* /*scratch*/, const int64_t* parameters) {
    const LineGrid lines(parameters);
    WorkMeter meter;
    for (int64_t block = 0; block < lines.outer; ++block) {
      const T* from = static_cast<const T*>(operand) + block * lines.length * lines.inner;
      T* to = static_cast<T*>(result) + block * lines.length * lines.inner;
      if (lines.inner == 1 && block + interleaved <= lines.outer) {
        along_lines<interleaved>(from, to, lines.length, meter);
        block += interleaved - 1;
        continue;
      }
      if (lines.inner == 1) {
        along_lines<1>(from, to, lines.length, meter);
        continue;
      }
      for (int64_t first = 0; first < lines.inner; first += most_lines)
        across_lines(from + first, to + first, lines, std::min(most_lines, lines.inner - first), meter);
    }
  }

 private:
  static constexpr int64_t most_lines = 256;
  static constexpr int64_t lanes = 8;
  /// Each step waits for the one before it, so several lines go side by side.
  static constexpr int64_t interleaved = 4;

  template <int64_t count>
  static void along_lines(const T* from, T* to, int64_t length, WorkMeter& meter) {
    std::array<Total, count> totals;
#pragma GCC unroll 4
    for (int64_t line = 0; line < count; ++line) totals[line] = to[line * length] = from[line * length];
    meter.add(count);
    for_each_metered(length - 1, meter, [&](int64_t index) {
#pragma GCC unroll 4
      for (int64_t line = 0; line < count; ++line) {
        const int64_t at = line * length + index + 1;
        totals[line] = combine(totals[line], static_cast<Total>(from[at]));
        to[at] = static_cast<T>(totals[line]);
      }
    });
  }

  /// Takes `width` neighbouring lines one step at a time, so that memory is read in order.
  static void across_lines(const T* from, T* to, const LineGrid& lines, int64_t width, WorkMeter& meter) {
    std::array<Total, most_lines> totals;
    std::copy_n(from, width, totals.begin());
    std::copy_n(from, width, to);
    meter.add(width);
    for (int64_t step = 1; step < lines.length; ++step) {
      const int64_t row = step * lines.inner;
      int64_t line = 0;
      for (; line + lanes <= width; line += lanes)
        advance<lanes>(&totals[line], from + row + line, to + row + line);
      for (; line < width; ++line) advance<1>(&totals[line], from + row + line, to + row + line);
      meter.add(width);
    }
  }

  /// The count is a constant so that the C++ compiler vectorizes the loop.
  template <int64_t count>
  static void advance(Total* __restrict totals, const T* __restrict from, T* __restrict to) {
    for (int64_t line = 0; line < count; ++line) {
      totals[line] = combine(totals[line], static_cast<Total>(from[line]));
      to[line] = static_cast<T>(totals[line]);
    }
  }
};

/// Gives the code that scans a dtype, or null if there is none.
using ScanChoice = NativeKernel::Entry (*)(DType dtype);

template <auto combine>
NativeKernel::Entry float_scan(DType dtype) {
  if (dtype == DType::F32) return unary_entry<Scan<float, double, combine>::run>;
  return dtype == DType::F64 ? unary_entry<Scan<double, double, combine>::run> : nullptr;
}

template <auto combine>
NativeKernel::Entry real_scan(DType dtype) {
  if (dtype == DType::I32) return unary_entry<Scan<int32_t, int64_t, combine>::run>;
  return dtype == DType::I64 ? unary_entry<Scan<int64_t, int64_t, combine>::run> : float_scan<combine>(dtype);
}

template <auto combine>
NativeKernel::Entry complex_scan(DType dtype) {
  using Complex = std::complex<double>;
  return dtype == DType::C128 ? unary_entry<Scan<Complex, Complex, combine>::run> : real_scan<combine>(dtype);
}

double log_of_sum(double a, double b) {
  const double peak = larger_or_nan(a, b);
  return std::isfinite(peak) ? peak + std::log1p(std::exp(-std::fabs(a - b))) : peak;
}

/// The dtype itself if it can be scanned, and otherwise a wider one that can.
DType scanned_dtype(ScanChoice choose, DType dtype) {
  if (choose(dtype) != nullptr) return dtype;
  if (is_complex(dtype)) return DType::C128;
  return is_floating(dtype) || choose(DType::I64) == nullptr ? DType::F64 : DType::I64;
}

template <ScanChoice choose, Reduction combination>
NativeKernel scan_kernel(const Args& args, const SymbolicLayouts& results) {
  const SymbolicLayout layout = row_major(args[0].tensor(), scanned_dtype(choose, results[0].dtype));
  NativeKernel kernel{
      choose(layout.dtype), {layout}, {layout}, line_parameters(args[0].tensor(), args[1].integer())};
  kernel.can_fail = false;
  kernel.combination = combination;
  // A GPU gives each line of a running product one thread, so the host is quicker for a few long ones.
  const Shape usual = samples_of(kernel.parameters);
  const bool is_slow_on_a_gpu =
      combination == Reduction::Product && usual[1] > 4096 && usual[1] / 64 > usual[0] * usual[2];
  if (combination != Reduction::None && !is_complex(layout.dtype) && !is_slow_on_a_gpu)
    kernel.algorithm = NativeKernel::Algorithm::Scan;
  return kernel;
}

template <ScanChoice choose, Reduction combination>
void declare_scan(Declarations& declarations, std::string_view schema) {
  declarations.native(schema, {RUSHLIGHT_FOR_ANY_SIZES(scan_layout)}, scan_kernel<choose, combination>);
}

}  // namespace

void declare_scans(Declarations& declarations) {
  declare_scan<complex_scan<sum_of>, Reduction::Sum>(declarations,
                                                     "rl::running_sum(Tensor self, int dim) -> Tensor");
  declare_scan<complex_scan<product_of>, Reduction::Product>(
      declarations, "rl::running_product(Tensor self, int dim) -> Tensor");
  declare_scan<real_scan<larger_or_nan>, Reduction::Max>(declarations,
                                                         "rl::running_max(Tensor self, int dim) -> Tensor");
  declare_scan<real_scan<smaller_or_nan>, Reduction::Min>(declarations,
                                                          "rl::running_min(Tensor self, int dim) -> Tensor");
  declare_scan<float_scan<log_of_sum>, Reduction::None>(
      declarations, "rl::running_log_sum(Tensor self, int dim) -> Tensor");
  declarations.admit_complex("rl::running_sum");
  declarations.admit_complex("rl::running_product");
}

}  // namespace rushlight::core
