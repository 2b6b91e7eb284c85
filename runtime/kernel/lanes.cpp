#include "runtime/kernel/lanes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "runtime/kernel/wide_target.h"
#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

using Flag = uint8_t;

template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 8, uint64_t, std::conditional_t<sizeof(T) == 4, uint32_t, Flag>>;

/// Signed overflow is undefined in C++, so integers do their arithmetic unsigned.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, BitsOf<T>, T>;

template <class T, class F>
[[gnu::always_inline]] inline auto apply_at(const void* a, const void* b, const void* c, size_t lane) {
  const auto at = [lane](const void* lanes) { return static_cast<const T*>(lanes)[lane]; };
  if constexpr (std::is_invocable_v<F, T>) {
    return F{}(at(a));
  } else if constexpr (std::is_invocable_v<F, T, T>) {
    return F{}(at(a), at(b));
  } else if constexpr (std::is_invocable_v<F, T, T, const Flag*>) {
    return F{}(at(a), at(b), static_cast<const Flag*>(c) + lane);
  } else {
    return F{}(at(a), at(b), at(c));
  }
}

template <class T, class F>
void run_singly(void* result, const void* a, const void* b, const void* c, size_t count) {
  using Result = decltype(apply_at<T, F>(a, b, c, 0));
  for (size_t lane = 0; lane < count; ++lane)
    static_cast<Result*>(result)[lane] = apply_at<T, F>(a, b, c, lane);
}

/// The fixed inner count is what lets the compiler vectorize this.
template <class T, class F>
RUSHLIGHT_WIDE_TARGET void run_in_blocks(void* __restrict result, const void* a, const void* b, const void* c,
                                         size_t count) {
  using Result = decltype(apply_at<T, F>(a, b, c, 0));
  for (size_t block = 0; block < count; block += lane_block) {
    for (size_t lane = 0; lane < lane_block; ++lane) {
      static_cast<Result*>(result)[block + lane] = apply_at<T, F>(a, b, c, block + lane);
    }
  }
}

template <class T, class F>
LaneFunction cheap(F /*function*/) {
  return has_wide_target() ? run_in_blocks<T, F> : run_singly<T, F>;
}

template <class T, class F>
LaneFunction costly(F /*function*/) {
  return run_singly<T, F>;
}

template <class T, double (*function)(double)>
LaneFunction from_library_where() {
  return costly<T>([](T a, T b, const Flag* c) { return *c != 0 ? static_cast<T>(function(a)) : b; });
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To lowest = std::numeric_limits<To>::min();
    return value >= static_cast<From>(lowest) && value < -static_cast<From>(lowest) ? static_cast<To>(value)
                                                                                    : lowest;
  } else {
    return static_cast<To>(value);
  }
}

/// Two factors, because 2^b alone may lie outside the exponent range. Only the second one rounds.
template <class T>
T scale(T a, T b) {
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  constexpr T shifter =
      static_cast<T>(BitsOf<T>{1} << fraction_bits) + std::numeric_limits<T>::max_exponent - 1;
  const auto power_of_two = [](T exponent) {
    return std::bit_cast<T>(
        static_cast<BitsOf<T>>(std::bit_cast<BitsOf<T>>(exponent + shifter) << fraction_bits));
  };
  const T half = std::nearbyint(b * T{0.5});
  return a * power_of_two(half) * power_of_two(b - half);
}

template <class T>
T integer_power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  BitsOf<T> result = 1;
  BitsOf<T> factor = base;
  for (BitsOf<T> rest = exponent; rest != 0; rest >>= 1, factor *= factor) {
    if ((rest & 1U) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <class U>
LaneFunction on_bits(ScalarOp op) {
  switch (op) {
    case ScalarOp::And: return cheap<U>([](U a, U b) -> U { return a & b; });
    case ScalarOp::Or: return cheap<U>([](U a, U b) -> U { return a | b; });
    case ScalarOp::Xor: return cheap<U>([](U a, U b) -> U { return a ^ b; });
    case ScalarOp::Select: return cheap<U>([](U a, U b, const Flag* c) { return *c != 0 ? a : b; });
    case ScalarOp::Bitcast: return cheap<U>([](U a) { return a; });
    default: throw_internal("an instruction was given a type that it does not take");
  }
}

template <class T>
LaneFunction on_integers(ScalarOp op) {
  using U = BitsOf<T>;
  constexpr U width = sizeof(T) * 8;
  switch (op) {
    case ScalarOp::Divide:
      return costly<T>([](T a, T b) -> T { return b == 0 ? 0 : b == -1 ? U{0} - static_cast<U>(a) : a / b; });
    case ScalarOp::Remainder: return costly<T>([](T a, T b) -> T { return b == 0 || b == -1 ? 0 : a % b; });
    case ScalarOp::Pow: return costly<T>([](T a, T b) { return integer_power(a, b); });
    case ScalarOp::ShiftLeft: return cheap<U>([](U a, U b) { return b < width ? a << b : 0; });
    case ScalarOp::ShiftRight: return cheap<U>([](U a, U b) { return b < width ? a >> b : 0; });
    case ScalarOp::ShiftRightSigned: return cheap<T>([](T a, T b) { return a >> std::min<U>(b, width - 1); });
    default: return on_bits<U>(op);
  }
}

template <class T>
LaneFunction on_floats(ScalarOp op) {
  switch (op) {
    case ScalarOp::Divide: return cheap<T>([](T a, T b) { return a / b; });
    case ScalarOp::Fma: return cheap<T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case ScalarOp::Sqrt: return cheap<T>([](T a) { return std::sqrt(a); });
    case ScalarOp::Scale: return cheap<T>([](T a, T b) { return scale(a, b); });
    case ScalarOp::Floor: return cheap<T>([](T a) { return std::floor(a); });
    case ScalarOp::Ceil: return cheap<T>([](T a) { return std::ceil(a); });
    case ScalarOp::Trunc: return cheap<T>([](T a) { return std::trunc(a); });
    case ScalarOp::Round: return cheap<T>([](T a) { return std::nearbyint(a); });
    case ScalarOp::RoundToF16: return costly<float>([](float a) { return f16_to_float(float_to_f16(a)); });
    case ScalarOp::SinWhere: return from_library_where<T, ::sin>();
    case ScalarOp::CosWhere: return from_library_where<T, ::cos>();
    case ScalarOp::FmodWhere:
      return costly<T>([](T a, T b, const Flag* c) { return *c != 0 ? std::fmod(a, b) : b; });
    default: return on_bits<BitsOf<T>>(op);
  }
}

template <class T>
LaneFunction conversion(DType to) {
  switch (to) {
    case DType::I32: return cheap<T>([](T a) { return convert<int32_t>(a); });
    case DType::I64: return cheap<T>([](T a) { return convert<int64_t>(a); });
    case DType::F32: return cheap<T>([](T a) { return convert<float>(a); });
    default: return cheap<T>([](T a) { return convert<double>(a); });
  }
}

template <class T>
LaneFunction on_numbers(ScalarOp op, DType result_type) {
  using W = Wrapping<T>;
  switch (op) {
    case ScalarOp::Add: return cheap<W>([](W a, W b) { return a + b; });
    case ScalarOp::Subtract: return cheap<W>([](W a, W b) { return a - b; });
    case ScalarOp::Multiply: return cheap<W>([](W a, W b) { return a * b; });
    case ScalarOp::Min: return cheap<T>([](T a, T b) { return a < b ? a : b; });
    case ScalarOp::Max: return cheap<T>([](T a, T b) { return a > b ? a : b; });
    case ScalarOp::Less: return cheap<T>([](T a, T b) -> Flag { return a < b; });
    case ScalarOp::LessEqual: return cheap<T>([](T a, T b) -> Flag { return a <= b; });
    case ScalarOp::Equal: return cheap<T>([](T a, T b) -> Flag { return a == b; });
    case ScalarOp::NotEqual: return cheap<T>([](T a, T b) -> Flag { return a != b; });
    case ScalarOp::Convert: return conversion<T>(result_type);
    default:
      if constexpr (std::is_integral_v<T>) {
        return on_integers<T>(op);
      } else {
        return on_floats<T>(op);
      }
  }
}

template <class From, class To, class F>
void move_lanes(void* to, int64_t to_stride, const void* from, int64_t from_stride, size_t count, F change) {
  for (int64_t lane = 0; lane < static_cast<int64_t>(count); ++lane) {
    static_cast<To*>(to)[lane * to_stride] =
        static_cast<To>(change(static_cast<const From*>(from)[lane * from_stride]));
  }
}

constexpr auto unchanged = [](auto value) { return value; };

template <class T>
void copy_lanes(void* to, int64_t to_stride, const void* from, int64_t from_stride, size_t count) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * sizeof(T));
  } else if (to_stride == 1 && from_stride == 0 && count > 0) {
    constexpr size_t group = 8;  // A fixed count is vectorized.
    const T value = *static_cast<const T*>(from);
    T* next = static_cast<T*>(to);
    for (; count >= group; count -= group) next = std::fill_n(next, group, value);
    std::fill_n(next, count, value);
  } else {
    move_lanes<T, T>(to, to_stride, from, from_stride, count, unchanged);
  }
}

}  // namespace

LaneFunction lane_function(ScalarOp op, DType operand_type, DType result_type) {
  switch (operand_type) {
    case DType::I32: return on_numbers<int32_t>(op, result_type);
    case DType::I64: return on_numbers<int64_t>(op, result_type);
    case DType::F32: return on_numbers<float>(op, result_type);
    case DType::F64: return on_numbers<double>(op, result_type);
    default: return on_bits<Flag>(op);
  }
}

void load_lanes(DType dtype, void* lanes, const std::byte* first, int64_t stride, size_t count) {
  switch (dtype) {
    case DType::Bool:
      return move_lanes<Flag, Flag>(lanes, 1, first, stride, count, [](Flag a) { return a != 0; });
    case DType::U8: return move_lanes<uint8_t, int32_t>(lanes, 1, first, stride, count, unchanged);
    case DType::I8: return move_lanes<int8_t, int32_t>(lanes, 1, first, stride, count, unchanged);
    case DType::I16: return move_lanes<int16_t, int32_t>(lanes, 1, first, stride, count, unchanged);
    case DType::F16: return move_lanes<uint16_t, float>(lanes, 1, first, stride, count, f16_to_float);
    case DType::BF16: return move_lanes<uint16_t, float>(lanes, 1, first, stride, count, bf16_to_float);
    case DType::I32:
    case DType::F32: return copy_lanes<uint32_t>(lanes, 1, first, stride, count);
    default: return copy_lanes<uint64_t>(lanes, 1, first, stride, count);
  }
}

void store_lanes(DType dtype, const void* lanes, std::byte* first, int64_t stride, size_t count) {
  switch (dtype) {
    case DType::Bool: return copy_lanes<Flag>(first, stride, lanes, 1, count);
    case DType::U8:
    case DType::I8: return move_lanes<int32_t, uint8_t>(first, stride, lanes, 1, count, unchanged);
    case DType::I16: return move_lanes<int32_t, int16_t>(first, stride, lanes, 1, count, unchanged);
    case DType::F16: return move_lanes<float, uint16_t>(first, stride, lanes, 1, count, float_to_f16);
    case DType::BF16: return move_lanes<float, uint16_t>(first, stride, lanes, 1, count, float_to_bf16);
    case DType::I32:
    case DType::F32: return copy_lanes<uint32_t>(first, stride, lanes, 1, count);
    default: return copy_lanes<uint64_t>(first, stride, lanes, 1, count);
  }
}

}  // namespace rushlight::core
