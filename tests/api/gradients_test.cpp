#include <gmock/gmock.h>

#include <thread>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;

TEST(Recording, OutlivesItsModuleAndItsBorrowedArguments) {
  std::optional<Recording> call;
  {
    const Floats elements{1, 2};
    call = load("def f(x, n: int, y): return x * x * n, n")
               .method("f")
               .vjp({Tensor::borrow(elements.data(), {2}), 3, tensor_of({0})});
  }
  EXPECT_THAT(floats_in(call->result()[0]), ElementsAre(3, 12));
  for (int repeat = 0; repeat < 4; ++repeat) {
    const Gradients gradients = call->backward({tensor_of({1, -1}), nullptr});
    EXPECT_THAT(floats_in(gradients.inputs.at(0)), ElementsAre(6, -12));
    EXPECT_TRUE(gradients.inputs.at(1).is_none());
  }
  EXPECT_THROW(call->backward({}), Error);
}

TEST(Recording, NamesAParameterThatRequiresNoGradient) {
  const Gradients gradients =
      load(stateful_model()).method("forward").vjp({tensor_of({1, 1})}).backward({tensor_of({1, 2})});
  EXPECT_THAT(floats_in(gradients.inputs.at(0)), ElementsAre(2, 6));
  ASSERT_EQ(gradients.parameters.size(), 1);
  EXPECT_EQ(gradients.parameters[0].first, "weight");
  EXPECT_TRUE(gradients.parameters[0].second.is_none());
}

TEST(Recording, ClonesShareBackwardGraphsSideBySide) {
  const Module module = load("def f(x): return (x * x).exp().sum()");
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([clone = module.clone()] {
      const float one = 1;
      for (int call = 0; call < 200 || clone.stats().optimized_calls == 0; ++call) {
        const Value slope =
            clone.method("f").vjp({tensor_of({0, 1})}).backward({Tensor::borrow(&one, {})}).inputs[0];
        ASSERT_THAT(floats_in(slope), ElementsAre(0, testing::FloatEq(5.4365637F)));
      }
    });
  }
}

TEST(Marks, TheHostMarksBorrowedAndOwnedArguments) {
  Module module = load("def f(x): return torch.autograd.grad([(x * x).sum()], [x])");
  const Floats elements{1, 2};
  for (Tensor x : {Tensor::borrow(elements.data(), {2}), tensor_of(elements)}) {
    EXPECT_THROW(module(x), Error);
    x.set_requires_grad();
    for (int call = 0; call < 3; ++call) EXPECT_THAT(floats_in(module(x)[0]), ElementsAre(2, 4));
  }
  EXPECT_GT(module.stats().optimized_calls, 2);
  EXPECT_THROW(Tensor::zeros({1}, DType::Int64).set_requires_grad(), Error);
}

}  // namespace
}  // namespace rushlight::fixtures
