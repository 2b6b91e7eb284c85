#include <cmath>
#include <cstdlib>

#include "tests/api/allocation/counting_heap.h"
#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

Floats wave(size_t count) {
  Floats elements(count);
  for (size_t i = 0; i < count; ++i) elements[i] = 0.2F * std::sin(static_cast<float>(i));
  return elements;
}

float first_element(const Value& value) { return *value.to_tensor().data<float>(); }

/// `step` makes its arguments, calls the module and reads the result.
template <class Step>
void expect_real_time(const Module& module, const Step& step) {
  constexpr uint64_t calls = 50;
  for (int call = 0; call < 20; ++call) step();
  const Stats before = module.stats();
  const uint64_t requests_before = heap_requests();
  float sum = 0;
  for (uint64_t call = 0; call < calls; ++call) sum += step();
  const uint64_t requests = heap_requests() - requests_before;
  const Stats after = module.stats();

  EXPECT_EQ(requests, 0);
  EXPECT_TRUE(std::isfinite(sum));
  EXPECT_EQ(after.optimized_calls - before.optimized_calls, calls);
  EXPECT_EQ(after.interpreted_ops, before.interpreted_ops);
  EXPECT_GE(after.kernel_launches - before.kernel_launches, calls);
}

TEST(HotCall, AppendsToALargeCacheThroughAHostOperator) {
  constexpr int64_t rows = 16384;
  constexpr int64_t width = 1024;
  register_operator("cache::put_(Tensor(a!) row, Tensor x) -> ()", [](Span<Value> arguments) {
    std::copy_n(arguments[1].to_tensor().data<float>(), width,
                arguments[0].to_tensor().mutable_data<float>());
    return Value();
  });
  Module module =
      load("def f(cache, x, at: int):\n  ops.cache.put_(cache[at], x * 2)\n  return (cache[:4] * x).sum()");
  const Tensor cache = Tensor::zeros({rows, width});
  const Floats input = wave(width);
  int64_t at = 0;
  expect_real_time(module,
                   [&] { return first_element(module(cache, Tensor::borrow(input.data(), {width}), at++)); });
  EXPECT_EQ(cache.data<float>()[(at - 1) * width + 1], 2 * input[1]);
}

TEST(HotCall, OfAPreparedAmplifierTakesAnyShorterBlock) {
  Module module = load(R"(def f(dry, h, c, w_ih, w_hh):
  wet, h, c = torch.lstm(dry, [h, c], [w_ih, w_hh], False, 1, 0.0, False, False, False)
  return wet.sum([2], True) + dry, h, c
)");
  const Method amplifier = module.method("f");
  const Floats numbers = wave(2048);
  const auto input = [&](auto... sizes) { return Tensor::borrow(numbers.data(), {int64_t{sizes}...}); };
  const Tensor state = input(1, 1, 20);
  const Tensor w_ih = input(80, 1);
  const Tensor w_hh = input(80, 20);
  for (const int64_t block : {64, 128, 256, 2048})
    amplifier.prepare({input(block, 1, 1), state, state, w_ih, w_hh});
  const auto process = [&](int64_t block) { amplifier.call({input(block, 1, 1), state, state, w_ih, w_hh}); };
  for (int call = 0; call < 2; ++call) process(2048);
  const uint64_t compiled_before = module.compiled_calls();
  const uint64_t requests_before = heap_requests();
  for (int64_t block = 1; block <= 2048; block += 23) process(block);
  EXPECT_EQ(heap_requests(), requests_before);
  EXPECT_EQ(module.compiled_calls() - compiled_before, 90);
}

TEST(HotCall, RunsALoopOverNumbersAsNativeCode) {
  Module module = load(R"(def f(n: int):
  total = 0.
  for i in range(n):
    q, r = divmod(i, 7)
    total += math.sin(q) * r
  return total
)");
  expect_real_time(module, [&] { return static_cast<float>(module(3000).to_double()); });
}

TEST(HotCall, TakesViewsAndWritesToTheCallersColumns) {
  const Module module = load("def f(x): return x.exp() * 2");
  const Method method = module.method("f");
  const Floats input = wave(12);
  Floats output(12);
  expect_real_time(module, [&] {
    const Tensor columns = Tensor::borrow(output.data(), {4, 3}).permute({1, 0});
    method.call_into({Tensor::borrow(input.data(), {12}).reshape({3, -1})}, {columns});
    return output[3];
  });
  EXPECT_FLOAT_EQ(output[3], 2 * std::exp(input[1]));
}

TEST(HotCall, TheCountSeesTheLibrarysAllocations) {
  const uint64_t before = heap_requests();
  const Tensor tensor = Tensor::zeros({100});
  EXPECT_GT(heap_requests(), before);
}

TEST(HotCall, OfAnLstmCellWithItsStateInAttributes) {
  Archive archive(R"(class M(Module):
  __parameters__ = ["w_x", "w_h", ]
  __buffers__ = ["h", "c", ]
  w_x : Tensor
  w_h : Tensor
  h : Tensor
  c : Tensor
  steps : int
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    h, c, = torch.lstm_cell(x, [self.h, self.c], self.w_x, self.w_h)
    _0 = torch.copy_(self.h, h)
    self.c = c
    self.steps = torch.add(self.steps, 1)
    return h
)");
  archive.set_root({{"w_x", archive.tensor({64, 5}, wave(320))},
                    {"w_h", archive.tensor({64, 16}, wave(1024))},
                    {"h", archive.tensor({1, 16}, wave(16))},
                    {"c", archive.tensor({1, 16}, wave(16))},
                    {"steps", pickle::integer(0)}});
  Module module = load(archive.bytes());
  const Floats input = wave(5);
  expect_real_time(module, [&] { return first_element(module(Tensor::borrow(input.data(), {1, 5}))); });
  EXPECT_EQ(module.get_attribute("steps").to_int(), module.stats().calls);
}

TEST(HotCall, OfAConvolutionThroughAMethodHandle) {
  const Module module =
      load("def f(x: Tensor, w: Tensor):\n  return torch.relu(torch.conv1d(x, w, None, [1], [1]))\n");
  const Method method = module.method("f");
  const Floats elements = wave(160);
  const Tensor x = Tensor::borrow(elements.data(), {1, 4, 40});
  const Tensor w = Tensor::borrow(elements.data(), {8, 4, 3}).clone();
  expect_real_time(module, [&] { return first_element(method(x, w)); });
}

TEST(HotCall, OfStridedConvolutionsAtAnyLengthUpToTheLargestSeen) {
  Module module = load(R"(
def f(x: Tensor, w: Tensor):
  return torch.conv1d(torch.conv1d(x, w, None, [2], [1]).relu(), w, None, [2], [1]).sum([2])
)");
  const Floats elements = wave(2000);
  const Tensor w = Tensor::borrow(elements.data(), {4, 4, 3}).clone();
  int64_t call = 0;
  expect_real_time(module, [&] {
    // The calls that warm up are all longer than those that are counted.
    const int64_t length = ++call <= 20 ? 480 + call : 5 + call * 97 % 470;
    return first_element(module(Tensor::borrow(elements.data(), {1, 4, length}), w));
  });
}

TEST(HotCall, WithSizesFromDataUpToTheLargestSeen) {
  Module module = load(R"(
def f(x: Tensor, bound: float):
  picked = x[x > bound]
  return torch._unique2(picked.sort()[0].cumsum(0), True)[0].sum()
)");
  const Floats elements = wave(1000);
  int call = 0;
  expect_real_time(module, [&] {
    const double bound = ++call <= 20 ? -0.1 - 0.01 * call : 0.19 - call * 7 % 29 * 0.01;
    return first_element(module(Tensor::borrow(elements.data(), {1000}), bound));
  });
}

TEST(HotCall, WhoseResultHasANewSizeAmongThoseSeen) {
  Module module = load("def f(x): return x[x > -1] * 2");
  const Floats elements = wave(1000);
  const auto step = [&](int64_t length) {
    return first_element(module(Tensor::borrow(elements.data(), {length})));
  };
  // Results are recycled by their size, in four steps for each doubling.
  for (int64_t length = 1000; length > 0; length = length * 7 / 8) step(length);
  for (int64_t length = 1000; length > 0; length = length * 7 / 8) step(length);
  int64_t call = 0;
  expect_real_time(module, [&] { return step(1 + ++call * 97 % 1000); });
}

TEST(HotCall, ThatTakesForcesFromAutograd) {
  Module module = load(R"(
def forces(positions: Tensor, pairs: Tensor):
  positions.requires_grad_()
  energy = (positions[pairs[0]] - positions[pairs[1]]).square().sum([1]).exp().sum()
  return torch.autograd.grad([energy], [positions])
)");
  const Floats positions = wave(12);
  const std::array<int64_t, 6> pairs{0, 0, 1, 1, 2, 3};
  expect_real_time(module, [&] {
    return first_element(
        module(Tensor::borrow(positions.data(), {4, 3}), Tensor::borrow(pairs.data(), {2, 3}))[0]);
  });
}

TEST(HotCall, WithContainersAndDefaultsByName) {
  Module module = load(R"(
def a_name_too_long_for_a_small_string(xs: List[Tensor], gain: float, dims: List[int] = [0]):
  return xs[0] * gain + xs[1], (xs[0].sum(dims), 3)
)");
  const Floats elements = wave(32);
  expect_real_time(module, [&] {
    const Value pair =
        Value::tuple({Tensor::borrow(elements.data(), {16}), Tensor::borrow(&elements[16], {16})});
    const Value result = module.call("a_name_too_long_for_a_small_string", {pair, 2});
    return first_element(result[0]) + first_element(result[1][0]);
  });
}

TEST(HotCall, ThatStoresABorrowedArgument) {
  Archive archive(R"(class M(Module):
  last : Tensor
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    change = torch.sub(x, self.last)
    self.last = x
    return change
)");
  archive.set_root({{"last", archive.tensor({8}, wave(8))}});
  Module module = load(archive.bytes());
  const Floats input = wave(8);
  expect_real_time(module, [&] { return first_element(module(Tensor::borrow(input.data(), {8}))); });
}

/// Published models, which are not part of the project: RUSHLIGHT_CORPUS/<name>/model.pt.
class HotCallOfAPublishedModel : public testing::Test {
 protected:
  void SetUp() override {
    if (folder_ == nullptr) GTEST_SKIP() << "RUSHLIGHT_CORPUS is not set";
  }
  Module load_named(const std::string& name) const {
    Options options;
    options.background_compile = false;
    return Module::load(std::string(folder_) + "/" + name + "/model.pt", options);
  }

 private:
  const char* folder_ = std::getenv("RUSHLIGHT_CORPUS");
};

TEST_F(HotCallOfAPublishedModel, WalkingPolicy) {
  Module module = load_named("unitree-g1");
  const Floats input = wave(47);
  expect_real_time(module, [&] { return first_element(module(Tensor::borrow(input.data(), {1, 47}))); });
}

TEST_F(HotCallOfAPublishedModel, VoiceDetector) {
  Module module = load_named("silero-vad");
  const Floats input = wave(512);
  expect_real_time(module, [&] {
    return first_element(module(Tensor::borrow(input.data(), {1, 512}), 16000));
  });
}

}  // namespace
}  // namespace rushlight::fixtures
