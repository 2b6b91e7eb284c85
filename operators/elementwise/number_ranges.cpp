#include "operators/elementwise/number_ranges.h"

#include <cmath>
#include <limits>

#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

bool is_in_range(const Value& number, DType dtype) {
  if (dtype == DType::Bool || number.is(Value::Tag::Bool)) return true;
  const auto [real, imag] = number.complex();
  if (imag != 0 && !is_complex(dtype)) return false;
  if (category(dtype) >= category(DType::F32)) {
    const auto fits = [&](double part) {
      return !std::isfinite(part) || std::fabs(part) <= largest_float(dtype);
    };
    return fits(real) && fits(imag);
  }
  const bool is_int = number.is(Value::Tag::Int);
  const auto bits = static_cast<int>(8 * element_size(dtype));
  if (is_int && bits == 64) return true;
  const double end = std::ldexp(1, is_unsigned(dtype) ? bits : bits - 1);
  const double least = !is_unsigned(dtype) ? -end : is_int ? 1 - end : 0;
  return real >= least && real < end;
}

/// The range that a coefficient must fit if the operands are half-precision.
enum class ForHalves : uint8_t { OwnRange, Float32Range, Nothing };

struct CheckedCoefficient {
  std::string_view op;
  std::string_view parameter;  ///< Empty for all of them.
  ForHalves for_halves;
};

constexpr CheckedCoefficient checked_coefficients[] = {
    {"aten::add", "alpha", ForHalves::OwnRange},
    {"aten::sub", "alpha", ForHalves::OwnRange},
    {"aten::subtract", "alpha", ForHalves::OwnRange},
    {"aten::rsub", "alpha", ForHalves::OwnRange},
    {"aten::addcmul", "", ForHalves::Float32Range},
    {"aten::addcdiv", "", ForHalves::Float32Range},
    {"aten::lerp", "", ForHalves::Float32Range},
    {"aten::where", "", ForHalves::Nothing},
    {"rl::replace_where", "", ForHalves::OwnRange},
    {"aten::threshold", "value", ForHalves::OwnRange},
    {"aten::threshold", "threshold", ForHalves::Float32Range},
    {"aten::hardshrink", "", ForHalves::OwnRange},
    {"aten::leaky_relu", "", ForHalves::Float32Range},
    {"aten::elu", "", ForHalves::Float32Range},
    {"aten::softplus", "", ForHalves::Float32Range},
};

}  // namespace

double largest_float(DType dtype) {
  switch (part_dtype(dtype)) {
    case DType::F8E4M3: return 448;
    case DType::F8E5M2: return 57344;
    case DType::F16: return 65504;
    case DType::BF16: return 0x1.fep127;
    case DType::F32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

void check_fits(const Value& number, DType dtype) {
  if (!is_in_range(number, dtype))
    fail("{} cannot be converted to {} without overflow", describe(number), name_of(dtype));
}

bool holds_every(DType dtype, Value::Tag kind) {
  if (kind == Value::Tag::Bool) return true;
  return is_in_range(kind == Value::Tag::Int ? Value(INT64_MIN) : Value(std::numeric_limits<double>::max()),
                     dtype);
}

std::optional<DType> coefficient_range(const Operator& op, size_t argument, DType result) {
  for (const auto& [name, parameter, for_halves] : checked_coefficients) {
    if (op.schema.name != name || (!parameter.empty() && op.schema.parameters[argument].name != parameter))
      continue;
    if (!is_half(result) || for_halves == ForHalves::OwnRange) return result;
    if (for_halves == ForHalves::Float32Range) return DType::F32;
  }
  return std::nullopt;
}

void check_coefficients(const Args& args, DType result) {
  for (size_t index = 0; index < args.values.size(); ++index) {
    // Most numbers are in range, so the search by name below is rare.
    if (!args[index].is_scalar() || is_in_range(args[index], result)) continue;
    if (const std::optional<DType> range = coefficient_range(args.op, index, result))
      check_fits(args[index], *range);
  }
}

}  // namespace rushlight::core
