#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;

class IndexedKernels : public testing::Test {
 protected:
  Value exact(const Shape& sizes, DType dtype = DType::F32) { return exact_values(dtype, sizes, random_); }
  Value indices(const Shape& sizes, int64_t limit) {
    std::vector<double> numbers(Layout::contiguous(DType::I64, sizes).numel());
    for (double& number : numbers) number = static_cast<double>(random_() % limit);
    return tensor_of(DType::I64, sizes, numbers);
  }

  std::mt19937 random_{1};
};

TEST_F(IndexedKernels, GatherAndScatterFollowTheirIndices) {
  for (const DType dtype : {DType::F32, DType::F64, DType::I64}) {
    EXPECT_GT(
        check_compiled(returning("(x * 2).gather(1, y) + 1, x[y[0] % 5 - 5], x.gather(1, y).sum([1]) + 0, "
                                 "x.scatter_add(1, y, x) + 0, x.scatter_reduce(1, y, x, 'amax') + 0, "
                                 "x.scatter(1, y[:, :1], x + 1).gather(1, y)"),
                       {exact({5, 40}, dtype), indices({5, 33}, 40)}),
        0);
  }
}

TEST_F(IndexedKernels, WholeRowsMoveAtEveryWidthAndDtype) {
  for (const DType dtype : arithmetic_dtypes) {
    for (const int64_t width : {1, 3, 37}) {
      const Values arguments{exact({7, width}, dtype), indices({7}, 7)};
      EXPECT_GT(check_compiled(returning("x[y], x.t()[:, y], x.index_copy(0, y[:1], x[1:2])"), arguments), 0);
      if (element_size(dtype) >= 4) check_compiled(returning("x.index_add(0, y, x) + 0"), arguments);
    }
  }
}

TEST_F(IndexedKernels, OnTheCpuTheLastOfEqualIndicesWins) {
  if (compiled_targets()[0].gpu) GTEST_SKIP() << "a GPU's threads have no order";
  EXPECT_GT(check_compiled(returning("x.flatten().scatter(0, y, (x.t() * x[:, 0]).flatten())"),
                           {exact({20, 3}), indices({60}, 4)}),
            0);
}

TEST_F(IndexedKernels, ABadIndexIsAnErrorAndCommitsNothing) {
  for (const char* use : {"x.gather(0, y)", "x.scatter_add(0, y, x)", "x[y]"}) {
    TestModule module(fmt::format("def forward(self, x: Tensor, y: Tensor):\n  self.total.add_({})\n", use),
                      {{"total", tensor_of(DType::F32, {2}, {0, 0})}}, compiled_targets()[0]);
    const Value x = exact({2});
    for (int call = 0; call < 5; ++call) {
      module.call({x, indices({2}, 2)});
      const Value before = copy_of(module.root());
      for (const double bad : {2.0, -3.0, 0x1p40}) {
        EXPECT_THAT(
            [&] {
              module.call({x, tensor_of(DType::I64, {2}, {0, bad})});
            },
            testing::ThrowsMessage<Error>(HasSubstr("out of range")));
      }
      EXPECT_TRUE(indistinguishable(module.root(), before));
    }
    EXPECT_GT(module.counters().optimized_calls, 0);
  }
}

}  // namespace
}  // namespace rushlight::core
