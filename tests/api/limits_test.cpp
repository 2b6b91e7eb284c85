#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int64_t forever = INT64_MAX;
constexpr uint64_t mebibyte = 1 << 20;

/// Interrupts the module's calls for as long as it lives.
std::jthread keep_interrupting(const Module& module) {
  return std::jthread([module = module](const std::stop_token& stop) mutable {
    while (!stop.stop_requested()) {
      module.interrupt();
      std::this_thread::yield();
    }
  });
}

Options limited_to(uint64_t bytes) {
  Options options;
  options.memory_limit = bytes;
  return options;
}

TEST(Interrupt, StopsLoopsAndRecursionInEveryTierAndLeavesTheModuleUsable) {
  for (const char* tier : {"auto", "interpreter"}) {
    Options options;
    options.tier = tier;
    Module module = load(R"(
def branch(depth: int) -> int:
    return 1 if depth == 0 else branch(depth - 1) + branch(depth - 1)
def count(trips: int):
    total = 0
    for i in range(trips):
        total += i % 3
    return total
def forward(x: Tensor, trips: int):
    for i in range(trips):
        x = torch.relu(x * -1.0) + 1.0
    return x
)",
                         options);
    for (int trips = 1; trips < 8; ++trips) module(tensor_of({1, 2}), trips);
    {
      const std::jthread interrupter = keep_interrupting(module);
      EXPECT_THROW(module(tensor_of({1, 2}), forever), Interrupted);
      EXPECT_THROW(module.call("count", {forever}), Interrupted);
      EXPECT_THROW(module.call("branch", {100}), Interrupted);
    }
    EXPECT_THAT(floats_in(module(tensor_of({-3, 2}), 1)), ElementsAre(4, 1));
    EXPECT_EQ(module.call("count", {4}).to_int(), 3);
    EXPECT_EQ(module.call("branch", {3}).to_int(), 8);
  }
}

TEST(Interrupt, DoesNotReachALaterCall) {
  Module module = load("def forward(x): return x + 1");
  module.interrupt();
  EXPECT_THAT(floats_in(module(tensor_of({1}))), ElementsAre(2));
}

TEST(MemoryLimit, FailsTheCallThatPassesItAndNoOther) {
  Module module = load(R"(
def hoard(count: int):
    items = [0]
    for i in range(count):
        items.append(i)
    return len(items)
def forward(count: int):
    return torch.ones([count]).sum()
)",
                       limited_to(4 * mebibyte));
  const auto names_the_limit = ThrowsMessage<Error>(HasSubstr("memory limit of 4194304 bytes"));
  for (int round = 0; round < 5; ++round) {
    EXPECT_THAT([&] { module(int64_t{1} << 32); }, names_the_limit);
    EXPECT_THAT(floats_in(module(1000)), ElementsAre(1000));
  }
  EXPECT_THAT([&] { module.call("hoard", {forever}); }, names_the_limit);
  EXPECT_EQ(module.call("hoard", {10}).to_int(), 11);
  EXPECT_THAT([&] { module.clone().call("hoard", {forever}); }, names_the_limit);
}

TEST(MemoryLimit, CountsResultsUntilTheyAreReleased) {
  Module module = load("def forward(count: int): return torch.ones([count])", limited_to(4 * mebibyte));
  Value held = module(3 * mebibyte / 4);
  EXPECT_THROW(module(mebibyte / 2), Error);
  held = nullptr;
  EXPECT_EQ(module(mebibyte / 2).to_tensor().numel(), mebibyte / 2);
}

TEST(MemoryLimit, CountsWeights) {
  Archive archive(R"(class M(Module):
  __parameters__ = ["weight", ]
  weight : Tensor
  def forward(self: __torch__.M) -> Tensor:
    return torch.sum(self.weight)
)");
  archive.set_root({{"weight", archive.tensor({270'000}, Floats(270'000, 1))}});
  EXPECT_THAT([&] { load(archive.bytes(), limited_to(mebibyte)); },
              ThrowsMessage<Error>(HasSubstr("memory limit")));
  EXPECT_THAT(floats_in(load(archive.bytes(), limited_to(1'200'000))()), ElementsAre(270'000));
}

}  // namespace
}  // namespace rushlight::fixtures
