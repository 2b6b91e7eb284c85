#include <gmock/gmock.h>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(HostOperator, WritesThroughAViewAndGetsItsDefaults) {
  register_operator("api::scale_(Tensor(a!) x, float by=3.) -> int", [](Span<Value> arguments) {
    *arguments[0].to_tensor().mutable_data<float>() *= static_cast<float>(arguments[1].to_double());
    return Value(7);
  });
  Module module = load("def f(x):\n  y = x + 1\n  return y * torch.ops.api.scale_(y[1])");
  for (int call = 0; call < 5; ++call) EXPECT_THAT(floats_in(module(tensor_of({1, 2}))), ElementsAre(14, 63));
  EXPECT_GT(module.stats().optimized_calls, 0);
}

TEST(HostOperator, ABorrowedResultIsCopied) {
  static Floats elements;
  register_operator("api::next() -> Tensor", [](Span<Value>) {
    elements = {elements.empty() ? 1 : elements[0] + 1};
    return Value(Tensor::borrow(elements.data(), {1}));
  });
  EXPECT_THAT(floats_in(load("def f(): return torch.cat([ops.api.next(), ops.api.next()])")()),
              ElementsAre(1, 2));
}

TEST(HostOperator, AnExceptionComesWithTheScriptsStack) {
  register_operator("api::check(int n) -> ()",
                    [](Span<Value>) -> Value { throw std::out_of_range("too far"); });
  Module module = load("def f(n: int):\n  ops.api.check(n)");
  EXPECT_THAT([&] { module(3); },
              ThrowsMessage<Error>(AllOf(HasSubstr("api::check(3): too far"), HasSubstr(":2 in f"))));
  EXPECT_THROW(register_operator("api::check(int n) -> ()", nullptr), Error);
}

}  // namespace
}  // namespace rushlight::fixtures
