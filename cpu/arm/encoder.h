#pragma once

#include "cpu/lanes.h"

namespace rushlight::core::cpu {

/// The NEON helpers on which Vectors is built. Every value occupies a whole register. If two 32-bit lanes
/// fill only the lower half, the upper half is undefined. A Bool fills the whole register, and each of its
/// lanes is all ones or all zeros.
class NeonEncoder {
 protected:
  NeonEncoder(Emitter& emitter, int lanes) : emitter_(emitter), cc_(emitter.compiler()), lanes_(lanes) {}

  /// The register as lanes of this many bytes: all of it, its lower half, its first lane, and any one lane.
  static Vector whole(const Vector& value, int size);
  static Vector lower(const Vector& value, int size);
  static Vector first_of(const Vector& value, int size);
  static Vector lane_of(const Vector& value, int size, int lane) { return whole(value, size).at(lane); }

  int mask_size() const { return neon.bytes / lanes_; }
  int size_of(DType type) const {
    return type == DType::Bool ? mask_size() : static_cast<int>(element_size(type));
  }
  Vector fresh(DType /*type*/ = DType::F32) { return cc_.newVecQ(); }
  Vector in_register(const Lanes& value);
  Vector copy_of(const Lanes& value);
  Address pooled(const void* data);
  Address repeated(DType type, uint64_t bits);

  /// Emits an instruction on lanes of `size` bytes. `b` may be absent, or an immediate.
  Vector emit(asmjit::InstId id, int size, const Lanes& a, const Lanes& b = {});
  /// These convert to lanes of twice `size`, and back.
  Vector widen(asmjit::InstId id, int size, const Lanes& a);
  Vector narrow(asmjit::InstId id, int size, const Lanes& a);

  /// In these two, a mask's lanes are as wide as the values' lanes.
  Vector compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b);
  Vector blend(const Lanes& a, const Lanes& b, const Lanes& mask);
  Lanes resize_mask(const Lanes& mask, int from_size, int to_size);
  Vector shift(ScalarOp op, DType type, const Lanes& a, const Lanes& counts);
  Vector truncate(DType to, DType from, const Lanes& a);
  std::optional<Lanes> convert(DType to, DType from, const Lanes& a);

  /// These move raw bytes. The elements are packed in the register as they are in memory.
  Vector load_bytes(const Address& first, int bytes);
  Vector load_elements(const Address& first, int size, int64_t stride, const Count& count);
  Vector gather_elements(const Addresses& addresses, int size, int count);
  void scatter_elements(const Addresses& addresses, int size, int count, const Vector& elements);
  Lanes decode(const Vector& elements, DType dtype);
  Vector encode(const Lanes& value, DType dtype);

  Emitter& emitter_;
  Compiler& cc_;
  int lanes_;
};

using VectorEncoder = NeonEncoder;

}  // namespace rushlight::core::cpu
