#include <thread>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;

constexpr int calls_to_get_hot = 5;

TEST(Call, FillsInDefaultsAndFitsArguments) {
  Module module =
      load("def f(a: float, b: List[int], c: Tuple[float, int], d: int = 4):\n  return a, b, c, d\n");
  EXPECT_EQ(module(1, Value::tuple({2}), Value::list({3, 3})).text(), "(1., [2], (3., 3), 4)");
  EXPECT_EQ(module.call("f", {0.5, Value::list({}), Value::tuple({3, 3}), 5}).text(),
            "(0.5, [], (3., 3), 5)");
}

TEST(Call, AMutableDefaultIsFreshEachTime) {
  Module module = load("def f(seen: List[int] = [1]):\n  seen.append(2)\n  return len(seen)\n");
  for (int call = 0; call < calls_to_get_hot; ++call) EXPECT_EQ(module().to_int(), 2);
}

TEST(Call, WrongArgumentsShowTheSignatureAndTheValues) {
  Module module = load("def forward(x: Tensor, n: int = 1) -> Tensor:\n  return x * n\n");
  const Tensor x = tensor_of({1, 2});
  EXPECT_THROW_SAYING(module(), Error,
                      "'x' is missing: expected forward(x: Tensor, n: int = 1) -> Tensor, but got forward()");
  EXPECT_THROW_SAYING(module(x, 1, 2), Error, "too many arguments");
  EXPECT_THROW_SAYING(module(x, 0.5), Error, "'n' must be int");
  EXPECT_THROW_SAYING(module(x, 0.5), Error, "but got forward(float32[2], 0.5)");
  EXPECT_THROW_SAYING(module.call("backward"), Error, "no method 'backward'; it has forward");
  EXPECT_THAT(floats_in(module(x, 3)), ElementsAre(3, 6));
}

TEST(Call, AMissingOperatorFailsOnlyTheCallThatReachesIt) {
  Module module =
      load("def f(x: Tensor, use: bool):\n  if use:\n    x = torch.no_such_thing(x)\n  return x\n");
  EXPECT_THAT(module.missing_operators(), ElementsAre("aten::no_such_thing"));
  EXPECT_THROW_SAYING(module(tensor_of({1}), true), Unsupported, "no_such_thing");
  EXPECT_THAT(floats_in(module(tensor_of({1}), false)), ElementsAre(1));
}

TEST(Call, RunsIrText) {
  const Module module = load("graph(%x : Tensor):\n  %y : Tensor = aten::neg(%x)\n  return (%y)\n");
  EXPECT_THAT(floats_in(module.method("forward")(tensor_of({1}))), ElementsAre(-1));
  EXPECT_THAT(module.method("forward").graph("source"), testing::HasSubstr("aten::neg"));
}

TEST(Call, ResultsAndMethodsOutliveTheirModule) {
  std::optional<Method> method = load(stateful_model()).method("forward");
  std::vector<Value> results;
  for (int call = 0; call < calls_to_get_hot; ++call) {
    results.push_back((*method)(tensor_of({1, static_cast<float>(call)})));
  }
  method.reset();
  for (int call = 0; call < calls_to_get_hot; ++call) {
    EXPECT_THAT(floats_in(results[call]), ElementsAre(2, 3 * call));
  }
}

TEST(Call, CallsOnOneModuleTakeTurns) {
  Module module = load(stateful_model());
  const auto work = [&] {
    for (int call = 0; call < 500; ++call) module.call("accumulate", {tensor_of({1, 2})});
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_THAT(floats_in(module.get_attribute("total")), ElementsAre(1000, 2000));
}

TEST(Borrowing, WritesAndViewsReachTheHostsMemory) {
  Module module = load("def f(x: Tensor):\n  x.add_(1)\n  return x[1:]\n");
  float memory[] = {0, 10};
  for (int call = 1; call <= calls_to_get_hot; ++call) {
    EXPECT_EQ(module(Tensor::borrow(memory, {2})).to_tensor().data<float>(), memory + 1);
    EXPECT_THAT(memory, ElementsAre(call, 10 + call));
  }
  EXPECT_THROW_SAYING(module(Tensor::borrow(std::as_const(memory), {2})), Error, "read-only");
  EXPECT_EQ(memory[0], calls_to_get_hot);
}

TEST(Borrowing, OneTensorPassedTwiceIsOneTensor) {
  Module module = load("def f(x: Tensor, ys: List[Tensor]):\n  x.unsqueeze_(0)\n  return ys[0].dim()\n");
  float memory[] = {0};
  const Tensor x = Tensor::borrow(memory, {1});
  EXPECT_EQ(module(x, Value::list({x})).to_int(), 2);
}

TEST(Borrowing, AModuleKeepsACopyOfWhatItStores) {
  Module module = load(stateful_model());
  float memory[] = {0, 0};
  const Tensor borrowed = Tensor::borrow(memory, {2});
  for (int call = 1; call <= calls_to_get_hot; ++call) {
    memory[1] = static_cast<float>(call);
    EXPECT_THAT(floats_in(module.call("keep", {borrowed})), ElementsAre(call - 1));
    EXPECT_EQ(borrowed.data<float>(), memory);
  }
  memory[1] = 50;
  EXPECT_THROW_SAYING(module.call("keep", {borrowed, true}), Error, "as asked");
  memory[1] = 60;
  EXPECT_THAT(floats_in(module.get_attribute("last")), ElementsAre(50));
}

TEST(Borrowing, AnOwnedTensorIsSharedInstead) {
  Module module = load(stateful_model());
  Tensor owned = tensor_of({0, 1});
  module.call("keep", {owned});
  owned.mutable_data<float>()[1] = 2;
  EXPECT_THAT(floats_in(module.get_attribute("last")), ElementsAre(2));
}

}  // namespace
}  // namespace rushlight::fixtures
