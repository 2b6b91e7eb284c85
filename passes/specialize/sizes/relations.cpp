#include "passes/specialize/sizes/relations.h"

#include <algorithm>
#include <numeric>

#include "operators/registry.h"

namespace rushlight::core {
namespace {

using Kind = Pattern::Kind;

constexpr int most_factors = 6;
constexpr size_t most_variables = 256;

bool are_same(const Value& a, const Value& b) {
  // Each trial has its own handles on the weights.
  if (!a.is_tensor() || !b.is_tensor()) return identical(a, b);
  return a.tensor().data() == b.tensor().data() && a.tensor().layout() == b.tensor().layout();
}

bool can_be_made(const Pattern& pattern) {
  return pattern.kind != Kind::Opaque && std::ranges::all_of(pattern.items, can_be_made);
}

/// Apart from expanded dimensions. The order of its strides is then the same for all sizes above 1.
bool is_dense(const Pattern& pattern) {
  if (pattern.kind != Kind::Tensor)
    return pattern.kind != Kind::Element && std::ranges::all_of(pattern.items, is_dense);
  Layout layout{pattern.dtype, {}, {}};
  for (size_t dim = 0, rank = pattern.terms.size() / 2; dim < rank; ++dim) {
    if (pattern.terms[rank + dim].constant == 0) continue;
    layout.sizes.push_back(pattern.terms[dim].constant);
    layout.strides.push_back(pattern.terms[rank + dim].constant);
  }
  return layout.is_dense();
}

template <class T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

}  // namespace

SizeRelations::SizeRelations(const partial::SizeTrial& first, const partial::SizeTrial& second,
                             SizeVariables& variables)
    : variables_(variables) {
  const std::vector<Event>& others = second.events();
  for (size_t index = 0; const Event& event : first.events()) {
    try {
      require(index < others.size());
      relate(event, others[index++]);
    } catch (const TrialsDiffer&) {
      throw TrialsDiffer{event.at};
    }
  }
  require(first.events().size() == others.size());
}

/// Equal keys mean equal patterns in both trials.
void SizeRelations::compare(Pattern& first, const Pattern& second, Differences& differences,
                            std::string& key) {
  require(first.kind == second.kind && first.tag == second.tag && first.dtype == second.dtype &&
          first.terms.size() == second.terms.size() && first.items.size() == second.items.size() &&
          are_same(first.fixed, second.fixed));
  append_bytes(key, std::array{static_cast<size_t>(first.kind), static_cast<size_t>(first.tag),
                               static_cast<size_t>(first.dtype), first.terms.size(), first.items.size(),
                               hash_of(first.fixed)});
  for (size_t index = 0; index < first.terms.size(); ++index) {
    const Pair values{first.terms[index].constant, second.terms[index].constant};
    append_bytes(key, std::array{values.first, values.second});
    if (values.first == values.second) continue;
    require(first.kind != Kind::Element || index == 0);
    const bool is_integer = first.kind == Kind::Tensor || first.tag == Value::Tag::Int ||
                            (first.kind == Kind::Element && first.dtype == DType::I64);
    const bool is_size = first.kind == Kind::Tensor && index < first.terms.size() / 2;
    differences.push_back({&first.terms[index], values, is_integer, is_size});
  }
  for (size_t index = 0; index < first.items.size(); ++index)
    compare(first.items[index], second.items[index], differences, key);
}

std::optional<Monomial> SizeRelations::factor(Pair values, size_t first_variable, int depth) const {
  if (values.first == values.second) return Monomial{values.first};
  for (size_t variable = first_variable; variable < factors_.size() && depth < most_factors; ++variable) {
    const std::optional<Pair>& own = factors_[variable];
    if (!own || values.first % own->first != 0 || values.second % own->second != 0) continue;
    if (auto rest = factor({values.first / own->first, values.second / own->second}, variable, depth + 1)) {
      rest->variables.insert(rest->variables.begin(), variable);
      return rest;
    }
  }
  return std::nullopt;
}

std::optional<Monomial> SizeRelations::explain(const Difference& difference) const {
  const auto known = known_.find({difference.values, difference.is_integer});
  if (known != known_.end()) return known->second;
  return difference.is_integer ? factor(difference.values, 0, 0) : std::nullopt;
}

Monomial SizeRelations::meaning_of(Value::Tag tag, int64_t first, int64_t second) const {
  if (first == second) return {first};
  // Anything else has been worked out behind the trials' backs, so no check would cover it.
  const auto known = known_.find({{first, second}, tag == Value::Tag::Int});
  require(known != known_.end());
  return known->second;
}

void SizeRelations::require_size(const Monomial& size) {
  for (const size_t variable : size.variables) {
    require(factors_[variable].has_value());
    if (sizes_.insert(variable).second)
      variables_.program.require_within(variables_.slot_of({1, {variable}}), 2, INT64_MAX);
  }
}

/// An operator that treats sizes alike gives products of the sizes that it is given. Two values tell which
/// product, provided that the variables' values have no factor in common.
bool SizeRelations::needs_no_check(const Event& event, const SizeProgram::Call& call,
                                   const Differences& given, const Differences& found) const {
  if (!treats_sizes_alike(*event.op) || !std::ranges::all_of(call.arguments, is_dense)) return false;
  std::set<size_t> used;
  for (const Difference& difference : given) {
    const Monomial monomial = known_.at({difference.values, difference.is_integer});
    used.insert(monomial.variables.begin(), monomial.variables.end());
  }
  for (const size_t variable : used) {
    if (!sizes_.contains(variable)) return false;
    for (const size_t other : used) {
      const Pair a = factors_[variable].value_or(Pair());
      const Pair b = factors_[other].value_or(Pair());
      const auto shares_factor = [&](int64_t value) {
        return std::gcd(value, b.first) * std::gcd(value, b.second) > 1;
      };
      if (other < variable && (shares_factor(a.first) || shares_factor(a.second))) return false;
    }
  }
  return std::ranges::all_of(found, [&](const Difference& difference) {
    const std::optional<Monomial> monomial = explain(difference);
    return monomial &&
           std::ranges::all_of(monomial->variables, [&](size_t variable) { return used.contains(variable); });
  });
}

/// Has the step store each number that it finds. One that is new becomes a variable, and the others are
/// checked.
void SizeRelations::receive(Differences found, const std::function<void()>& add_step) {
  SizeProgram& program = variables_.program;
  // Strides are products of sizes.
  std::stable_partition(found.begin(), found.end(), std::mem_fn(&Difference::is_size));
  std::vector<int> slots;
  for (const Difference& difference : found) slots.push_back(difference.term->slot = program.new_slot());
  add_step();
  for (size_t index = 0; index < found.size(); ++index) {
    const Difference& difference = found[index];
    const auto [first, second] = difference.values;
    std::optional<Monomial> monomial = explain(difference);
    if (monomial) {
      program.require_equal(slots[index], variables_.slot_of(*monomial));
    } else {
      require(factors_.size() < most_variables);
      monomial = Monomial{1, {variables_.add_variable(slots[index], first)}};
      const bool can_divide = difference.is_integer && std::min(first, second) > 1;
      factors_.push_back(can_divide ? std::optional(difference.values) : std::nullopt);
    }
    known_[{difference.values, difference.is_integer}] = *monomial;
    if (difference.is_size) require_size(*monomial);
  }
}

void SizeRelations::relate(const Event& first, const Event& second) {
  require(first.kind == second.kind && first.op == second.op &&
          first.arguments.size() == second.arguments.size());
  SizeProgram::Call call{first.op, first.kind == Event::Kind::ShapeRule, first.arguments, first.result};
  Differences given;
  Differences found;
  std::string key;
  append_bytes(key, std::array{reinterpret_cast<uintptr_t>(first.op), static_cast<uintptr_t>(first.kind)});
  for (size_t index = 0; index < call.arguments.size(); ++index)
    compare(call.arguments[index], second.arguments[index], given, key);
  compare(call.result, second.result, found, key);
  SizeProgram& program = variables_.program;
  if (first.kind == Event::Kind::Source) return receive(found, [&] { program.add_source(call.result); });
  if (given.empty()) return require(found.empty());
  require(first.kind != Event::Kind::Choice);
  if (!related_.insert(std::move(key)).second) return;
  for (const Difference& difference : given)
    require(known_.contains({difference.values, difference.is_integer}));
  if (needs_no_check(first, call, given, found)) {
    for (const Difference& difference : found)
      known_.emplace(std::pair(difference.values, difference.is_integer),
                     explain(difference).value_or(Monomial()));
    return;
  }
  require(std::ranges::all_of(call.arguments, can_be_made) && can_be_made(call.result));
  for (const Difference& difference : given)
    difference.term->slot = variables_.slot_of(known_.at({difference.values, difference.is_integer}));
  receive(found, [&] { program.add_call(call); });
}

}  // namespace rushlight::core
