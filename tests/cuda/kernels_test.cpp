// What only the GPU's kernels have. Those of tests/backends run in this program too.

#include <gmock/gmock.h>

#include <cmath>

#include "cuda/ptx/kernel_emitter.h"
#include "operators/elementwise/copy.h"
#include "tests/backends/harness.h"

namespace rushlight::core {

std::vector<EngineOptions> compiled_targets() {
  std::vector<EngineOptions> targets(1);
  targets[0].gpu = 0;
  return targets;
}

namespace {

using testing::HasSubstr;

class GpuKernels : public testing::Test {
 protected:
  Value exact(const Shape& sizes, DType dtype = DType::F32) { return exact_values(dtype, sizes, random_); }

  std::mt19937 random_{1};
};

TEST_F(GpuKernels, LargeMapsAreRightAtAnyAlignment) {
  for (const DType dtype : arithmetic_dtypes) {
    EXPECT_GT(check_compiled(returning("x * y, x[:, 1:] * y[:-1], x.t() * x.t()"),
                             {exact({3, 1403}, dtype), exact({1403}, dtype)}),
              0);
  }
}

TEST_F(GpuKernels, MapsMoveSixteenBytesAndRoundEveryStep) {
  const SymbolicLayout layout = SymbolicLayout::contiguous(DType::F64, {1 << 20});
  const Kernel kernel = copy_kernel(SymbolicLayout::contiguous(DType::F32, {1 << 20}), layout);
  const std::string text =
      cuda::ptx::emit_untiled(kernel, cuda::choose_spread(kernel), Access::no_buffer, {}).text;
  EXPECT_THAT(text, testing::AllOf(HasSubstr("ld.global.v2.u64"), HasSubstr("st.global.v4.u32"),
                                   HasSubstr("cvt.rn.f32.f64")));
}

TEST_F(GpuKernels, ReductionsAreRightForThreadsWarpsBlocksAndParts) {
  for (const DType dtype : {DType::F32, DType::F64, DType::I32}) {
    for (const Shape& sizes : {Shape{300, 7}, Shape{11, 131}, Shape{3, 2501}, Shape{2, 40003}}) {
      EXPECT_GT(
          check_compiled(
              returning(
                  "x.sum([1]) + 0, x.sum([0]) + 0, (x * 2).sum() + 0, (x - 9).amax([1]), y.amin([1]) + 0"),
              {exact(sizes, dtype), awkward_values(dtype, sizes, random_)}),
          0);
    }
  }
}

TEST_F(GpuKernels, TiledProductsAndConvolutionsAreRightAtTheirEdges) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    EXPECT_GT(check_compiled(returning("torch.relu(x @ y) + 0, y.transpose(1, 2) @ x.transpose(1, 2) + 0"),
                             {exact({2, 67, 35}, dtype), exact({2, 35, 70}, dtype)}),
              0);
    EXPECT_GT(check_compiled(returning("torch.conv2d(x, y, None, [2, 1], [1, 1]) + 0"),
                             {exact({2, 3, 9, 11}, dtype), exact({20, 3, 3, 3}, dtype)}),
              0);
  }
}

TEST_F(GpuKernels, LargeProductsKeepTheirEpilogue) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Attributes weight{{"w", exact({130, 1030}, dtype)}};
    EXPECT_GT(check_compiled(returning("torch.linear(x, self.w).relu() + 0, y @ x.t() + 0"),
                             {exact({129, 1030}, dtype), exact({2, 131, 1030}, dtype)}, weight),
              0);
  }
}

TEST_F(GpuKernels, AProductWithFewResultsKeepsItsLongSumsAccurate) {
  TestModule module(R"(
def forward(self, x: Tensor):
  rows = x.repeat([1 << 20, 1])
  return rows.t() @ rows / (1 << 20)
)",
                    {}, compiled_targets()[0]);
  const Values arguments{tensor_of(DType::F32, {1, 4}, {0.3, 0.3, 0.3, 0.3})};
  EXPECT_THAT(numbers_of(module.call(arguments)), testing::Each(testing::DoubleNear(0.09, 1e-7)));
}

TEST_F(GpuKernels, DistancesPast32BitsAreReached) {
  TestModule module(R"(
def forward(self, x: Tensor):
  far = torch.empty([(1 << 31) + 5], dtype=0)[::1 << 30]
  return far.copy_(x) + 1
)",
                    {}, compiled_targets()[0]);
  EXPECT_THAT(numbers_of(module.call({tensor_of(DType::U8, {3}, {1, 2, 3})})), testing::ElementsAre(2, 3, 4));
}

TEST_F(GpuKernels, AnOperatorWithoutAKernelGoesThroughTheHost) {
  const std::string source = returning("(x * 2).sort()[0] + y");
  const Values arguments{exact({9}), exact({9})};
  TestModule module(source, {}, compiled_targets()[0]);
  EXPECT_TRUE(
      indistinguishable(module.warm_up(arguments), TestModule(source, {}, interpreted()).call(arguments)));
  EXPECT_EQ(module.last().optimized_calls, 1);
  EXPECT_GT(module.last().host_fallbacks, 0);
}

TEST_F(GpuKernels, TheCLibrarysFunctionsAreCloseToIt) {
  for (const char* function :
       {"x.tan()", "(x / 8).asin()", "(x / 8).acos()", "x.atan()", "x.sinh()", "x.cosh()", "x.asinh()",
        "x.acosh()", "(x / 8).atanh()", "x.log10()", "x.pow(y)", "x.pow(y.round())", "x.atan2(y)",
        "x.hypot(y)", "(x * 1e9).sin()", "(x * 1e9).cos()"}) {
    for (const DType dtype : {DType::F32, DType::F64}) {
      const Values arguments{awkward_values(dtype, {500}, random_), awkward_values(dtype, {500}, random_)};
      TestModule module(returning(function), {}, compiled_targets()[0]);
      const std::vector<double> got = numbers_of(module.warm_up(arguments));
      const std::vector<double> wanted =
          numbers_of(TestModule(returning(function), {}, interpreted()).call(arguments));
      EXPECT_EQ(module.last().interpreted_ops, 0);
      for (size_t index = 0; index < got.size(); ++index) {
        const double tolerance = std::isfinite(wanted[index])
                                     ? std::abs(wanted[index]) * (dtype == DType::F32 ? 1.2e-7 : 2e-13)
                                     : 0;
        ASSERT_THAT(got[index], testing::NanSensitiveDoubleNear(wanted[index], tolerance))
            << function << " of " << numbers_of(arguments[0])[index] << ", "
            << numbers_of(arguments[1])[index];
      }
    }
  }
}

}  // namespace
}  // namespace rushlight::core
