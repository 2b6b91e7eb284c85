#include "cpu/x86/indexed_access.h"

namespace rushlight::core::cpu {

IndexedAccess::IndexedAccess(x86::Compiler& compiler, Vectors& vectors, const Access& access,
                             const x86::Mem& first, int64_t stride, const Lanes& indices, bool is_uniform,
                             const x86::Mem& spill_area)
    : cc_(compiler),
      vectors_(vectors),
      access_(access),
      first_(first),
      stride_(stride),
      is_uniform_(is_uniform),
      spill_area_(spill_area) {
  vectors.store(spill_area, DType::I64, 1, is_uniform ? 1 : vectors.lanes(), indices);
}

x86::Mem IndexedAccess::address_of(int lane) {
  const int64_t size = element_size(access_.dtype);
  x86::Mem index = displaced(spill_area_, is_uniform_ ? 0 : lane * int64_t{sizeof(int64_t)});
  index.setSize(sizeof(int64_t));
  const x86::Gp distance = cc_.newInt64();
  // With one element to choose from, the jump may be any number.
  cc_.imul(distance, index, access_.limit == 1 ? 0 : access_.jump * size);
  x86::Mem address = displaced(first_, lane * stride_ * size);
  address.setIndex(distance);
  return address;
}

Lanes IndexedAccess::gather(int count) {
  if (is_uniform_) return vectors_.load(address_of(0), access_.dtype, stride_, count);
  return vectors_.load_each([this](int lane) { return address_of(lane); }, access_.dtype, count);
}

void IndexedAccess::put(const x86::Mem& address, const Lanes& values, int count) {
  const Reduction how = access_.combination;
  const Lanes combined =
      how == Reduction::None
          ? values
          : vectors_.combine(how, access_.dtype, vectors_.load(address, access_.dtype, stride_, count),
                             values);
  vectors_.store(address, access_.dtype, stride_, count, combined);
}

void IndexedAccess::scatter(const Lanes& values, int count) {
  if (count == 1 || (is_uniform_ && stride_ != 0)) return put(address_of(0), values, count);
  const DType type = register_type(access_.dtype);
  const x86::Mem spilled = displaced(spill_area_, spill_bytes / 2);
  vectors_.store(spilled, type, 1, vectors_.lanes(), values);
  for (int lane = 0; lane < count; ++lane)
    put(address_of(lane), vectors_.load(displaced(spilled, lane * element_size(type)), type, 0, 1), 1);
}

}  // namespace rushlight::core::cpu
