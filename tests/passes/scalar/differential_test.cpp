#include <cmath>
#include <cstdlib>

#include "operators/registry.h"
#include "runtime/ir/text/value_text.h"
#include "tests/backends/harness.h"
#include "tests/passes/scalar/random_loop.h"

namespace rushlight::core {
namespace {

bool has_failed(const Value& outcome) { return children_of(outcome)[0].is(Value::Tag::String); }

/// One entry that reached the loop's end has taken every trip.
bool ran_natively(const TestModule& module) {
  return module.last().kernel_launches == 1 && module.last().optimized_calls == 1;
}

const Values awkward_ints{0,
                          1,
                          -1,
                          2,
                          -2,
                          3,
                          -7,
                          10,
                          63,
                          64,
                          4096,
                          1 << 30,
                          int64_t{1} << 40,
                          (int64_t{1} << 53) + 1,
                          INT64_MAX,
                          INT64_MIN};
const Values awkward_floats{0.0,    -0.0,   1.0,    -1.0,    0.5,   -2.5,     3.5,       -7.0,
                            1e-310, 0x1p53, 0x1p63, -0x1p63, 1e300, HUGE_VAL, -HUGE_VAL, std::nan("")};
const Values both_bools{false, true};

const Values& samples_of(const std::string& type) {
  return type == "int" ? awkward_ints : type == "float" ? awkward_floats : both_bools;
}

/// Every way to take one item from each list.
template <class List>
std::vector<List> combinations(const std::vector<List>& lists) {
  std::vector<List> made(1);
  for (const List& list : lists) {
    for (const List& start : std::exchange(made, {})) {
      for (const auto& item : list) made.emplace_back(start).push_back(item);
    }
  }
  return made;
}

using Names = std::vector<std::string>;

/// The types of number that it takes in.
Names number_types(const TypePtr& type) {
  if (type->is(TypeKind::Scalar)) return {"int", "float", "bool"};
  const bool is_number = type->is(TypeKind::Int) || type->is(TypeKind::Float) || type->is(TypeKind::Bool);
  return is_number ? Names{to_string(*type)} : Names{};
}

/// Compares an expression of `v0`, `v1` and so on over all samples of those types.
void check_expression(const std::string& expression, const Names& types, const std::string& result) {
  std::string parameters;
  std::vector<Values> samples{{1}};
  for (const std::string& type : types) {
    parameters += fmt::format(", v{}: {}", samples.size() - 1, type);
    samples.push_back(samples_of(type));
  }
  const std::string source =
      fmt::format("def forward(self, n: int{}):\n  r = {}(0)\n  for i in range(n):\n    r = {}\n  return r\n",
                  parameters, result, expression);
  TestModule reference(source, {}, interpreted());
  TestModule module(source);
  const std::vector<Values> calls = combinations(samples);
  Values without_trips = calls[0];
  without_trips[0] = 0;
  module.warm_up(without_trips);
  for (const Values& arguments : calls) {
    const uint64_t launches = module.counters().kernel_launches;
    const Value wanted = outcome(reference, arguments);
    ASSERT_TRUE(indistinguishable(outcome(module, arguments), wanted)) << source << to_text(wanted);
    ASSERT_EQ(module.counters().kernel_launches, launches + 1) << source << module.graph("assembly");
    ASSERT_TRUE(has_failed(wanted) || ran_natively(module)) << source << to_text(wanted);
  }
}

TEST(ScalarLoops, EveryOperatorOnNumbersAgreesWithTheInterpreter) {
  int checked = 0;
  for (std::string name : operator_names()) {
    if (name.starts_with("rl::")) continue;  // Only the library can call them.
    const std::vector<const Operator*>& overloads = find_operators(name);
    name.replace(name.find("::"), 2, ".");
    for (const Operator* op : overloads) {
      const Schema& schema = op->schema;
      if (op->role != Role::Pure || schema.results.size() != 1 ||
          number_types(schema.results[0]).size() != 1 || schema.parameters.empty() ||
          schema.parameters.size() > 3)
        continue;
      std::vector<Names> choices;
      std::string operands;
      for (const Parameter& parameter : schema.parameters) {
        operands += fmt::format("{}v{}", choices.empty() ? "" : ", ", choices.size());
        choices.push_back(number_types(parameter.type));
      }
      for (const Names& types : combinations(choices)) {
        check_expression(fmt::format("ops.{}({})", name, operands), types, to_string(*schema.results[0]));
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 250);
}

TEST(ScalarLoops, ConstantOperandsAgreeWithTheInterpreter) {
  for (const Value& constant : awkward_ints) {
    const std::string text = "(" + to_text(constant) + ")";
    for (const char* symbol : {"+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>", "<", ">=", "=="}) {
      check_expression(fmt::format("int(v0 {} {})", symbol, text), {"int"}, "int");
      check_expression(fmt::format("int({} {} v0)", text, symbol), {"int"}, "int");
    }
    check_expression(fmt::format("v0 * {0} + min({0}, v0)", text), {"float"}, "float");
    check_expression(fmt::format("ops.aten.__range_length(v0, {}, 1)", text), {"int"}, "int");
  }
}

TEST(ScalarLoops, RandomProgramsAgreeWithTheInterpreter) {
  const char* asked = std::getenv("RUSHLIGHT_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 300;
  const Attributes attributes{{"offset", 11}, {"rate", 0.375}};
  int wholly_native = 0, resumed = 0, failed_in_native_code = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const bool has_effects = seed % 4 == 0;
    const std::string source = random_loop(random, has_effects);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, source));
    EngineOptions options;
    options.hot_loop_trips = 1 + static_cast<int64_t>(random() % 24);
    TestModule reference(source, attributes, interpreted());
    TestModule module(source, attributes, options);
    ASSERT_NO_THROW(module.graph("source"));
    const auto any_of = [&](const Values& samples) { return samples[random() % samples.size()]; };
    for (int call = 0; call < 8; ++call) {
      const Values arguments{
          1 + random() % 40,   any_of(awkward_ints),           random() % 1000, any_of(awkward_floats),
          random() % 64 / 8.0, make_int_list(Shape{5, -9, 2}), make_list()};
      const Counters before = module.counters();
      const Value wanted = outcome(reference, arguments);
      ASSERT_TRUE(indistinguishable(outcome(module, arguments), wanted)) << to_text(wanted);
      const uint64_t entries = module.counters().kernel_launches - before.kernel_launches;
      if (has_failed(wanted)) {
        failed_in_native_code += entries > 0 ? 1 : 0;
      } else if (before.profiled_runs >= static_cast<uint64_t>(options.profile_runs)) {
        const bool has_returned_early = !children_of(children_of(wanted)[0]).back().boolean();
        ASSERT_TRUE(has_effects || has_returned_early || ran_natively(module))
            << module.graph() << module.graph("assembly");
        ++(ran_natively(module) ? wholly_native : resumed);
      }
    }
  }
  EXPECT_GT(wholly_native, 2 * seeds);
  EXPECT_GT(resumed, seeds / 20);
  EXPECT_GT(failed_in_native_code, seeds / 20);
}

}  // namespace
}  // namespace rushlight::core
