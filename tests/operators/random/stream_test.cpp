#include <Random123/philox.h>
#include <gmock/gmock.h>

#include "runtime/kernel/philox.h"
#include "tests/backends/drawing.h"

namespace rushlight::core {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

philox::Block reference_block(uint64_t seed, uint64_t counter, uint64_t counter_high = 0) {
  const auto low = [](uint64_t wide) { return static_cast<uint32_t>(wide); };
  const auto words =
      r123::Philox4x32()({{low(counter), low(counter >> 32), low(counter_high), low(counter_high >> 32)}},
                         {{low(seed), low(seed >> 32)}});
  return {words[0], words[1], words[2], words[3]};
}

std::vector<double> reference_uniforms(Generator start, uint64_t count) {
  std::vector<double> numbers;
  for (uint64_t word = start.offset; word < start.offset + count; ++word)
    numbers.push_back((reference_block(start.seed, word / 4)[word % 4] & 0xffffff) * 0x1p-24);
  return numbers;
}

TEST(Stream, BlocksAreRandom123s) {
  // The known answers that Random123 publishes: zeros, ones, and digits of pi.
  EXPECT_THAT(philox::block(0, 0, 0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox::block(~0ULL, ~0ULL, ~0ULL),
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(philox::block(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const uint64_t seed = random(), counter = random(), high = random();
    EXPECT_EQ(philox::block(seed, counter, high), reference_block(seed, counter, high));
  }
}

TEST(Stream, OffsetsCarryIntoTheCountersHighWordInEveryTier) {
  const Value x = filled(DType::F32, {1100}, 0);
  std::vector<EngineOptions> tiers = compiled_targets();
  tiers.push_back(interpreted());
  for (const EngineOptions& options : tiers) {
    TestModule module(drawing("torch.rand_like(x)"), {}, options);
    module.warm_up({x});
    for (const uint64_t offset : {0ULL, 3ULL, (1ULL << 34) - 42, (1ULL << 34) - 600, (1ULL << 63) - 8}) {
      const Generator start{0xfedcba9876543210, offset};
      module.generator() = start;
      EXPECT_EQ(numbers_of(module.call({x})), reference_uniforms(start, 1100)) << offset;
      EXPECT_EQ(module.generator().offset, offset + 1100);
      EXPECT_EQ(module.last().kernel_launches > 0, options.optimize);
    }
  }
}

// These figures are what torch.func._random gives for key(42) in PyTorch 2.14.1.
TEST(Stream, UniformAndNormalArePyTorchsStatelessOnes) {
  const auto first = [](const std::string& draw, DType dtype) {
    const Value x = filled(dtype, {3}, 0);
    const Value stateful =
        drawn_at({42, 0}, draw == "uniform" ? "torch.rand_like(x)" : "torch.randn_like(x)", x);
    const Value keyed = drawn_at({}, "torch._philox_" + draw + "(x, torch.tensor([42, 0]).to(29))", x);
    EXPECT_TRUE(indistinguishable(keyed, stateful));
    return numbers_of(stateful);
  };
  EXPECT_THAT(first("uniform", DType::F32), ElementsAre(0x1.d5e0a6p-1, 0x1.ea9276p-1, 0x1.7ea15ap-1));
  EXPECT_THAT(first("uniform", DType::F64),
              ElementsAre(0x1.5e0a6efea9276p-2, 0x1.f50ad5742b3d7p-1, 0x1.b212753ba6cfdp-1));
  EXPECT_THAT(first("uniform", DType::F16), ElementsAre(0x1.4cp-5, 0x1.3bp-3, 0x1.5ap-4));
  EXPECT_THAT(first("uniform", DType::BF16), ElementsAre(0x1.4cp-2, 0x1.d8p-3, 0x1.5ap-1));
  EXPECT_THAT(first("normal", DType::F32),
              Pointwise(DoubleNear(3e-7), {-0.97018981, 0.19401887, -1.23562121}));
  EXPECT_THAT(first("normal", DType::F64),
              Pointwise(DoubleNear(1e-15), {0.886497505901441, 0.4393560694379269, -0.15660962291201724}));
}

TEST(Stream, KeysSplitAndFoldAsInPyTorch) {
  const auto key = [](const std::string& expression) {
    const Value key = drawn_at({}, expression + ".to(4).flatten()", tensor_of(DType::U64, {2}, {42, 0}));
    return std::vector(key.tensor().data<int64_t>(), key.tensor().data<int64_t>() + key.tensor().numel());
  };
  EXPECT_THAT(key("torch._philox_key_split(x, 2)"), ElementsAre(8643895580192075859, 6287785766076502189,
                                                                6033254488940945703, 8380643633896839790));
  EXPECT_THAT(key("torch._philox_key_fold_in(x, 7)"), ElementsAre(7527850912803292081, 3344896577480189866));
}

TEST(Stream, PurePrimitivesTakeAnyOffsetAndLeaveTheGenerator) {
  TestModule module(drawing("torch.philox_rand([5], 7, 2), torch.philox_rand_like(x, 7, 9)"));
  module.generator() = {3, 8};
  const Value result = module.warm_up({filled(DType::F32, {6}, 0)});
  EXPECT_EQ(numbers_of(children_of(children_of(result)[0])[0]), reference_uniforms({7, 2}, 5));
  EXPECT_THAT(numbers_of(children_of(children_of(result)[0])[1]), ElementsAre(8));
  EXPECT_EQ(numbers_of(children_of(result)[1]), reference_uniforms({7, 9}, 6));
  EXPECT_EQ(module.generator().offset, 8);
  EXPECT_EQ(module.last().optimized_calls, 1);
}

TEST(Stream, AFreshSeedIsNeverFolded) {
  TestModule module(drawing("torch.philox_seed_like(x)"));
  const Value x = filled(DType::F32, {1}, 0);
  const Value first = module.warm_up({x});
  EXPECT_NE(numbers_of(module.call({x})), numbers_of(first));
  EXPECT_EQ(module.last().optimized_calls, 1);
}

TEST(Stream, AGraphSavesAndRestoresTheState) {
  TestModule module(R"(
def forward(self, x: Tensor):
  state = torch.get_rng_state()
  first = torch.rand_like(x)
  torch.set_rng_state(state)
  return state, first, torch.rand_like(x)
)");
  module.generator() = {5, 0};
  for (uint64_t call = 0; call < 5; ++call) {
    const Value result = module.call({filled(DType::F32, {7}, 0)});
    EXPECT_THAT(numbers_of(children_of(result)[0]), ElementsAre(5, 8 * call));
    EXPECT_EQ(numbers_of(children_of(result)[1]), reference_uniforms({5, 8 * call}, 7));
    EXPECT_EQ(numbers_of(children_of(result)[2]), reference_uniforms({5, 8 * call}, 7));
  }
}

TEST(Stream, BadParametersAreRefusedByNameAndDrawNothing) {
  const std::pair<std::string, std::string> cases[] = {
      {"torch.dropout(x, 1.5, True)", "probability must lie between 0 and 1, but it is 1.5"},
      {"torch.bernoulli(x, -0.1)", "p must lie between 0 and 1"},
      {"torch.bernoulli(x + 1)", "every probability must lie between 0 and 1"},
      {"x.normal_(0., -1.)", "std must be at least 0"},
      {"torch.normal(x, -x)", "every element of std must be at least 0"},
      {"x.log_normal_(0., 0.)", "std must be positive"},
      {"x.exponential_(-2.)", "lambd must be positive"},
      {"x.cauchy_(0., -1.)", "sigma must be positive"},
      {"x.geometric_(1.)", "p must lie strictly between 0 and 1"},
      {"x.uniform_(2., 1.)", "is empty"},
      {"torch.randint(3, 3, [2])", "is empty"},
      {"torch.poisson(-x)", "the rate -0.5"},
      {"torch._standard_gamma(-x)", "the concentration -0.5"},
      {"torch.multinomial(x * 0, 1)", "must not all be 0"},
      {"torch.rrelu(x, 0.5, 0.1, True)", "lower must not exceed upper"}};
  for (const auto& [expression, words] : cases) {
    // The good draw before it shows that the failed call stops where the interpreter would.
    TestModule module(drawing("torch.rand([4]), " + expression));
    for (uint64_t call = 1; call <= 4; ++call) {
      EXPECT_THAT([&] { module.call({filled(DType::F32, {5}, 0.5)}); },
                  testing::ThrowsMessage<Error>(HasSubstr(words)));
      EXPECT_EQ(module.generator().offset, 4 * call) << expression;
    }
  }
}

}  // namespace
}  // namespace rushlight::core
