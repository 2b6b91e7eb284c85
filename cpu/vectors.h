#pragma once

#include "cpu/target.h"

#ifdef RUSHLIGHT_ARM
#include "cpu/arm/encoder.h"
#else
#include "cpu/x86/encoder.h"
#endif

namespace rushlight::core::cpu {

/// Emits the kernel IR's instructions on a fixed number of lanes. Where 64-bit types set that number, 32-bit
/// values fill half a register. Each target chooses how to represent a Bool.
class Vectors : private VectorEncoder {
 public:
  Vectors(Emitter& emitter, int lanes) : VectorEncoder(emitter, lanes) {}

  int lanes() const { return lanes_; }

  Lanes constant(DType type, uint64_t bits);
  /// `start` in the first lane, rising by `step`, as I64.
  Lanes ramp(const Word& start, int64_t offset, int64_t step);
  /// True in the first `count` lanes.
  Lanes first_lanes(const Count& count);

  /// Emits ScalarOp::Add or any instruction after it. `from` is the type of `a`.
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
  /// On the bits of any type of number.
  Vector shift_left(DType type, const Lanes& value, int bits);
  /// On I64: each lane's upper 32 bits in its lower half, and the whole product of two lower halves.
  Vector high_halves(const Lanes& value);
  Vector multiply_low_halves(const Lanes& a, const Lanes& b);
  /// On I64. It may overwrite `spent`.
  Lanes xor_of_three(const Vector& spent, const Lanes& a, const Lanes& b);
  void jump_if_any(const Lanes& mask, const Label& target, bool wanted = true);

  /// A register that may be assigned again and again.
  Vector variable(DType type, const Lanes& initial);
  void assign(const Vector& variable, const Lanes& value);
  /// total += a * b, for floats.
  void accumulate(DType type, const Vector& total, const Lanes& a, const Lanes& b);
  /// Loads one element for all lanes, to be used only as the `a` of `accumulate`. Some targets need no
  /// broadcast for that.
  Lanes load_factor(const Address& element, DType type);
  /// A vector with `group` numbers in each lane, widened to fill it. See VectorUnit::terms_in_a_lane.
  Lanes load_groups(const Address& first, DType dtype, int64_t group);
  /// Adds the products of each lane's numbers to its total, which is of `type`.
  void accumulate_groups(DType type, const Vector& total, const Lanes& factors, const Lanes& packed,
                         int64_t group);
  /// Four adjacent factors of F32 in one load, and one of them.
  Vector load_four_factors(const Address& first);
  Lanes factor_among(const Vector& four, int index);

  /// An Fma that may overwrite its operand number `spent`, a register that nothing reads afterwards.
  Lanes multiply_add_over(size_t spent, DType type, const Lanes& a, const Lanes& b, const Lanes& c);
  /// Within each 16 bytes: the even I32 lanes of two vectors and then their odd ones, and the reverse.
  std::array<Lanes, 2> unzip(const Lanes& a, const Lanes& b);
  Lanes evens_of(const Lanes& a, const Lanes& b);
  std::array<Lanes, 2> zip(DType type, const Lanes& evens, const Lanes& odds);

  /// A whole vector of numbers that stays in memory, to be read by each instruction that uses it.
  Lanes in_memory(const Address& first, DType type) const;
  /// These touch only the first `count` elements, which are `stride` elements apart.
  Lanes load(const Address& first, DType dtype, int64_t stride, const Count& count);
  void store(const Address& first, DType dtype, int64_t stride, const Count& count, const Lanes& value);
  /// Whether `load` and `store` take a count that is known only at run time. A dense load of 32-bit or 64-bit
  /// elements always does.
  static bool can_mask(VectorUnit unit, DType dtype, int64_t stride);

  Lanes load_each(const Addresses& addresses, DType dtype, int count);
  void store_each(const Addresses& addresses, DType dtype, int count, const Lanes& value);

 private:
  /// Nothing if the instruction set lacks it.
  std::optional<Lanes> native(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b,
                              const Lanes& c);
  Lanes composed(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c);
  Lanes multiply_i64(const Lanes& a, const Lanes& b);
  Lanes scale_in_two_steps(DType type, const Lanes& a, const Lanes& b);
  Lanes call_portable(ScalarOp op, DType type, DType from, const Lanes& a, const Lanes& b, const Lanes& c);
  Lanes convert_through_i32(DType type, DType from, const Lanes& a);
  Lanes divide_through_f64(ScalarOp op, const Lanes& a, const Lanes& b);
  Lanes call_portable_if_any(ScalarOp op, DType type, const Lanes& a, const Lanes& b, const Lanes& mask);

  std::optional<Address> call_area_;
};

/// The bits of the F32 or F64 that is nearest to `value`.
uint64_t float_bits(DType type, double value);

/// For each Fma of a body, an operand whose register it may overwrite, if it has one.
std::vector<std::optional<size_t>> find_spent_operands(const Body& body,
                                                       const std::vector<bool>& is_invariant);

}  // namespace rushlight::core::cpu
