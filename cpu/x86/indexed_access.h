#pragma once

#include "cpu/x86/vectors.h"

namespace rushlight::core::cpu {

/// One Gather or Scatter, for one vector. Its indices have been checked.
class IndexedAccess {
 public:
  /// `first` is where the first lane's element would be at index 0, and `stride` leads to the next lane's.
  /// `is_uniform` says that all lanes have one index.
  IndexedAccess(x86::Compiler& compiler, Vectors& vectors, const Access& access, const x86::Mem& first,
                int64_t stride, const Lanes& indices, bool is_uniform, const x86::Mem& spill_area);

  /// The room that `spill_area` needs: a vector of indices, and one of values.
  static constexpr uint32_t spill_bytes = 2 * avx512.bytes;

  Lanes gather(int count);
  /// Lane by lane, so that the last of equal indices wins, and all of them count in a sum.
  void scatter(const Lanes& values, int count);

 private:
  x86::Mem address_of(int lane);
  void put(const x86::Mem& address, const Lanes& values, int count);

  x86::Compiler& cc_;
  Vectors& vectors_;
  const Access& access_;
  x86::Mem first_;
  int64_t stride_;
  bool is_uniform_;
  x86::Mem spill_area_;
};

}  // namespace rushlight::core::cpu
