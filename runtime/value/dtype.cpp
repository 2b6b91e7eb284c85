#include "runtime/value/dtype.h"

#include <bit>
#include <cmath>

#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

struct Names {
  DType dtype;
  std::string_view plain, in_ir;
};

constexpr Names names[] = {{DType::Bool, "bool", "Bool"},
                           {DType::U8, "uint8", "Byte"},
                           {DType::I8, "int8", "Char"},
                           {DType::I16, "int16", "Short"},
                           {DType::I32, "int32", "Int"},
                           {DType::I64, "int64", "Long"},
                           {DType::F16, "float16", "Half"},
                           {DType::BF16, "bfloat16", "BFloat16"},
                           {DType::F32, "float32", "Float"},
                           {DType::F64, "float64", "Double"},
                           {DType::F8E5M2, "float8_e5m2", "Float8_e5m2"},
                           {DType::F8E4M3, "float8_e4m3fn", "Float8_e4m3fn"},
                           {DType::U16, "uint16", "UInt16"},
                           {DType::U32, "uint32", "UInt32"},
                           {DType::U64, "uint64", "UInt64"},
                           {DType::C64, "complex64", "ComplexFloat"},
                           {DType::C128, "complex128", "ComplexDouble"}};

const Names& names_of(DType dtype) {
  for (const Names& entry : names) {
    if (entry.dtype == dtype) return entry;
  }
  throw_internal("a dtype without a name");
}

}  // namespace

std::string_view name_of(DType dtype) { return names_of(dtype).plain; }
std::string_view ir_name_of(DType dtype) { return names_of(dtype).in_ir; }

DType dtype_from_code(int64_t code) {
  for (const DType dtype : all_dtypes) {
    if (static_cast<int64_t>(dtype) == code) return dtype;
  }
  if (code == 8) refuse("complex32 tensors are not supported; compute in float32");
  if (code >= 12 && code <= 17)
    refuse("a quantized dtype is not supported here; dequantize the tensor first");
  refuse("dtype number {} is not supported", code);
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (is_complex(a) || is_complex(b)) return complex_dtype(promote(part_dtype(a), part_dtype(b)));
  const auto stands_apart = [](DType dtype) { return dtype == DType::U16 || dtype == DType::U32; };
  if (!is_floating(a) && !is_floating(b) && (stands_apart(a) || stands_apart(b)))
    fail("{} and {} have no common dtype; convert one of them", name_of(a), name_of(b));
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  // Two types of one size, neither of which holds the other.
  return is_floating(a) ? DType::F32 : DType::I16;
}

float f16_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t rest = bits & 0x7fffU;
  if (rest >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | (rest & 0x3ffU) << 13);
  if (rest >= 0x0400) return std::bit_cast<float>(sign | ((rest << 13) + (112U << 23)));
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(static_cast<float>(rest) * 0x1p-24F));
}

uint16_t float_to_f16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000U;
  const uint32_t rest = bits & 0x7fffffffU;
  const float size = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00U;
  if (size >= 65520.0F) return sign | 0x7c00U;
  // Adding a half pushes the bits that a subnormal cannot hold off the end, rounding as it does.
  if (size < 0x1p-14F) return sign | (std::bit_cast<uint32_t>(size + 0.5F) & 0x7ffU);
  return sign | (rest - (112U << 23) + 0xfffU + (rest >> 13 & 1U)) >> 13;
}

float bf16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t float_to_bf16(float value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
}

float float8_to_float(uint8_t bits, DType dtype) {
  if (dtype == DType::F8E5M2) return f16_to_float(bits << 8);
  if ((bits & 0x7fU) == 0x7f) return NAN;
  // Moved into a float16, whose exponent has a bias that is higher by 8.
  return f16_to_float((bits & 0x80U) << 8 | (bits & 0x7fU) << 7) * 256;
}

}  // namespace rushlight::core
