#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "runtime/facts/record.h"
#include "runtime/facts/size_program.h"

namespace rushlight::core::partial {

/// One of two evaluations of a graph in which the sizes that have varied take other values. What differs
/// between the two is what depends on them.
class SizeTrial {
 public:
  /// How the trial's sizes are chosen. Models put different constraints on their sizes, so several ways are
  /// tried.
  enum class Way : uint8_t {
    Primes,          ///< Unrelated, and smaller if they can be.
    ScaledApart,     ///< Keeps each size's divisors.
    SlightlyLower,   ///< Keeps their differences.
    Higher,          ///< Keeps their differences and small remainders.
    ScaledTogether,  ///< Keeps their ratios.
  };
  static constexpr Way ways[] = {Way::Primes, Way::ScaledApart, Way::SlightlyLower, Way::Higher,
                                 Way::ScaledTogether};

  /// One step of the evaluation that may depend on a size.
  struct Event {
    enum class Kind : uint8_t {
      Source,     ///< Reads `var`, whose value in the sample call is `real`.
      Call,       ///< A call of `op`.
      ShapeRule,  ///< A call of the shape rule of `op`. The result is a tuple of layouts.
      Choice,     ///< The arguments decided the evaluation's path, so they must not vary.
    };
    Kind kind;
    const Node* at;  ///< The source graph's node being evaluated.
    const Operator* op = nullptr;
    std::vector<Pattern> arguments{};
    Pattern result{};
    Var* var = nullptr;
    Value real{};
  };

  /// `number` says which of the two trials this is, 0 or 1. Unless `takes_all_ints` is set, an int that
  /// varies counts as a size only if some tensor has that size.
  SizeTrial(Way way, int number, bool takes_all_ints)
      : way_(way), number_(number), takes_all_ints_(takes_all_ints) {}

  /// Learns which sizes in a caller's value vary, before it is imported.
  void note(const Value& real, const SizeHistory& history);
  bool varies(const Tensor& real) const { return layouts_.contains(&real); }
  bool varies(int64_t real) const { return varying_ints_.contains(real); }
  /// These return the trial's replacement for a real layout or int, and record that `var` holds it at run
  /// time.
  Layout read_layout(Tensor& real, Var* var);
  std::optional<int64_t> read_int(int64_t real, Var* var);

  /// Call this before the operator runs, because it may change its arguments.
  std::vector<Pattern> patterns_of(const Operator& op, std::span<const Value> arguments) const;
  void record_call(const Operator& op, std::vector<Pattern> arguments, const Value& result);
  void record_shape_rule(const Operator& op, std::span<const Value> arguments, const Layouts& layouts);
  void record_choice(const Value& value);

  const std::vector<Event>& events() const { return events_; }

  const Node* at = nullptr;

 private:
  int64_t value_for(int64_t real);
  std::array<int64_t, 2> unused_primes_near(int64_t real);
  Layout layout_for(const Layout& real, const std::vector<bool>& has_changed);
  void add(Event event);

  Way way_;
  int number_;
  bool takes_all_ints_;
  std::map<int64_t, int64_t> values_;  // Sizes that are equal in the sample call count as one variable.
  std::set<int64_t> used_primes_;
  std::set<int64_t> varying_ints_;
  std::unordered_map<const Tensor*, Layout> layouts_;
  std::vector<Event> events_;
};

}  // namespace rushlight::core::partial
