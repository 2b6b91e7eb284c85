#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;

/// The result for ones, which must be the same before and after the module has become hot.
Floats settled_result(Module& module) {
  Floats first = floats_in(module(tensor_of({1, 1})));
  for (int call = 0; call < 5; ++call) EXPECT_EQ(floats_in(module(tensor_of({1, 1}))), first);
  return first;
}

class HotModule : public testing::Test {
 protected:
  HotModule() { settled_result(module); }
  Module module = load(stateful_model());
};

TEST_F(HotModule, DescribesItself) {
  EXPECT_THAT(module.method_names(), testing::IsSupersetOf({"forward", "keep"}));
  EXPECT_EQ(module.method("keep").signature(), "keep(x: Tensor, then_fail: bool = False) -> Tensor");
  EXPECT_EQ(module.extra_files().at("rate"), "16000");
  EXPECT_TRUE(module.missing_operators().empty());
  EXPECT_EQ(module.stats().calls, 6);
  EXPECT_EQ(module.stats().optimized_calls, 4);
}

TEST_F(HotModule, ExplainsItselfWithoutCountingACall) {
  EXPECT_EQ(module.compiled_calls(), 4);
  EXPECT_THAT(module.explain(), testing::HasSubstr("\nCompiled: no operator is left to the interpreter."));
  EXPECT_THAT(module.explain({tensor_of({1, 1})}),
              testing::HasSubstr("\nCompiled: the latest forward(float32[2]) launched"));
  EXPECT_THAT(module.method("forward").explain({}, true), testing::HasSubstr("The graph that runs"));
  EXPECT_THAT(module.method("keep").explain(), testing::HasSubstr("\nNot compiled"));
  EXPECT_EQ(module.stats().calls, 6);
  EXPECT_EQ(module.compiled_calls(), 4);
}

TEST_F(HotModule, SeesEveryUpdateOfAWeightEvenThroughAList) {
  for (int update = 0; update < 12; ++update) {
    Floats weight = {static_cast<float>(update), 1};
    module.set_attribute("weight", Tensor::borrow(weight.data(), {2}));
    weight[1] = -1;
    EXPECT_THAT(settled_result(module), ElementsAre(update, 1));
  }
  module.set_attribute("weight", tensor_of({4}));
  EXPECT_THAT(settled_result(module), ElementsAre(4, 4));
}

TEST_F(HotModule, StaysOptimizedWhileANumberIsSetAgainAndAgain) {
  for (int gain = 0; gain < 12; ++gain) {
    module.set_attribute("inner.gain", gain);
    EXPECT_THAT(settled_result(module), ElementsAre(2 * gain, 3 * gain));
  }
  const Stats before = module.stats();
  module.set_attribute("inner.gain", 0.5);
  EXPECT_THAT(settled_result(module), ElementsAre(1, 1.5));
  EXPECT_EQ(module.stats().versions, before.versions);
  EXPECT_EQ(module.stats().optimized_calls, before.optimized_calls + 6);
}

TEST_F(HotModule, AnUpdateLeavesAnEarlierArgumentAlone) {
  const Tensor argument = tensor_of({1, 2});
  module.call("keep", {argument});
  module.set_attribute("last", tensor_of({9}));
  EXPECT_THAT(floats_in(argument), ElementsAre(1, 2));
}

TEST_F(HotModule, RefusesAWrongUpdate) {
  EXPECT_THROW_SAYING(module.set_attribute("inner.gain", "loud"), Error, "must be float, but got 'loud'");
  EXPECT_THROW_SAYING(module.set_attribute("inner.gian", 1), Error, "has training, gain");
  EXPECT_THROW_SAYING(module.get_attribute("weight.data"), Error, "no attribute 'weight.data'");
  EXPECT_THAT(settled_result(module), ElementsAre(2, 3));
}

TEST_F(HotModule, TrainAndEvalReachSubmodules) {
  module.train();
  EXPECT_THAT(settled_result(module), ElementsAre(-2, -3));
  module.eval();
  EXPECT_THAT(settled_result(module), ElementsAre(2, 3));
}

TEST_F(HotModule, ParametersAreSnapshots) {
  auto parameters = module.parameters();
  ASSERT_EQ(parameters.size(), 1);
  EXPECT_EQ(parameters[0].first, "weight");
  parameters[0].second.mutable_data<float>()[0] = 9;
  EXPECT_THAT(settled_result(module), ElementsAre(2, 3));
  module.set_attribute("weight", tensor_of({0, 0}));
  EXPECT_THAT(floats_in(parameters[0].second), ElementsAre(9, 3));
}

TEST_F(HotModule, AWeightThatTheHostCanWriteToIsNoConstant) {
  float* weight = module.call("get_weight").to_tensor().mutable_data<float>();
  module.set_attribute("weight", tensor_of({1, 1}));
  for (int value = 5; value < 8; ++value) {
    weight[0] = static_cast<float>(value);
    EXPECT_THAT(settled_result(module), ElementsAre(value, 1));
  }
}

TEST_F(HotModule, AClonesWritesAreItsOwn) {
  module.call("accumulate", {tensor_of({1, 1})});
  Module clone = module.clone();
  EXPECT_THAT(floats_in(clone.call("accumulate", {tensor_of({1, 1})})), ElementsAre(2, 2));
  clone.set_attribute("weight", tensor_of({5, 5}));
  clone.call("get_constant").to_tensor().mutable_data<float>()[0] = 0;

  EXPECT_THAT(settled_result(clone), ElementsAre(5, 5));
  EXPECT_THAT(settled_result(module), ElementsAre(2, 3));
  EXPECT_THAT(floats_in(module.get_attribute("total")), ElementsAre(1, 1));
  EXPECT_THAT(floats_in(module.call("get_constant")), ElementsAre(7));
}

TEST(Seeds, AreGivenDrawnOrDerived) {
  Options options;
  options.seed = 42;
  Module module = load(stateful_model(), options);
  EXPECT_EQ(module.rng_state().seed, 42);
  const uint64_t first_clones = module.clone().rng_state().seed;
  EXPECT_NE(first_clones, 42);
  EXPECT_NE(first_clones, module.clone().rng_state().seed);
  EXPECT_EQ(first_clones, load(stateful_model(), options).clone().rng_state().seed);
  EXPECT_NE(load(stateful_model()).rng_state().seed, load(stateful_model()).rng_state().seed);
  module.set_rng_state({1, 8});
  EXPECT_EQ(module.rng_state().offset, 8);
}

template <class T, class Given>
Module load_with(T Options::*option, Given value) {
  Options options;
  options.*option = value;
  return load(stateful_model(), options);
}

TEST(Options, AreChecked) {
  EXPECT_THROW_SAYING(load_with(&Options::threads, 0), Error, "at least 1");
  EXPECT_THROW_SAYING(load_with(&Options::tier, "fast"), Error, "'fast'");
  EXPECT_THROW_SAYING(load_with(&Options::isa, "mmx"), Error, "mmx");
  EXPECT_THROW_SAYING(load_with(&Options::device, "mps"), Unsupported, "'mps'");
  EXPECT_THROW_SAYING(load_with(&Options::profile, "no-such-profile"), Error, "no-such-profile");
  EXPECT_THROW_SAYING(load_with(&Options::guard_failure_rate, 1.5), Error, "between 0 and 1");
}

TEST(Options, TheInterpreterTierNeverSpecializes) {
  Module module = load_with(&Options::tier, "interpreter");
  EXPECT_THAT(settled_result(module), ElementsAre(2, 3));
  EXPECT_EQ(module.stats().versions, 0);
}

}  // namespace
}  // namespace rushlight::fixtures
