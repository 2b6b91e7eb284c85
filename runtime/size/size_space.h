#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "runtime/size/polynomial.h"

namespace rushlight::core {

/// The size variables of one graph, with the guards on them and all that follows from those. It must outlive
/// its sizes. One thread works on it; after that, any may print its sizes and read their samples.
///
/// Each variable has a stage, which is the point of a run from which its value is known. The sizes of the
/// inputs have stage 0, and each size that the graph computes has a stage of its own. A guard is checked at
/// the latest stage of its variables, so it always precedes the work that relies on it. A stage inside a
/// block is later than all the stages around that block, and is bound each time that the block runs.
class SizeSpace {
 public:
  /// No variable is larger. It leaves room to count bytes, and to multiply by a fixed size.
  static constexpr int64_t largest = int64_t{1} << 40;

  SizeSpace() = default;
  SizeSpace(const SizeSpace&) = delete;
  SizeSpace& operator=(const SizeSpace&) = delete;

  /// A guard checks the range, in which the sample must lie.
  Size add_variable(std::string name, Range range, int64_t sample, int stage = 0, bool is_guessed = false);
  /// A loop's counter. A condition on it that is monotonic is guarded at the first and last trips, before the
  /// loop. One whose answer changes from trip to trip cannot be decided.
  Size add_counter(std::string name, std::optional<Size> trips, int stage);
  /// For a sweep: how many cells the slice at hand has, from 1 to `most`. Only the sweep knows its value, so
  /// it may be used only as a factor of a kernel's extent.
  Size slice_length(int64_t most);

  /// Records a guard that the condition holds.
  void assume(const Condition& condition);
  /// Ends partial evaluation: no guard can be added from here on. Samples that are too small to be usual are
  /// raised, where the guards allow it. Throws InexactSize if the guards contradict each other.
  void seal();

  /// What must be checked at run time: the size lies in the range, or with `excludes`, outside it.
  struct Guard {
    Size size;
    Range range;
    bool excludes = false;
  };
  std::vector<Guard> guards() const;

  const Atom& atom(uint32_t number) const { return atoms_[number]; }
  size_t atom_count() const { return atoms_.size(); }

  // For the functions in size.h.

  Size make(Terms terms);
  Size size_of(uint32_t atom) { return make({{{atom}, 1}}); }
  Size quotient(Size dividend, Size divisor);
  Size ramp(Size size);
  Size simplified(Size size);
  int64_t sample_of(Size size) const;
  /// The size must be simplified.
  Range bounds(Size size);
  bool prove(const Condition& condition);
  bool decide(const Condition& condition, bool is_expected);
  bool limit(Size size, int64_t most);

 private:
  struct ByNumber {
    bool operator()(const Polynomial* a, const Polynomial* b) const { return a->number < b->number; }
  };
  using Ranges = std::map<const Polynomial*, Range, ByNumber>;
  using Key = std::pair<size_t, int64_t>;

  static Key key_of(Size size) { return {size.is_constant() ? 0 : size.terms()->number + 1, size.offset()}; }
  Polynomial::Cache& cache_of(const Polynomial& polynomial) const;
  Size compound(Atom::Kind kind, Size left, Size right);
  uint32_t add_atom(Atom atom);
  Size simplified_atom(uint32_t number);
  void resample();

  // In size_proofs.cpp.
  Range bounds_of_atom(uint32_t number);
  Range bounds_of_terms(const Terms& terms);
  bool is_never_negative(Size size);
  bool is_never_negative(Size size, int& budget);
  bool holds_without(Size size, uint32_t number, int& budget);
  bool is_never_zero(Size size);

  // In size_guards.cpp.
  void assume_within(Size size, Range range);
  void learn_within(const Polynomial* unit, Range range);
  void learn_of_atom(uint32_t number, Range range, Range known);
  void assume_nonzero(Size size);
  void solve(Size zero);
  void replace(uint32_t number, Size replacement);
  void restate_guards();
  std::optional<Size> with_factor(Size size, uint32_t number);
  bool mentions(Size size, uint32_t number) const;
  bool would_guess_equal(Size difference);
  bool samples_pass_guards() const;

  // In size_counters.cpp.
  std::optional<uint32_t> latest_counter_in(Size size) const;
  bool is_never_negative_at_samples(Size size);
  void assume_at_ends(Size size);
  std::optional<bool> decide_for_all_trips(Size gap, Condition::Relation relation);

  std::deque<Atom> atoms_;
  std::map<Terms, Polynomial> polynomials_;
  std::map<std::tuple<Atom::Kind, Key, Key>, uint32_t> compounds_;
  std::map<int64_t, Size> slice_lengths_;

  Ranges guarded_;  // By unit. Only these, `limits_` and `excluded_` are checked at run time.
  Ranges limits_;
  Ranges learned_;                // By unit, with what follows for the atoms inside.
  std::map<Key, Size> excluded_;  // Sizes that are not zero.
  uint64_t knowledge_ = 1;        // Grows with each thing that is learned.
  std::map<Key, bool> proofs_;    // Since then.
  bool is_sealed_ = false;
  bool is_contradictory_ = false;
};

/// The space of a size that varies.
inline SizeSpace& space_of(Size size) { return *size.terms()->space; }
/// 0 for a constant.
inline int stage_of(Size size) { return size.is_constant() ? 0 : size.terms()->stage; }

/// The stages of a block that lies `depth` deep are numbered from `depth * stages_per_depth` on.
inline constexpr int stages_per_depth = 1 << 20;
/// How deep the block lies in which the size becomes known.
inline int depth_of(Size size) { return stage_of(size) / stages_per_depth; }
/// A size as `first + step * counter`, where neither part changes within the counter's loop. Nothing if it
/// has no such form.
std::optional<Linear> in_steps_of(Size size, Size counter);

/// "n >= 2".
std::string to_string(const SizeSpace::Guard& guard);

}  // namespace rushlight::core
