#include "operators/elementwise/bounds.h"

#include <cmath>
#include <optional>

#include "operators/elementwise/number_ranges.h"
#include "runtime/kernel/math.h"

namespace rushlight::core {
namespace {

struct FiniteRange {
  double lowest;
  double highest;
};

/// Nothing if the dtype can hold every number that would not promote it to another dtype.
std::optional<FiniteRange> limited_range(DType dtype) {
  switch (dtype) {
    case DType::U8: return {{0, UINT8_MAX}};
    case DType::U16: return {{0, UINT16_MAX}};
    case DType::U32: return {{0, UINT32_MAX}};
    case DType::I8: return {{INT8_MIN, INT8_MAX}};
    case DType::I16: return {{INT16_MIN, INT16_MAX}};
    case DType::I32: return {{INT32_MIN, INT32_MAX}};
    case DType::F16:
    case DType::BF16:
    case DType::F32: return {{-largest_float(dtype), largest_float(dtype)}};
    default: return std::nullopt;
  }
}

}  // namespace

void check_bound(std::string_view name, const Value& bound, bool is_lower, DType dtype) {
  const std::optional<FiniteRange> range = limited_range(dtype);
  if (!range) return;
  const double number = bound.real();
  const bool is_above = number > range->highest;
  const bool is_below = number < range->lowest;
  if (is_floating(dtype) ? std::isfinite(number) && (is_above || is_below) : is_lower ? is_above : is_below)
    fail("{} is {}, which is outside the range of {}", name, number, name_of(dtype));
}

void check_bound(Expr bound, bool is_lower, DType dtype) {
  const std::optional<FiniteRange> range = limited_range(dtype);
  if (!range || (!is_floating(bound.type()) && range->highest > 0x1p63)) return;
  const Expr number = cast(bound, DType::F64);
  if (is_floating(dtype)) {
    fail_where((abs(number) > range->highest) & not_equal(abs(number), HUGE_VAL));
  } else {
    fail_where(is_lower ? number > range->highest : number < range->lowest);
  }
}

Expr saturated_bound(Expr bound, bool is_lower, DType dtype) {
  const std::optional<FiniteRange> range = limited_range(dtype);
  if (!range || is_floating(dtype)) return bound;
  const Expr wide = cast(bound, DType::I64);
  return is_lower ? maximum(wide, wide.like(range->lowest)) : minimum(wide, wide.like(range->highest));
}

}  // namespace rushlight::core
