// Running sums, products and extremes along one dimension.

#include <cmath>
#include <complex>
#include <numeric>

#include "operators/builtins/numbers.h"
#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "operators/reductions/lines.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

Layouts scan_layout(const Args& args) {
  const Tensor& self = args[0].tensor();
  wrap_dim(args[1].integer(), self.rank());
  return {Layout::contiguous(self.dtype(), self.sizes())};
}

/// `T` is the C++ type of `working`.
template <class T, auto combine>
void scan_as(DType working, const Args& args, const Tensor& result) {
  const TensorRef lines = contiguous_copy(*lines_of(args[0].tensor(), args[1].integer()), working);
  const int64_t length = lines->sizes().back();
  T* const first = lines->edit<T>();
  WorkMeter meter;
  const auto step = [&](T total, T next) {
    meter.add(1);
    return combine(total, next);
  };
  for (T *line = first, *end = first + lines->numel(); line != end; line += length)
    std::partial_sum(line, line + length, line, step);
  copy_elements(*lines_of(result, args[1].integer()), *lines);
}

template <auto combine>
void scan(const Args& args, std::span<const TensorRef> results) {
  if (is_floating(results[0]->dtype())) return scan_as<double, combine>(DType::F64, args, *results[0]);
  scan_as<int64_t, combine>(DType::I64, args, *results[0]);
}

template <auto combine>
void scan_with_complex(const Args& args, std::span<const TensorRef> results) {
  if (!is_complex(results[0]->dtype())) return scan<combine>(args, results);
  scan_as<std::complex<double>, combine>(DType::C128, args, *results[0]);
}

double log_of_sum(double a, double b) {
  const double peak = larger_or_nan(a, b);
  return std::isfinite(peak) ? peak + std::log1p(std::exp(-std::fabs(a - b))) : peak;
}

void scan_logarithms(const Args& args, std::span<const TensorRef> results) {
  scan_as<double, log_of_sum>(DType::F64, args, *results[0]);
}

}  // namespace

void declare_scans(Declarations& declarations) {
  declarations.compute("rl::running_sum(Tensor self, int dim) -> Tensor", scan_layout,
                       scan_with_complex<sum_of>);
  declarations.compute("rl::running_product(Tensor self, int dim) -> Tensor", scan_layout,
                       scan_with_complex<product_of>);
  declarations.compute("rl::running_max(Tensor self, int dim) -> Tensor", scan_layout, scan<larger_or_nan>);
  declarations.compute("rl::running_min(Tensor self, int dim) -> Tensor", scan_layout, scan<smaller_or_nan>);
  declarations.compute("rl::running_log_sum(Tensor self, int dim) -> Tensor", scan_layout, scan_logarithms);
  declarations.admit_complex("rl::running_sum");
  declarations.admit_complex("rl::running_product");
}

}  // namespace rushlight::core
