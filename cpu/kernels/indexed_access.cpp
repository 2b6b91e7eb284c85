#include "cpu/kernels/indexed_access.h"

namespace rushlight::core::cpu {

Lanes LanePlaces::load(Vectors& vectors, DType dtype, const Count& count) const {
  if (stride || count.most == 1) return vectors.load(address_of(0), dtype, stride.value_or(0), count);
  return vectors.load_each(address_of, dtype, static_cast<int>(count.most));
}

void LanePlaces::store(Vectors& vectors, DType dtype, const Count& count, const Lanes& value) const {
  if (stride) return vectors.store(address_of(0), dtype, *stride, count, value);
  vectors.store_each(address_of, dtype, static_cast<int>(count.most), value);
}

IndexedAccess::IndexedAccess(Emitter& emitter, Vectors& vectors, const Access& access, LanePlaces places,
                             const std::optional<Address>& varying_jump, Addresses indices,
                             SharedDistance* shared, const Address& spill_area)
    : emitter_(emitter),
      vectors_(vectors),
      access_(access),
      places_(std::move(places)),
      varying_jump_(varying_jump),
      indices_(std::move(indices)),
      shared_(shared),
      spill_area_(spill_area) {
  if (shared != nullptr && !*shared) *shared = distance_of(0);
}

Word IndexedAccess::distance_of(int lane) {
  // With one element to choose from, the jump may be any number.
  const int64_t jump = varying_jump_ ? 1 : access_.limit.is(1) ? 0 : access_.jump.exact();
  const Word distance = emitter_.product(indices_(lane), jump * element_size(access_.dtype));
  if (varying_jump_) emitter_.multiply(distance, *varying_jump_);
  return distance;
}

Address IndexedAccess::address_of(int lane) {
  const Word distance = shared_ != nullptr ? **shared_ : distance_of(lane);
  return indexed(places_.address_of(lane), distance);
}

/// Each address is worked out once, for both the load and the store of a sum.
LanePlaces IndexedAccess::places_from(int lane) {
  if (!places_.stride && lane == 0) return {[this](int each) { return address_of(each); }, std::nullopt};
  return {[first = address_of(lane)](int /*lane*/) { return first; }, places_.stride.value_or(0)};
}

Lanes IndexedAccess::gather(const Count& count) {
  if (shared_ != nullptr) return places_from(0).load(vectors_, access_.dtype, count);
  return vectors_.load_each([this](int lane) { return address_of(lane); }, access_.dtype,
                            static_cast<int>(count.most));
}

void IndexedAccess::put(const LanePlaces& places, const Lanes& values, const Count& count) {
  const Reduction how = access_.combination;
  const Lanes combined =
      how == Reduction::None
          ? values
          : vectors_.combine(how, access_.dtype, places.load(vectors_, access_.dtype, count), values);
  places.store(vectors_, access_.dtype, count, combined);
}

void IndexedAccess::scatter(const Lanes& values, const Count& count) {
  // A stride that varies may be 0, and then all lanes meet in one element.
  if (count.most == 1 || (shared_ != nullptr && places_.stride.value_or(0) != 0))
    return put(places_from(0), values, count);
  const DType type = register_type(access_.dtype);
  const Address spilled = displaced(spill_area_, spill_bytes / 2);
  vectors_.store(spilled, type, 1, vectors_.lanes(), values);
  for (int lane = 0; lane < count.most; ++lane)
    put(places_from(lane), vectors_.load(displaced(spilled, lane * element_size(type)), type, 0, 1), 1);
}

}  // namespace rushlight::core::cpu
