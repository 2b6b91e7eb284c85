#include "passes/specialize/partial/size_arithmetic.h"

#include <algorithm>

namespace rushlight::core::partial {
namespace {

using Result = std::optional<Size>;

/// Far enough from the ends of int64_t for a constant to be added.
constexpr int64_t largest_result = int64_t{1} << 60;

Result floored_quotient(const Sizes& x) { return decide(x[1] == 0) ? Result() : floor_div(x[0], x[1]); }

Result truncated_quotient(const Sizes& x) {
  if (decide(x[1] == 0)) return {};
  const Size magnitude = floor_div(abs_of(x[0]), abs_of(x[1]));
  return decide(x[0] >= 0) == decide(x[1] >= 0) ? magnitude : -magnitude;
}

Result range_length_of(const Sizes& x) {
  if (decide(x[2] == 0)) return {};
  const Size distance = decide(x[2] > 0) ? x[1] - x[0] : x[0] - x[1];
  return max_of(floor_div(distance - 1, abs_of(x[2])) + 1, 0);
}

Result small_power(const Sizes& x) {
  constexpr int64_t highest_power = 8;
  if (!x[1].is_constant() || x[1].exact() < 0 || x[1].exact() > highest_power) return {};
  return product_of_all(Sizes(x[1].exact(), x[0]));
}

struct ArithmeticRule {
  std::string_view name;
  size_t arity;
  Result (*apply)(const Sizes& x);
};

constexpr auto size_sum = [](const Sizes& x) -> Result { return x[0] + x[1]; };
constexpr auto size_difference = [](const Sizes& x) -> Result { return x[0] - x[1]; };
constexpr auto size_product = [](const Sizes& x) -> Result { return x[0] * x[1]; };
constexpr auto size_itself = [](const Sizes& x) -> Result { return x[0]; };

constexpr ArithmeticRule arithmetic_rules[] = {
    {"aten::add", 2, size_sum},
    {"aten::sub", 2, size_difference},
    {"aten::mul", 2, size_product},
    {"aten::neg", 1, [](const Sizes& x) -> Result { return -x[0]; }},
    {"aten::floordiv", 2, floored_quotient},
    {"aten::remainder", 2,
     [](const Sizes& x) { return decide(x[1] == 0) ? Result() : floor_mod(x[0], x[1]); }},
    {"aten::__round_to_zero_floordiv", 2, truncated_quotient},
    {"aten::__range_length", 3, range_length_of},
    {"aten::__derive_index", 3, [](const Sizes& x) -> Result { return x[1] + x[0] * x[2]; }},
    {"aten::Int", 1, size_itself},
    {"aten::floor", 1, size_itself},
    {"aten::ceil", 1, size_itself},
    {"prim::abs", 1, [](const Sizes& x) -> Result { return max_of(x[0], -x[0]); }},
    {"prim::min", 2, [](const Sizes& x) -> Result { return min_of(x[0], x[1]); }},
    {"prim::max", 2, [](const Sizes& x) -> Result { return max_of(x[0], x[1]); }},
    {"rl::exact_add", 2, size_sum},
    {"rl::exact_sub", 2, size_difference},
    {"rl::exact_mul", 2, size_product},
    {"rl::exact_pow", 2, small_power},
    // On tensors with one element. The third operand of the first two is `alpha`.
    {"aten::add", 3, [](const Sizes& x) -> Result { return x[0] + x[1] * x[2]; }},
    {"aten::sub", 3, [](const Sizes& x) -> Result { return x[0] - x[1] * x[2]; }},
    {"aten::floor_divide", 2, floored_quotient},
    {"rl::trunc_divide", 2, truncated_quotient},
    {"prim::NumToTensor", 1, size_itself},
    {"rl::scalar_tensor", 2, size_itself},
};

struct ComparisonRule {
  std::string_view name;
  size_t arity;
  Condition (*apply)(const Sizes& x);
};

constexpr ComparisonRule comparison_rules[] = {
    {"aten::eq", 2, [](const Sizes& x) { return x[0] == x[1]; }},
    {"aten::ne", 2, [](const Sizes& x) { return x[0] != x[1]; }},
    {"aten::lt", 2, [](const Sizes& x) { return x[0] < x[1]; }},
    {"aten::le", 2, [](const Sizes& x) { return x[0] <= x[1]; }},
    {"aten::gt", 2, [](const Sizes& x) { return x[0] > x[1]; }},
    {"aten::ge", 2, [](const Sizes& x) { return x[0] >= x[1]; }},
    {"aten::Bool", 1, [](const Sizes& x) { return x[0] != 0; }},
};

template <class Rule, size_t count>
const Rule* rule_for(const Operator& op, const Rule (&rules)[count]) {
  const Rule* found = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.arity == op.schema.parameters.size() && rule.name == op.schema.name;
  });
  return found == std::end(rules) ? nullptr : found;
}

}  // namespace

bool is_size_arithmetic(const Operator& op) {
  return rule_for(op, arithmetic_rules) != nullptr && op.schema.results.size() == 1 &&
         !op.schema.results[0]->is(TypeKind::Float);
}

std::optional<Size> size_arithmetic(const Operator& op, const Sizes& operands) try {
  if (!is_size_arithmetic(op)) return {};
  const Result result = rule_for(op, arithmetic_rules)->apply(operands);
  return result && stays_within(*result, largest_result) ? result : Result();
} catch (const InexactSize&) {
  return {};
}

bool is_size_comparison(const Operator& op) {
  return op.role == Role::Pure && rule_for(op, comparison_rules) != nullptr;
}

std::optional<Condition> size_comparison(const Operator& op, const Sizes& operands) {
  if (!is_size_comparison(op)) return {};
  return rule_for(op, comparison_rules)->apply(operands);
}

}  // namespace rushlight::core::partial
