#pragma once

#include <set>
#include <tuple>
#include <unordered_set>

#include "passes/specialize/partial/size_trial.h"
#include "runtime/facts/size_variables.h"

namespace rushlight::core {

/// Two trials differ in more than their numbers.
struct TrialsDiffer {
  const Node* at = nullptr;  ///< The source graph's own node at which they part, if that is known.
};

/// Works out from two trials which numbers vary and how, and writes the program that checks it for other
/// sizes. A number goes by its values in the two. Should two different ones share both, a check fails some
/// day.
class SizeRelations {
 public:
  /// Throws TrialsDiffer.
  SizeRelations(const partial::SizeTrial& first, const partial::SizeTrial& second, SizeVariables& variables);

  /// Of a number that the trials have met, or a constant.
  Monomial meaning_of(Value::Tag tag, int64_t first, int64_t second) const;

 private:
  using Event = partial::SizeTrial::Event;
  using Pair = std::pair<int64_t, int64_t>;

  /// A number in a pattern that differs between the trials.
  struct Difference {
    Term* term;
    Pair values;
    bool is_integer;  // Else it is a float, a bool or an element's bits, and has no factors.
    bool is_size;
  };
  using Differences = std::vector<Difference>;

  static void compare(Pattern& first, const Pattern& second, Differences& differences, std::string& key);
  void relate(const Event& first, const Event& second);
  std::optional<Monomial> factor(Pair values, size_t first_variable, int depth) const;
  std::optional<Monomial> explain(const Difference& difference) const;
  bool needs_no_check(const Event& event, const SizeProgram::Call& call, const Differences& given,
                      const Differences& found) const;
  void receive(Differences found, const std::function<void()>& add_step);
  void require_size(const Monomial& size);

  SizeVariables& variables_;
  std::vector<std::optional<Pair>> factors_;  // Each variable's values, if it is an integer.
  std::map<std::pair<Pair, bool>, Monomial> known_;
  std::set<size_t> sizes_;
  std::unordered_set<std::string> related_;
};

inline void require(bool holds) {
  if (!holds) throw TrialsDiffer{};
}

}  // namespace rushlight::core
