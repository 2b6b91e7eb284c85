#pragma once

#include <asmjit/x86.h>

#include <functional>

#include "cpu/schedule.h"

namespace rushlight::core::cpu {

namespace x86 = asmjit::x86;

/// A virtual register, or a constant in memory.
using Lanes = asmjit::Operand;

/// A number of elements. Where only the running code knows it, it is in a register, and not above `most`.
struct Count {
  Count(int64_t fixed) : most(fixed) {}
  Count(int64_t limit, const x86::Gp& held) : most(limit), actual(held) {}

  int64_t most;
  std::optional<x86::Gp> actual;
};

/// The kernel IR's instructions in AVX-512 or AVX2, on a fixed number of lanes. Where 64-bit types set
/// that number, 32-bit values fill half a register. A Bool is a mask register in AVX-512, and in AVX2
/// a whole vector with all the bits of each lane equal.
class Vectors {
 public:
  Vectors(x86::Compiler& compiler, VectorUnit unit, int lanes) : cc_(compiler), unit_(unit), lanes_(lanes) {}

  int lanes() const { return lanes_; }

  Lanes constant(DType type, uint64_t bits);
  /// `start` in the first lane, rising by `step`, as I64.
  Lanes ramp(const x86::Gp& start, int64_t offset, int64_t step);
  /// True in the first `count` lanes.
  Lanes first_lanes(const Count& count);

  /// Any instruction from Add on. `from` is the type of `a`.
  Lanes apply(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b = {}, const Lanes& c = {});
  Lanes apply(ScalarOp op, DType type, const Lanes& a, const Lanes& b, const Lanes& c = {}) {
    return apply(op, type, type, a, b, c);
  }
  /// One step of a reduction.
  Lanes combine(Reduction reduction, DType type, const Lanes& total, const Lanes& value);
  /// The lower (0) or upper (1) half of a whole register.
  Lanes half_of(const Lanes& value, int which);
  /// Swaps neighbouring groups of `group` lanes.
  Lanes swap_groups(DType type, const Lanes& value, int group);
  /// On I64: each lane's upper 32 bits in its lower half, and the whole product of two lower halves.
  x86::Vec high_halves(const Lanes& value);
  x86::Vec multiply_low_halves(const Lanes& a, const Lanes& b);
  void jump_if_any(const Lanes& mask, const asmjit::Label& target, bool wanted = true);

  /// A register that may be assigned again and again.
  x86::Vec variable(DType type, const Lanes& initial);
  void assign(const x86::Vec& variable, const Lanes& value) {
    cc_.emit(x86::Inst::kIdVmovups, variable, value);
  }
  /// total += a * b.
  void accumulate(DType type, const x86::Vec& total, const Lanes& a, const Lanes& b);

  /// An Fma that overwrites its operand number `spent`, a register that nothing reads afterwards.
  Lanes multiply_add_over(size_t spent, DType type, const Lanes& a, const Lanes& b, const Lanes& c);
  /// Within each 16 bytes: the even I32 lanes of two vectors and then their odd ones, and the reverse.
  std::array<Lanes, 2> unzip(const Lanes& a, const Lanes& b);
  std::array<Lanes, 2> zip(DType type, const Lanes& evens, const Lanes& odds);

  /// Touch only the first `count` elements, which are `stride` elements apart.
  Lanes load(const x86::Mem& first, DType dtype, int64_t stride, const Count& count);
  void store(const x86::Mem& first, DType dtype, int64_t stride, const Count& count, const Lanes& value);
  /// Whether those two take a count that varies.
  static bool can_mask(VectorUnit unit, DType dtype, int64_t stride) {
    return stride == 0 || (stride == 1 && (unit.bytes == avx512.bytes || element_size(dtype) >= 4));
  }

  /// The same with each lane's address given, in order.
  using Addresses = std::function<x86::Mem(int lane)>;
  Lanes load_each(const Addresses& addresses, DType dtype, int count);
  void store_each(const Addresses& addresses, DType dtype, int count, const Lanes& value);

 private:
  /// The four forms of one instruction; 0 where there is none.
  struct Forms {
    asmjit::InstId f32, f64, i32 = 0, i64 = 0;
    asmjit::InstId of(DType type) const;
  };

  bool has_masks() const { return unit_.bytes == avx512.bytes; }
  int bytes_of(DType type) const {
    return type == DType::Bool ? unit_.bytes : lanes_ * static_cast<int>(element_size(type));
  }
  /// The integer type whose lanes are as wide as those of an AVX2 mask.
  DType mask_type() const { return lanes_ * 8 == unit_.bytes ? DType::I64 : DType::I32; }
  x86::Vec fresh(int bytes);
  x86::Vec fresh(DType type) { return fresh(bytes_of(type)); }
  x86::Vec in_register(const Lanes& value);
  x86::Mem pooled(const void* data, size_t bytes);
  x86::KReg mask_register(const Count& count);
  /// For AVX2: `bytes` in memory, of which those of the first `count` elements of this size are all ones.
  x86::Mem leading_ones(const Count& count, int size, int bytes);
  x86::Vec emit(asmjit::InstId id, DType type, const Lanes& a, const Lanes& b = {}, const Lanes& c = {});

  std::optional<Lanes> native(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                              const Lanes& c);
  Lanes logic(ScalarOp op, DType type, const Lanes& a, const Lanes& b);
  Lanes compare(ScalarOp op, DType type, const Lanes& a, const Lanes& b);
  Lanes select(DType type, const Lanes& a, const Lanes& b, const Lanes& mask);
  Lanes multiply_add(DType type, const Lanes& a, const Lanes& b, const Lanes& c);
  Lanes multiply_i64(const Lanes& a, const Lanes& b);
  Lanes scale(DType type, const Lanes& a, const Lanes& b);
  Lanes round(DType type, const Lanes& a, int mode);
  std::optional<Lanes> convert(DType to, DType from, const Lanes& a);
  x86::Vec to_f16(const Lanes& a);
  Lanes call_portable(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c);
  Lanes call_portable_if_any(ScalarOp op, DType type, const Lanes& a, const Lanes& b, const Lanes& mask);

  x86::Vec load_elements(const x86::Mem& first, int size, int64_t stride, const Count& count);
  x86::Vec gather_elements(const Addresses& addresses, int size, int count);
  Lanes decode(const x86::Vec& raw, DType dtype);
  x86::Vec encode(const Lanes& value, DType dtype);
  void store_elements(const x86::Mem& first, int size, int64_t stride, const Count& count,
                      const x86::Vec& value, int lane_size);
  void scatter_elements(const Addresses& addresses, bool are_adjacent, int size, int count,
                        const x86::Vec& value, int lane_size);

  x86::Compiler& cc_;
  VectorUnit unit_;
  int lanes_;
  std::optional<x86::Mem> call_area_;
};

/// Starts a function that may use the unit's registers, and returns its arguments.
std::vector<x86::Gp> begin_function(x86::Compiler& compiler, VectorUnit unit,
                                    const asmjit::FuncSignature& signature);

/// For each Fma of a body, an operand whose register it may overwrite, if it has one.
std::vector<std::optional<size_t>> find_spent_operands(const Body& body,
                                                       const std::vector<bool>& is_invariant);

/// The same address, `bytes` further on.
x86::Mem displaced(x86::Mem address, int64_t bytes);

}  // namespace rushlight::core::cpu
