#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/size/size.h"

// The integer arithmetic that the host does before it launches kernels: their addresses, counts, divisors and
// grids. What is constant folds away, so exact sizes and varying ones take one path.

namespace rushlight::core::cuda {

class Formulas;

/// A constant, or a slot of the table that Formulas::evaluate fills, plus a constant.
struct Number {
  Number(int64_t constant = 0) : offset(constant) {}

  bool is_constant() const { return slot == 0; }
  bool is(int64_t constant) const { return slot == 0 && offset == constant; }
  int64_t in(const int64_t* table) const { return wrapping_add(table[slot], offset); }

  Formulas* formulas = nullptr;
  int64_t slot = 0;
  int64_t offset;
};

/// The steps that compute one program's numbers. Each distinct one is taken once.
class Formulas {
 public:
  enum class Op : uint8_t { Word, Size, Sum, Product, QuotientUp, Larger, Smaller, Bits, Multiplier };

  Formulas() = default;
  Formulas(const Formulas&) = delete;
  Formulas& operator=(const Formulas&) = delete;

  /// One of the words that `evaluate` is given.
  Number word(size_t index) { return add({Op::Word, 0, 0, static_cast<int64_t>(index), 0}); }
  /// Adds the atoms of a size that varies to `atoms`, unless they are there.
  Number of(Size size);
  static Number apply(Op op, Number a, Number b = 0);

  void evaluate(std::span<const uint64_t> words, std::span<const int64_t> values_of_atoms,
                std::vector<int64_t>& table) const;

  Sizes atoms;

 private:
  struct Step {
    Op op;
    int64_t slot_a, slot_b;
    int64_t offset_a, offset_b;

    friend auto operator<=>(const Step&, const Step&) = default;
  };

  Number add(const Step& step);

  std::vector<Step> steps_;  // Step i fills slot i + 1.
  std::map<Step, int> slots_;
};

Number operator+(Number a, Number b);
Number operator*(Number a, Number b);
inline Number operator-(Number a, Number b) { return a + b * -1; }
/// A divisor below 1 counts as 1.
inline Number divide_up(Number a, Number b) { return Formulas::apply(Formulas::Op::QuotientUp, a, b); }
inline Number larger(Number a, Number b) { return Formulas::apply(Formulas::Op::Larger, a, b); }
inline Number smaller(Number a, Number b) { return Formulas::apply(Formulas::Op::Smaller, a, b); }
/// The base-2 logarithm, rounded up.
inline Number bits_for(Number a) { return Formulas::apply(Formulas::Op::Bits, a); }
/// For n and d below 2^31, `n / d` is `((n * multiplier_for(d) >> 32) + n) >> bits_for(d)`.
inline Number multiplier_for(Number d) { return Formulas::apply(Formulas::Op::Multiplier, d); }

constexpr int64_t divide_up(int64_t count, int64_t group) { return (count + group - 1) / group; }

}  // namespace rushlight::core::cuda
