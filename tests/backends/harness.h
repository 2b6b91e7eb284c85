#pragma once

#include <gtest/gtest.h>

#include <random>

#include "frontend/program/program.h"
#include "profiler/engine.h"
#include "profiler/pipeline.h"

namespace rushlight::core {

struct Plan;

using Attributes = std::vector<std::pair<std::string, Value>>;

inline constexpr DType arithmetic_dtypes[] = {DType::Bool, DType::U8,  DType::I8,   DType::I16, DType::I32,
                                              DType::I64,  DType::F16, DType::BF16, DType::F32, DType::F64};

/// One instance of a module whose methods are typed in a test, with a `self` that needs no annotation.
class TestModule {
 public:
  /// The attributes are copied, and have the types of their values.
  TestModule(const std::string& methods, const Attributes& attributes = {}, EngineOptions options = {});

  /// Shares the code and the profiles.
  std::unique_ptr<TestModule> clone() const;

  Value call(Values arguments, std::string_view method = "forward");
  /// Calls often enough to be optimized, each time on a copy of the arguments.
  Value warm_up(const Values& arguments);

  const Value& root() const { return root_; }
  const Function& function(std::string_view method = "forward") const;
  Generator& generator() { return context_.generator; }
  uint64_t versions() const { return *context_.versions; }
  /// How often a version for sizes that vary has run.
  uint64_t calls_with_varying_sizes() const;
  /// How often the present versions have turned a call away.
  uint64_t misses() const;
  const Counters& counters() const { return context_.counters; }
  /// What the last call added to the counters.
  const Counters& last() const { return last_; }
  std::string graph(std::string_view stage = "optimized");
  /// What each pass left of the latest version. It takes the option `explains`.
  std::vector<PassRecord> passes() const;

 private:
  TestModule() = default;

  uint64_t sum_over_plans(uint64_t (*count)(const Plan&)) const;
  void use_gpu(std::optional<int> gpu);

  std::shared_ptr<Program> program_;
  std::shared_ptr<Engine> engine_;
  std::shared_ptr<Epoch> epoch_ = std::make_shared<Epoch>();
  Context context_;
  Counters last_;
  Value root_;
};

EngineOptions interpreted();
/// What this test program compiles for: each instruction set, or the GPU. Each program defines it.
std::vector<EngineOptions> compiled_targets();

/// Row-major, converted from these numbers.
TensorRef tensor_of(DType dtype, const Shape& sizes, const std::vector<double>& numbers);
/// Multiples of 1/8 in [-4, 4], whose short sums and products are exact in any order.
TensorRef exact_values(DType dtype, const Shape& sizes, std::mt19937& random);
/// Arbitrary numbers, with NaN, infinities, zeros of both signs, and very large and small ones among them.
TensorRef awkward_values(DType dtype, const Shape& sizes, std::mt19937& random);
std::vector<double> numbers_of(const Value& tensor);

/// A copy with the same strides and aliasing.
Value copy_of(const Value& value);
Values copy_of(const Values& values);

/// Equal in every element's bits (any NaN equals any other), dtype and stride, and in which parts
/// are the same object or share a storage. With a tolerance, numbers need only be that close.
testing::AssertionResult indistinguishable(const Value& got, const Value& wanted, double tolerance = 0);

/// Checks that `forward` gives the interpreter's result from generated code alone, for each target,
/// and returns the number of kernels that a call launches.
uint64_t check_compiled(const std::string& methods, const Values& arguments,
                        const Attributes& attributes = {});

/// All that a caller can see after a call on a copy of the arguments: its result or error, the arguments, and
/// the module.
Value outcome(TestModule& module, const Values& given);

/// A `forward` that returns an expression of the tensors `x` and `y`.
std::string returning(const std::string& expression);

size_t count_of(std::string_view text, std::string_view part);

}  // namespace rushlight::core
