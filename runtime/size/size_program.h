#pragma once

#include <array>
#include <map>
#include <vector>

#include "runtime/size/size_space.h"

namespace rushlight::core {

/// Where a running graph finds a size: a slot of the size table, plus a constant.
struct SizeRef {
  int slot = 0;  ///< Slot 0 always holds 0.
  int64_t constant = 0;

  int64_t in(const int64_t* table) const { return wrapping_add(table[slot], constant); }
};

/// Straight-line integer code that checks the guards of a SizeSpace, and computes the sizes that a graph asks
/// for. Each stage has its own steps, which run once its variables are in the table.
class SizeProgram {
 public:
  explicit SizeProgram(const SizeSpace& space);

  SizeRef ref_of(Size size) { return {slot_of_terms(size.terms()), size.offset()}; }
  /// For a variable, this is the slot that its value must be put in.
  int slot_of(Size size);
  /// These two give the slot of their result.
  int sum(int a, int b) { return a == 0 || b == 0 ? a + b : add({Step::Kind::Sum, a, b, 1}); }
  int larger(int a, int b) { return a == 0 || a == b ? b : add({Step::Kind::Larger, a, b, 0}); }

  /// These two give the first of some new neighbouring slots. Spare ones are for the caller to fill.
  int copies_of(const std::vector<int>& slots);
  int spare_slots(size_t count);

  size_t slot_count() const { return stages_of_slots_.size(); }
  /// Tells a table that this program has filled from any other.
  uint64_t identity() const { return identity_; }

  /// Returns null, or the guard that has failed. An overflow is a guard on the constant 0.
  const SizeSpace::Guard* run(int stage, int64_t* table) const;

 private:
  struct Step {
    enum class Kind : uint8_t {
      Sum,  ///< a + constant * b
      Product,
      Quotient,
      Larger,
      Guard,  ///< Checks `a` against the guard whose number is the constant.
    };
    Kind kind;
    int a, b;
    int64_t constant;
    int result = 0;

    friend auto operator<=>(const Step&, const Step&) = default;
  };
  static constexpr int one = 1;  // The slot that holds 1.

  int add(Step step);
  int new_slot(int stage);
  int slot_of_atom(uint32_t number);
  int slot_of_terms(const Polynomial* polynomial);

  const SizeSpace& space_;
  uint64_t identity_;
  std::vector<SizeSpace::Guard> guards_;
  SizeSpace::Guard overflow_{};
  std::map<int, std::vector<Step>> steps_;  // By stage.
  std::vector<int> stages_of_slots_{0, 0};
  std::map<Step, int> known_steps_;
  std::map<uint32_t, int> atom_slots_;
};

}  // namespace rushlight::core
