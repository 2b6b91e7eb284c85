#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rushlight::core {

/// Numbered as in saved programs, where a dtype is a plain int.
enum class DType : uint8_t {
  U8 = 0,
  I8 = 1,
  I16 = 2,
  I32 = 3,
  I64 = 4,
  F16 = 5,
  F32 = 6,
  F64 = 7,
  C64 = 9,    ///< A pair of F32. Kernels see only the parts.
  C128 = 10,  ///< A pair of F64.
  Bool = 11,
  BF16 = 15,
  F8E5M2 = 23,  ///< The two kinds of float8 can only be stored, viewed, gathered and converted.
  F8E4M3 = 24,
  U16 = 27,  ///< These two take part in elementwise operators too.
  U32 = 28,
  U64 = 29,  ///< For random keys. It can only be stored, viewed and converted to other integers.
};

inline constexpr DType all_dtypes[] = {DType::Bool,   DType::U8,    DType::I8,   DType::I16, DType::I32,
                                       DType::I64,    DType::F16,   DType::BF16, DType::F32, DType::F64,
                                       DType::U64,    DType::C64,   DType::C128, DType::U16, DType::U32,
                                       DType::F8E5M2, DType::F8E4M3};

constexpr int64_t element_size(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8:
    case DType::F8E5M2:
    case DType::F8E4M3:
    case DType::I8: return 1;
    case DType::I16:
    case DType::U16:
    case DType::F16:
    case DType::BF16: return 2;
    case DType::I32:
    case DType::U32:
    case DType::F32: return 4;
    case DType::C128: return 16;
    default: return 8;
  }
}

constexpr bool is_half(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }
constexpr bool is_float8(DType dtype) { return dtype == DType::F8E5M2 || dtype == DType::F8E4M3; }
constexpr bool is_unsigned(DType dtype) {
  return dtype == DType::U8 || dtype == DType::U16 || dtype == DType::U32 || dtype == DType::U64;
}
constexpr bool is_floating(DType dtype) {
  return is_half(dtype) || is_float8(dtype) || dtype == DType::F32 || dtype == DType::F64;
}

constexpr bool is_complex(DType dtype) { return dtype == DType::C64 || dtype == DType::C128; }

/// The dtype of a complex number's real and imaginary parts. Any other dtype is returned unchanged.
constexpr DType part_dtype(DType dtype) {
  if (dtype == DType::C64) return DType::F32;
  return dtype == DType::C128 ? DType::F64 : dtype;
}

/// The smallest complex dtype that a number of this dtype is promoted to.
constexpr DType complex_dtype(DType dtype) {
  return part_dtype(dtype) == DType::F64 ? DType::C128 : DType::C64;
}

/// 0 for bool, 1 for integers, 2 for floats, 3 for complex numbers.
/// A result may be stored in its own category or a higher one.
constexpr int category(DType dtype) {
  if (is_complex(dtype)) return 3;
  return is_floating(dtype) ? 2 : static_cast<int>(dtype != DType::Bool);
}

/// A name such as "float32".
std::string_view name_of(DType dtype);
/// A name such as "Float", as IR text and storage classes spell it.
std::string_view ir_name_of(DType dtype);
/// Refuses complex32 and the quantized types by name.
DType dtype_from_code(int64_t code);
/// The smallest type that holds both. As in PyTorch, uint16 and uint32 go with no other integers.
DType promote(DType a, DType b);

float f16_to_float(uint16_t bits);
uint16_t float_to_f16(float value);
float bf16_to_float(uint16_t bits);
uint16_t float_to_bf16(float value);
float float8_to_float(uint8_t bits, DType dtype);

}  // namespace rushlight::core
