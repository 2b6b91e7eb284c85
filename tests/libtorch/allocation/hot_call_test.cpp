#include "tests/api/allocation/counting_heap.h"
#include "tests/libtorch/fixtures.h"

namespace rushlight::fixtures {
namespace {

/// Gradients are on, and the parameters require them.
void expect_off_the_heap(const torch::jit::Module& module, const std::function<torch::IValue()>& make_input) {
  std::vector<torch::IValue> inputs(1);
  const auto step = [&] {
    inputs[0] = make_input();
    const torch::IValue result = module.forward(inputs);
    const torch::Tensor tensor =
        result.isTensor() ? result.toTensor() : result.toGenericDict().at("energy").toTensor();
    EXPECT_TRUE(std::isfinite(*tensor.data_ptr<float>()));
  };
  warm_up(module, step);
  const uint64_t compiled = module.compiled_calls();
  const uint64_t requests = heap_requests();
  for (int call = 0; call < 50; ++call) step();
  EXPECT_EQ(heap_requests() - requests, 0);
  EXPECT_EQ(module.compiled_calls() - compiled, 50);
}

std::array<float, 3> position{1, 2, 3};

TEST(UndifferentiatedCall, OfAPureModule) {
  expect_off_the_heap(load_model("net"), [] { return torch::from_blob(position.data(), {3}); });
  expect_off_the_heap(load_model("net"),
                      [] { return torch::from_blob(position.data(), {3}, torch::requires_grad()); });
}

TEST(UndifferentiatedCall, OfAModuleWithAState) {
  expect_off_the_heap(load_model("recurrent"), [] { return torch::from_blob(position.data(), {3}); });
}

TEST(UndifferentiatedCall, OfAModuleThatTakesItsOwnGradients) {
  expect_off_the_heap(load_model("potential"), [] {
    c10::Dict<std::string, torch::Tensor> input;
    input.insert("positions", torch::from_blob(position.data(), {1, 3}));
    return input;
  });
}

TEST(Elements, AreReadAndWrittenOffTheHeap) {
  const torch::Tensor table = torch::zeros({2, 2});
  const auto step = [&] { table[0][1] = table[0][1].item<float>() + 1; };
  step();
  const uint64_t requests = heap_requests();
  for (int count = 0; count < 50; ++count) step();
  EXPECT_EQ(heap_requests() - requests, 0);
  EXPECT_EQ(table.sum().item<float>(), 51);
}

}  // namespace
}  // namespace rushlight::fixtures
