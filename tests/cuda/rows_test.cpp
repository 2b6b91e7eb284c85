// The GPU's kernels that work along rows: softmax, normalization, attention, scans, sorting, compaction and
// elimination.

#include <gmock/gmock.h>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

class GpuRows : public testing::Test {
 protected:
  Value exact(const Shape& sizes, DType dtype = DType::F32) { return exact_values(dtype, sizes, random_); }
  Value awkward(const Shape& sizes, DType dtype = DType::F32) {
    return awkward_values(dtype, sizes, random_);
  }

  /// Compares every call with the interpreter's, and returns the launches of the optimized one.
  static uint64_t launches_of(const std::string& expression, const Values& arguments) {
    TestModule reference(returning(expression), {}, interpreted());
    TestModule module(returning(expression), {}, compiled_targets()[0]);
    for (int call = 0; call < 3; ++call)
      EXPECT_TRUE(indistinguishable(module.call(arguments), reference.call(arguments), 1e-5)) << expression;
    EXPECT_EQ(module.last().interpreted_ops, 0) << module.graph();
    EXPECT_EQ(module.counters().host_fallbacks, 0);
    return module.last().kernel_launches;
  }

  std::mt19937 random_{1};
};

TEST_F(GpuRows, SoftmaxAndNormalizationAreOneKernelEach) {
  for (const Shape& sizes :
       {Shape{1, 96}, Shape{70, 33}, Shape{3, 11, 200}, Shape{5, 2051}, Shape{64, 4100}}) {
    const Values arguments{exact(sizes), exact({sizes.back()})};
    for (const char* expression :
         {"(x * 2 + y).softmax(-1)", "x.log_softmax(-1)", "torch.layer_norm(x + 1, y.size(), y, y)",
          "x * torch.rsqrt((x * x).mean([-1], True) + 1e-6) * y"})
      EXPECT_EQ(launches_of(expression, arguments), 1) << expression << " of " << to_string(sizes);
  }
  EXPECT_EQ(launches_of("(x + y).softmax(-1)", {exact({2, 3, 20, 40}), exact({2, 1, 1, 40})}), 1);
  EXPECT_EQ(launches_of("x.softmax(-1)", {awkward({40, 17}), exact({})}), 1);
  EXPECT_EQ(launches_of("torch.group_norm(x, 4, y, y)", {exact({1, 8, 7, 7}), exact({8})}), 1);
}

TEST_F(GpuRows, AFusedRowDrawsAndCountsPositionsAsTheCpuDoes) {
  EXPECT_EQ(launches_of("torch.dropout(x.softmax(-1), 0.5, True)", {exact({70, 50}), exact({})}), 1);
  EXPECT_EQ(launches_of("(x + torch.arange(7000.).view([70, 100]) / 1024).softmax(-1)",
                        {exact({70, 100}), exact({})}),
            1);
}

TEST_F(GpuRows, AttentionIsOneKernelAfterItsScaling) {
  const Value heads = exact({2, 2, 37, 40});
  const std::string attend = "torch.scaled_dot_product_attention(x, ";
  EXPECT_EQ(launches_of(attend + "y, y[:, :, :, 5:14])", {heads, exact({2, 2, 70, 40})}), 2);
  EXPECT_EQ(launches_of(attend + "y, y, None, 0., True)", {heads, exact({2, 2, 70, 40})}), 2);
  EXPECT_EQ(launches_of(attend + "y, y, enable_gqa=True)", {exact({1, 4, 33, 128}), exact({1, 2, 33, 128})}),
            2);
  EXPECT_EQ(launches_of(attend + "x, x, y)", {heads, exact({2, 1, 37, 37})}), 2);
  // Some queries see no key at all.
  launches_of(attend + "x, x, y > 3.8)", {heads, exact({37, 37})});
  launches_of(attend + "x, x, y)", {heads, awkward({37, 37})});
}

TEST_F(GpuRows, ScansAreRightForThreadsWarpsAndChunks) {
  for (const DType dtype : {DType::F32, DType::F64, DType::I32, DType::I64, DType::BF16}) {
    for (const Shape& sizes : {Shape{40, 7}, Shape{3, 301}, Shape{2, 3001}}) {
      check_compiled(
          returning("x.cumsum(1), x.t().cumsum(0), x.cumsum(0), y.cummax(1), y.t().cummin(0), y.cumprod(1)"),
          {exact(sizes, dtype), awkward(sizes, dtype)});
    }
  }
}

TEST_F(GpuRows, SortingIsStableAndPutsNanLast) {
  for (const DType dtype : {DType::F32, DType::F64, DType::I32, DType::I64, DType::F16}) {
    for (const Shape& sizes : {Shape{5, 1}, Shape{3, 32}, Shape{2, 33}, Shape{2, 301}}) {
      check_compiled(
          returning(
              "x.sort(1), y.sort(1, True), x.t().sort(0, True), y.topk((y.size(1) + 2) // 3), x.median(1)"),
          {exact(sizes, dtype), awkward(sizes, dtype)});
    }
  }
}

TEST_F(GpuRows, SmallMatricesAreFactoredOnTheDevice) {
  for (const int64_t rows : {1, 3, 37}) {
    const Values arguments{exact({9, rows, rows}, DType::F64), exact({9, rows, 2}, DType::F64)};
    launches_of(
        "torch.linalg_solve(x + 1 / 16, y), torch.linalg_solve(x + 1 / 16, y.mT, left=False), x.det(), "
        "torch.linalg_lu_factor_ex(y), torch.linalg_lu_factor_ex(y.mT)",
        arguments);
    launches_of(
        "torch.linalg_cholesky(x @ x.mT + torch.eye(x.size(1))), torch.linalg_cholesky_ex(x.abs())[1]",
        arguments);
  }
  const Value singular = tensor_of(DType::F32, {3, 3}, {1, 0, 2, 2, 0, 4, 0, 0, 1});
  launches_of("torch.linalg_lu_factor_ex(x), torch.linalg_cholesky_ex(x)", {singular, singular});
}

TEST_F(GpuRows, CompactionKeepsTheOrder) {
  for (const Shape& sizes : {Shape{7}, Shape{3, 50}, Shape{3, 41, 37}})
    check_compiled(returning("(x > 1).nonzero(), y[x < 0], x.masked_select(y > 3)"),
                   {exact(sizes), exact(sizes)});
}

}  // namespace
}  // namespace rushlight::core
