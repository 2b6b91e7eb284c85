#include <gmock/gmock.h>
#include <malloc.h>

#include <fstream>

#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

const std::string script = "def f(x): return torch.softmax(x * 2, 0) + x.sum()";

int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int executable_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.at(line.find(' ') + 3) == 'x' ? 1 : 0;
  return count;
}

TEST(Memory, StaysFlatAsSizesChange) {
  Module module = load(script);
  const Floats elements(1000, 1);
  const auto call = [&](int64_t times) {
    for (int64_t step = 0; step < times; ++step) module(Tensor::borrow(elements.data(), {step * 37 % 1000}));
  };
  call(10'000);
  const Stats warm = module.stats();
  const int64_t before = heap_bytes();
  call(100'000);
  EXPECT_LT(heap_bytes() - before, 1024);
  EXPECT_EQ(module.stats().versions, warm.versions);
  EXPECT_GT(module.stats().optimized_calls - warm.optimized_calls, 99'000);
}

TEST(Memory, UnloadingFreesTheCodeAndAllElse) {
  const auto load_and_unload = [](int times) {
    for (int round = 0; round < times; ++round) {
      Module module = load(round % 2 == 0 ? script : stateful_model());
      const int mappings = executable_mappings();
      module.prepare({tensor_of({1, 2})});
      EXPECT_EQ(module.stats().versions, 1);
      EXPECT_GT(executable_mappings(), mappings);
    }
  };
  const int mappings = executable_mappings();
  load_and_unload(20);
  const int64_t before = heap_bytes();
  load_and_unload(200);
  EXPECT_LT(heap_bytes() - before, 16 * 1024);
  EXPECT_EQ(executable_mappings(), mappings);
}

}  // namespace
}  // namespace rushlight::fixtures
