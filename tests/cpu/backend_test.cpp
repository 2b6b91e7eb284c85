#include "cpu/backend.h"

#ifdef _WIN32
// windows.h would bring its macros to the whole batch.
extern "C" int VirtualFree(void* first, size_t bytes, unsigned long kind);  // NOLINT
#else
#include <sys/mman.h>
#endif

#include "operators/elementwise/copy.h"
#include "runtime/support/system.h"
#include "tests/backends/harness.h"

namespace rushlight::core {

std::vector<EngineOptions> compiled_targets() {
  std::vector<EngineOptions> targets;
  for (const std::string& isa : available_isas()) targets.emplace_back().isa = isa;
  return targets;
}

namespace {

#ifdef __aarch64__
constexpr bool is_arm = true;
#else
constexpr bool is_arm = false;
#endif

bool forbid_access(std::byte* first, size_t bytes) {
#ifdef _WIN32
  constexpr unsigned long decommit = 0x4000;
  return VirtualFree(first, bytes, decommit) != 0;
#else
  return mprotect(first, bytes, PROT_NONE) == 0;
#endif
}

TEST(CpuKernels, CallTheCLibraryForWhatHasNoVectorForm) {
  std::mt19937 random(2);
  for (const DType dtype : arithmetic_dtypes) {
    EXPECT_GT(check_compiled(returning("torch.pow(x.float(), y), torch.atan2(x, y), x.lgamma()"),
                             {awkward_values(dtype, {131}, random), awkward_values(dtype, {131}, random)}),
              0);
  }
}

TEST(CpuKernels, TailsTouchNothingPastTheLastElement) {
  std::mt19937 random(6);
  const size_t page = page_size();
  std::byte* memory = map_pages(2 * page);
  ASSERT_TRUE(forbid_access(memory + page, page));
  for (const EngineOptions& target : compiled_targets()) {
    for (const DType dtype : arithmetic_dtypes) {
      for (const int64_t count : {1, 3, 7, 19}) {
        const Value edge = Tensor::borrow(memory + page - count * element_size(dtype),
                                          Layout::contiguous(dtype, {count}), true);
        const Value values = exact_values(dtype, {count}, random);
        TestModule module(returning("x.copy_(torch.maximum(x, y)).amax([0])"), {}, target);
        copy_elements(edge.tensor(), values.tensor());
        for (int call = 0; call < 3; ++call) module.call({edge, values});
        EXPECT_GT(module.last().kernel_launches, 0);
        EXPECT_EQ(numbers_of(edge), numbers_of(values));
      }
    }
  }
  unmap_pages(memory, 2 * page);
}

TEST(CpuBackend, RefusesAnUnknownInstructionSet) {
  EXPECT_THROW(make_cpu_backend("sse2"), Error);
  EXPECT_THROW(make_cpu_backend(is_arm ? "avx2" : "neon"), Unsupported);
}

// The tests that ask for `compiled_targets` then prove that NEON code runs.
TEST(CpuBackend, GeneratesTheInstructionsOfThisProcessor) {
  TestModule module(returning("x * y"));
  const Value x = tensor_of(DType::F32, {4}, {1, 2, 3, 4});
  EXPECT_EQ(numbers_of(module.warm_up({x, x})), (std::vector<double>{1, 4, 9, 16}));
  EXPECT_EQ(module.last().kernel_launches, 1);
  EXPECT_EQ(module.last().interpreted_ops, 0);
  EXPECT_GT(count_of(module.graph("assembly"), is_arm ? "fmul v" : "vmulps"), 0) << module.graph("assembly");
  EXPECT_EQ(available_isas().back(), is_arm ? "neon" : "avx2");
}

}  // namespace
}  // namespace rushlight::core
