#include <bit>

#include "cpu/vectors.h"
#include "runtime/support/error.h"

// The loads and stores of Vectors. None touches a byte outside the elements that it is asked for.

namespace rushlight::core::cpu {
namespace {

using I = a64::Inst;
using asmjit::imm;

int stored_size(DType dtype) { return static_cast<int>(element_size(dtype)); }

bool is_one_move(int64_t stride, const Count& count) {
  return !count.actual && (count.most == 1 || (stride == 1 && std::has_single_bit<uint64_t>(count.most)));
}

Addresses strided(const Address& first, int64_t bytes) {
  return [first, bytes](int lane) { return displaced(first, lane * bytes); };
}

}  // namespace

/// The rest of the register is cleared.
Vector NeonEncoder::load_bytes(const Address& first, int bytes) {
  const Vector result = fresh();
  cc_.ldr(first_of(result, bytes), first);
  return result;
}

Vector NeonEncoder::gather_elements(const Addresses& addresses, int size, int count) {
  const Vector result = load_bytes(addresses(0), size);
  for (int lane = 1; lane < count; ++lane)
    cc_.ins(lane_of(result, size, lane), lane_of(load_bytes(addresses(lane), size), size, 0));
  return result;
}

Vector NeonEncoder::load_elements(const Address& first, int size, int64_t stride, const Count& count) {
  const int most = static_cast<int>(count.most);
  if (stride == 0 || most == 1) {
    const Vector result = fresh();
    cc_.dup(whole(result, size), lane_of(load_bytes(first, size), size, 0));
    return result;
  }
  if (is_one_move(stride, count)) return load_bytes(first, most * size);
  if (!count.actual) return gather_elements(strided(first, stride * size), size, most);
  // There are no masked loads, so the lanes past the count read the first element again.
  const Word start = emitter_.address_of(first);
  const auto address_of = [&](int lane) {
    if (lane == 0) return at(start);
    const Word distance = emitter_.word(lane * stride * size);
    cc_.cmp(*count.actual, lane);
    cc_.csel(distance, distance, a64::xzr, imm(a64::CondCode::kGT));
    return indexed(at(start), distance);
  };
  return gather_elements(address_of, size, most);
}

Lanes NeonEncoder::decode(const Vector& elements, DType dtype) {
  switch (dtype) {
    case DType::Bool: {
      Vector mask = emit(I::kIdCmtst_v, 1, elements, elements);
      for (int size = 1; size < mask_size(); size *= 2) mask = widen(I::kIdSxtl_v, size, mask);
      return mask;
    }
    case DType::U8: return widen(I::kIdUxtl_v, 2, widen(I::kIdUxtl_v, 1, elements));
    case DType::I8: return widen(I::kIdSxtl_v, 2, widen(I::kIdSxtl_v, 1, elements));
    case DType::I16: return widen(I::kIdSxtl_v, 2, elements);
    case DType::F16: return widen(I::kIdFcvtl_v, 2, elements);
    case DType::BF16: return emit(I::kIdShl_v, 4, widen(I::kIdUxtl_v, 2, elements), imm(16));
    default: return elements;
  }
}

Vector NeonEncoder::encode(const Lanes& value, DType dtype) {
  if (dtype == DType::F16) return narrow(I::kIdFcvtn_v, 2, value);
  Vector elements = dtype == DType::BF16 ? emit(I::kIdUshr_v, 4, value, imm(16)) : in_register(value);
  for (int size = size_of(register_type(dtype)); size > stored_size(dtype); size /= 2)
    elements = narrow(I::kIdXtn_v, size / 2, elements);
  return dtype == DType::Bool ? emit(I::kIdUshr_v, 1, elements, imm(7)) : elements;
}

void NeonEncoder::scatter_elements(const Addresses& addresses, int size, int count, const Vector& elements) {
  for (int lane = 0; lane < count; ++lane) {
    const Vector element = lane == 0 ? elements : fresh();
    if (lane > 0) cc_.dup(first_of(element, size), lane_of(elements, size, lane));
    cc_.str(first_of(element, size), addresses(lane));
  }
}

bool Vectors::can_mask(VectorUnit /*unit*/, DType /*dtype*/, int64_t stride) { return stride == 0; }

Lanes Vectors::in_memory(const Address& first, DType /*type*/) const { return first; }

Lanes Vectors::load_factor(const Address& element, DType type) {
  return lane_of(load_bytes(element, size_of(type)), size_of(type), 0);
}

Lanes Vectors::load_groups(const Address& first, DType /*dtype*/, int64_t /*group*/) {
  return load_bytes(first, neon.bytes);
}

void Vectors::accumulate_groups(DType type, const Vector& total, const Lanes& factors, const Lanes& packed,
                                int64_t group) {
  ensure(type == DType::I32 && group == 4, "NEON's dot product takes bytes");
  cc_.sdot(whole(total, 4), whole(in_register(packed), 1), whole(in_register(factors), 1));
}

Vector Vectors::load_four_factors(const Address& first) { return load_bytes(first, neon.bytes); }

Lanes Vectors::factor_among(const Vector& four, int index) {
  return lane_of(four, size_of(DType::F32), index);
}

Lanes Vectors::load(const Address& first, DType dtype, int64_t stride, const Count& count) {
  return decode(load_elements(first, stored_size(dtype), stride, count), dtype);
}

Lanes Vectors::load_each(const Addresses& addresses, DType dtype, int count) {
  return decode(gather_elements(addresses, stored_size(dtype), count), dtype);
}

void Vectors::store(const Address& first, DType dtype, int64_t stride, const Count& count,
                    const Lanes& value) {
  ensure(!count.actual, "a store cannot be masked");
  const int most = static_cast<int>(count.most);
  if (is_one_move(stride, count)) {
    cc_.str(first_of(encode(value, dtype), most * stored_size(dtype)), first);
  } else {
    store_each(strided(first, stride * stored_size(dtype)), dtype, most, value);
  }
}

void Vectors::store_each(const Addresses& addresses, DType dtype, int count, const Lanes& value) {
  scatter_elements(addresses, stored_size(dtype), count, encode(value, dtype));
}

}  // namespace rushlight::core::cpu
