#pragma once

#include "cpu/vectors.h"

namespace rushlight::core::cpu {

/// The addresses of the elements in one vector's lanes.
struct LanePlaces {
  Addresses address_of;
  std::optional<int64_t> stride;  ///< From one lane to the next, unless that varies.

  Lanes load(Vectors& vectors, DType dtype, const Count& count) const;
  void store(Vectors& vectors, DType dtype, const Count& count, const Lanes& value) const;
};

/// The displacement in bytes for an index that all lanes share. Neighbouring vectors share it too, so the
/// first of them works it out.
using SharedDistance = std::optional<Word>;

/// One Gather or Scatter, for one vector. Its indices have been checked.
class IndexedAccess {
 public:
  /// `places` are the addresses for index 0, and `indices` where each lane's index lies. `varying_jump` holds
  /// the access's jump, if that is known only at run time. `shared` is null unless all lanes have the same
  /// index.
  IndexedAccess(Emitter& emitter, Vectors& vectors, const Access& access, LanePlaces places,
                const std::optional<Address>& varying_jump, Addresses indices, SharedDistance* shared,
                const Address& spill_area);

  /// The room that `spill_area` needs: a vector of indices, and one of values.
  static constexpr uint32_t spill_bytes = 2 * widest_vector_bytes;

  Lanes gather(const Count& count);
  /// Lane by lane, so that the last of equal indices wins, and all of them count in a sum.
  void scatter(const Lanes& values, const Count& count);

 private:
  Word distance_of(int lane);
  Address address_of(int lane);
  LanePlaces places_from(int lane);
  void put(const LanePlaces& places, const Lanes& values, const Count& count);

  Emitter& emitter_;
  Vectors& vectors_;
  const Access& access_;
  LanePlaces places_;
  std::optional<Address> varying_jump_;
  Addresses indices_;
  SharedDistance* shared_;
  Address spill_area_;
};

}  // namespace rushlight::core::cpu
