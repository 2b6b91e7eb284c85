// Operators for graphs from torch.export, and helpers that check their arguments, write in place, and enforce
// the rules for the body of a hints_wrapper.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "operators/families.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

Value overlaps_any(const Args& args) {
  return std::ranges::any_of(args.values.subspan(1), [&](const Value& other) {
    return other.is_tensor() && other.tensor().may_overlap(args[0].tensor());
  });
}

/// Negative for a meta tensor, whose writes are counted from the start of its region.
int64_t write_count(const Tensor& tensor) {
  const auto count = static_cast<int64_t>(tensor.storage().version());
  return tensor.is_meta() ? -1 - count : count;
}

Value check_hinted_argument(const Args& args) {
  const Tensor& argument = args[0].tensor();
  const int64_t before = args[2].integer();
  if ((before < 0) == argument.is_meta() && write_count(argument) != before)
    refuse("the body of a hints_wrapper writes to its argument {}; write to a clone", args[1].integer());
  if (reaches_storage(args[3], argument.storage()))
    refuse("the body of a hints_wrapper returns its argument {} or a view of it; return a clone",
           args[1].integer());
  return {};
}

[[noreturn]] void refuse_as_too_wide(const Args& args, std::string_view symbol) {
  refuse("{} {} {} does not fit in 64 bits", args[0].integer(), symbol, args[1].integer());
}

template <char symbol>
Value exact_arithmetic(const Args& args) {
  const int64_t a = args[0].integer();
  const int64_t b = args[1].integer();
  int64_t result = 0;
  const bool overflows = symbol == '+'   ? __builtin_add_overflow(a, b, &result)
                         : symbol == '-' ? __builtin_sub_overflow(a, b, &result)
                                         : __builtin_mul_overflow(a, b, &result);
  if (overflows) refuse_as_too_wide(args, std::string(1, symbol));
  return result;
}

/// `factor * base ** exponent`, by squaring.
std::optional<int64_t> scaled_power(int64_t factor, int64_t base, int64_t exponent) {
  if (exponent < 0) fail("the exponent or shift {} must not be negative for an int to result", exponent);
  for (; exponent > 0 && factor != 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(factor, base, &factor)) return std::nullopt;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return std::nullopt;
  }
  return factor;
}

Value exact_power(const Args& args) {
  const std::optional<int64_t> power = scaled_power(1, args[0].integer(), args[1].integer());
  if (!power) refuse_as_too_wide(args, "**");
  return *power;
}

Value exact_left_shift(const Args& args) {
  const std::optional<int64_t> shifted = scaled_power(args[0].integer(), 2, args[1].integer());
  if (!shifted) refuse_as_too_wide(args, "<<");
  return *shifted;
}

/// Through text, since scaling by a power of ten would round once too often.
Value round_to_decimals(const Args& args) {
  constexpr int64_t most_digits = 330;  // No double has more before the point, or needs more after it.
  double real = args[0].real();
  const int64_t digits = std::clamp(args[1].integer(), -most_digits, most_digits);
  if (digits < 0) return real - std::remainder(real, std::pow(10.0, -static_cast<double>(digits)));
  char text[2 * most_digits];
  const auto written =
      std::to_chars(text, std::end(text), real, std::chars_format::fixed, static_cast<int>(digits));
  std::from_chars(text, written.ptr, real);
  return real;
}

}  // namespace

void declare_exported(Declarations& declarations) {
  // Meta tensors have no addresses, so the partial evaluator must leave this to the interpreter.
  declarations.add("rl::overlaps_any(Tensor self, ...) -> bool", Role::Effect, overlaps_any);
  declarations.add("rl::write_count(Tensor self) -> int", Role::Pure,
                   [](const Args& args) -> Value { return write_count(args[0].tensor()); });
  declarations.add("rl::check_hinted_argument(Tensor self, int position, int write_count, t result) -> ()",
                   Role::Container, check_hinted_argument);

  declarations.add("rl::exact_add(int a, int b) -> int", Role::Pure, exact_arithmetic<'+'>);
  declarations.add("rl::exact_sub(int a, int b) -> int", Role::Pure, exact_arithmetic<'-'>);
  declarations.add("rl::exact_mul(int a, int b) -> int", Role::Pure, exact_arithmetic<'*'>);
  declarations.add("rl::exact_pow(int a, int b) -> int", Role::Pure, exact_power);
  declarations.add("rl::exact_lshift(int a, int b) -> int", Role::Pure, exact_left_shift);
  declarations.add("rl::round_to_decimals(float a, int digits) -> float", Role::Pure, round_to_decimals);
  declarations.add("rl::binary_log(float a) -> float", Role::Pure,
                   [](const Args& args) -> Value { return std::log2(args[0].real()); });
}

}  // namespace rushlight::core
