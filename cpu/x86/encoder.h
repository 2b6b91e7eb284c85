#pragma once

#include "cpu/lanes.h"

namespace rushlight::core::cpu {

/// The AVX-512 and AVX2 helpers on which Vectors is built. In AVX-512 a Bool is a mask register. In AVX2 it
/// is a vector, each of whose lanes is all ones or all zeros.
class AvxEncoder {
 protected:
  /// The four forms of one instruction; 0 where there is none.
  struct Forms {
    asmjit::InstId f32, f64, i32 = 0, i64 = 0;
    asmjit::InstId of(DType type) const;
  };

  AvxEncoder(Emitter& emitter, int lanes)
      : emitter_(emitter), cc_(emitter.compiler()), unit_(emitter.unit()), lanes_(lanes) {}

  bool has_masks() const { return unit_.bytes == avx512.bytes; }
  int bytes_of(DType type) const {
    return type == DType::Bool ? unit_.bytes : lanes_ * static_cast<int>(element_size(type));
  }
  /// The integer type whose lanes are as wide as those of an AVX2 mask.
  DType mask_type() const { return lanes_ * 8 == unit_.bytes ? DType::I64 : DType::I32; }
  Vector fresh(int bytes);
  Vector fresh(DType type) { return fresh(bytes_of(type)); }
  Vector in_register(const Lanes& value);
  Address pooled(const void* data, size_t bytes);
  Address repeated(DType type, uint64_t bits);
  x86::KReg mask_register(const Count& count);
  /// For AVX2: the address of a mask of `bytes` bytes, whose first `count` elements of `size` bytes are all
  /// ones.
  Address leading_ones(const Count& count, int size, int bytes);
  Vector emit(asmjit::InstId id, DType type, const Lanes& a, const Lanes& b = {}, const Lanes& c = {});

  Lanes logic(ScalarOp op, DType type, const Lanes& a, const Lanes& b);
  Lanes compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b);
  Lanes select(DType type, const Lanes& a, const Lanes& b, const Lanes& mask);
  Lanes round(DType type, const Lanes& a, int mode);
  std::optional<Lanes> convert(DType to, DType from, const Lanes& a);
  Vector to_f16(const Lanes& a);

  Vector load_elements(const Address& first, int size, int64_t stride, const Count& count);
  Vector gather_elements(const Addresses& addresses, int size, int count);
  Lanes decode(const Lanes& raw, DType dtype);
  Vector narrow_lanes(const Vector& value, int size);
  Vector encode(const Lanes& value, DType dtype);
  void store_elements(const Address& first, int size, int64_t stride, const Count& count, const Vector& value,
                      int lane_size);
  void scatter_elements(const Addresses& addresses, bool are_adjacent, int size, int count,
                        const Vector& value, int lane_size);

  Emitter& emitter_;
  Compiler& cc_;
  VectorUnit unit_;
  int lanes_;
};

using VectorEncoder = AvxEncoder;

}  // namespace rushlight::core::cpu
