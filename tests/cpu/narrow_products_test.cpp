#include <gmock/gmock.h>

#include "cpu/backend.h"
#include "tests/backends/harness.h"
#include "tests/cpu/instruction_model.h"

namespace rushlight::core {
namespace {

/// A product of `x`, whose first size may change, with the weight `self.w`.
struct NarrowProduct {
  std::string expression;
  DType input, weight;
  Shape input_sizes, weight_sizes;
};

NarrowProduct random_narrow_product(int kind, int64_t most_terms, std::mt19937& random) {
  const auto pick = [&](const Shape& choices) { return choices[random() % choices.size()]; };
  const DType half = random() % 2 == 0 ? DType::BF16 : DType::F16;
  const int64_t terms = pick({3, 8, 30, 64, 132, most_terms});
  const int64_t columns = pick({5, 16, 41, 130});
  const Shape rows{pick({1, 2, 7, 26}), terms};
  const int64_t channels = pick({3, 4, 12, 32});
  const Shape images{pick({1, 2}), channels, 7, pick({6, 13})};
  const int64_t taps = pick({1, 3});
  const Shape filters{columns, channels, taps, taps};
  const std::string geometry = fmt::format("[{}], [{}], [1], 1", pick({1, 2}), taps / 2);
  switch (kind) {
    case 0: return {"torch.linear(x, self.w, self.w[:, 0])", half, half, rows, {columns, terms}};
    case 1: return {"x @ (self.w + x[0]).t()", half, half, rows, {columns, terms}};
    case 2:
      return {"x @ self.w.t().float()", DType::F32, random() % 2 == 0 ? half : DType::I8, rows, {130, terms}};
    case 3: return {"torch.conv2d(x, self.w, None, " + geometry + ")", half, half, images, filters};
    case 4:
      return {"torch._int_mm(x, self.w.t())",
              random() % 2 == 0 ? DType::U8 : DType::I8,
              DType::I8,
              rows,
              {columns, terms}};
    case 5:
      return {"torch._int_mm(x, self.w + x[0, 0]), x @ self.w", DType::I8, DType::I8, rows, {terms, columns}};
    case 6:
      return {
          "ops.quantized.linear_dynamic(x, "
          "ops.quantized.linear_prepack(torch._make_per_tensor_quantized_tensor(self.w, 1.0, 0)), True)",
          DType::F32,
          DType::I8,
          rows,
          {columns, terms}};
    default:
      return {
          fmt::format(
              "ops.quantized.conv2d(torch._make_per_tensor_quantized_tensor(x, 1.0, 131), "
              "ops.quantized.conv2d_prepack("
              "torch._make_per_tensor_quantized_tensor(self.w, 1.0, {}), None, {}), 1024.0, 128).int_repr()",
              pick({0, 0, 5}), geometry),
          DType::U8, DType::I8, images, filters};
  }
}

/// Integers take their whole range. Floats are so coarse that their sums are exact in any order.
TensorRef narrow_values(DType dtype, const Shape& sizes, std::mt19937& random) {
  std::vector<double> numbers(Layout::contiguous(dtype, sizes).numel());
  for (double& number : numbers) {
    const auto byte = static_cast<double>(random() % 3 == 0 ? random() % 2 * 255 : random() % 256);
    number = is_floating(dtype)   ? static_cast<double>(random() % 9) / 2 - 2
             : dtype == DType::I8 ? byte - 128
                                  : byte;
  }
  return tensor_of(dtype, sizes, numbers);
}

void check_narrow_products(const std::vector<EngineOptions>& targets, int rounds, int64_t most_terms,
                           int most_threads) {
  constexpr int kinds = 8;
  for (int seed = 0; seed < rounds * kinds; ++seed) {
    std::mt19937 random(seed);
    NarrowProduct product = random_narrow_product(seed % kinds, most_terms, random);
    const std::string source = "def forward(self, x: Tensor):\n  return " + product.expression + "\n";
    const Attributes weights{{"w", narrow_values(product.weight, product.weight_sizes, random)}};
    SCOPED_TRACE(fmt::format("seed {}: {} of {} and {}", seed, product.expression,
                             to_string(product.input_sizes), to_string(product.weight_sizes)));
    TestModule portable(source, weights, interpreted());
    for (EngineOptions options : targets) {
      options.threads = 1 + seed % most_threads;
      options.static_versions = seed / kinds % 2;
      if (seed / kinds == 2) options.disable_passes = {"widen_factors"};
      TestModule module(source, weights, options);
      Shape sizes = product.input_sizes;
      for (const int64_t growth : {0, 0, 0, 3, 1, 1, 8}) {
        sizes[0] += growth;
        const Value x = narrow_values(product.input, sizes, random);
        ASSERT_TRUE(indistinguishable(module.call({x}), portable.call({x})));
      }
      EXPECT_GT(module.counters().optimized_calls, 0);
    }
  }
}

TEST(NarrowProducts, GiveThePortableResultsInEveryTier) {
  check_narrow_products(compiled_targets(), 6, 2500, 2);
}

std::string optimized_product(const std::string& expression, DType input, DType weight,
                              const EngineOptions& options) {
  std::mt19937 random(1);
  TestModule module("def forward(self, x: Tensor):\n  return " + expression + "\n",
                    {{"w", narrow_values(weight, {160, 128}, random)}}, options);
  module.warm_up({narrow_values(input, {24, 128}, random)});
  EXPECT_EQ(module.last().interpreted_ops, 0);
  return module.graph();
}

TEST(NarrowProducts, ReadTheirWeightsNarrowAndInTiles) {
  const auto reads = [](std::string_view dtype) {
    return testing::AllOf(testing::HasSubstr("padded tiles"),
                          testing::ContainsRegex(fmt::format("= load {} b", dtype)));
  };
  for (EngineOptions options : compiled_targets()) {
    EXPECT_THAT(optimized_product("torch.linear(x, self.w)", DType::BF16, DType::BF16, options),
                reads("bfloat16"));
    EXPECT_THAT(optimized_product("x @ self.w.t().float()", DType::F32, DType::I8, options), reads("int8"));
    if (options.isa != "neon") {
      EXPECT_THAT(optimized_product("torch._int_mm(x, self.w.t())", DType::U8, DType::I8, options),
                  testing::AllOf(reads("int8"), testing::HasSubstr("terms in a lane")));
    }
    EXPECT_THAT(optimized_product("torch.linear(x, self.w)", DType::F32, DType::F32, options),
                testing::Not(reads("bfloat16")));
    options.bfloat16_products = 1;
    EXPECT_THAT(optimized_product("torch.linear(x, self.w)", DType::F32, DType::F32, options),
                reads("bfloat16"));
  }
}

#ifdef RUSHLIGHT_MODELS_INSTRUCTIONS

EngineOptions on_modelled_unit() {
  set_modelled_unit(InstructionModel::unit(true));
  EngineOptions options;
  options.isa = "modelled";
  return options;
}

TEST(NarrowProducts, GiveThePortableResultsWithModelledInstructions) {
  if (!InstructionModel::can_model_matrices()) GTEST_SKIP() << "it needs AVX2, and no real AMX";
  const InstructionModel model;
  const int64_t before = InstructionModel::matrix_products();
  check_narrow_products({on_modelled_unit()}, 1, 96, 1);
  EXPECT_GT(InstructionModel::matrix_products(), before);
}

TEST(NarrowProducts, RoundBothOperandsOnlyIfAllowedTo) {
  if (!InstructionModel::can_model_matrices()) GTEST_SKIP() << "it needs AVX2, and no real AMX";
  const InstructionModel model;
  EngineOptions options = on_modelled_unit();
  for (const int allowed : {0, 1}) {
    options.bfloat16_products = allowed;
    for (const DType weight : {DType::F32, DType::BF16}) {
      const int64_t before = InstructionModel::matrix_products();
      optimized_product("torch.linear(x, self.w.float())", DType::F32, weight, options);
      EXPECT_EQ(InstructionModel::matrix_products() > before, allowed == 1);
    }
  }
}

#endif

// The form in which a reduced range reads the weight would overflow with the full range.
TEST(NarrowProducts, OnlyAReducedRangeIsSummedInInt16) {
  const std::string source = R"(def forward(self, x: Tensor):
  packed = ops.quantized.linear_prepack(torch._make_per_tensor_quantized_tensor(self.w, 1.0, 0))
  return ops.quantized.linear_dynamic(x, packed, True), ops.quantized.linear_dynamic(x, packed, False)
)";
  std::mt19937 random(2);
  const Attributes weights{{"w", narrow_values(DType::I8, {48, 128}, random)}};
  // The zero point and the largest step both round up, to 128 in all.
  std::vector<double> numbers(size_t{12} * 128, 63.5);
  numbers[0] = -63.5;
  const Value x = tensor_of(DType::F32, {12, 128}, numbers);
  for (EngineOptions options : compiled_targets()) {
    options.disable_passes = {"widen_factors"};
    TestModule module(source, weights, options);
    EXPECT_TRUE(indistinguishable(module.warm_up({x}), TestModule(source, weights, interpreted()).call({x})));
    EXPECT_THAT(module.graph(), testing::HasSubstr(options.isa == "neon" ? "dot over" : "4 terms in a lane"));
  }
}

}  // namespace
}  // namespace rushlight::core
