// What only the GPU's kernels have. Those of tests/backends run in this program too.

#include <gmock/gmock.h>

#include <cmath>

#include "cuda/backend.h"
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
  TestModule module(returning("x.float()"), {}, compiled_targets()[0]);
  module.warm_up({exact({5000}, DType::F64), exact({})});
  EXPECT_THAT(module.graph("assembly"),
              testing::AllOf(HasSubstr("ld.global.v2.u64"), HasSubstr("st.global.v4.u32"),
                             HasSubstr("cvt.rn.f32.f64")));
}

TEST_F(GpuKernels, ScattersAddNativelyAndKeepSubnormalNumbers) {
  const std::string source = returning("torch.zeros([4], dtype=x.dtype).index_add(0, y, x)");
  const Value at = tensor_of(DType::I64, {8}, {0, 0, 1, 1, 2, 2, 3, 3});
  for (const DType dtype : {DType::F32, DType::F64, DType::I32, DType::I64}) {
    const Values arguments{tensor_of(dtype, {8}, {1e-42, 3e-42, 1.5e-38, -1.4e-38, 1e-42, 7, 2, -5}), at};
    EXPECT_GT(check_compiled(source, arguments), 0);
    TestModule module(source, {}, compiled_targets()[0]);
    module.warm_up(arguments);
    EXPECT_THAT(module.graph("assembly"), HasSubstr("red.global.add"));
  }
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

TEST_F(GpuKernels, DistancesPast32BitsAreReachedInEveryTier) {
  const std::shared_ptr<Accelerator> accelerator = make_cuda_accelerator(0);
  const TensorRef memory =
      Tensor::empty_on(*accelerator, Layout::contiguous(DType::U8, {(int64_t{1} << 31) + 5}));
  const std::string source = returning("x.copy_(y) + 1");
  const auto call = [&](TestModule& module, int64_t step) {
    const double first = static_cast<double>(step % 7);
    EXPECT_THAT(
        numbers_of(module.call({memory->view(Shape{3}, {step}), tensor_of(DType::U8, {3}, {first, 2, 3})})),
        testing::ElementsAre(first + 1, 3, 4));
    std::byte last{};
    memory->storage().read(&last, 2 * step, 1);
    EXPECT_EQ(last, std::byte{3});
  };
  TestModule exact(source, {}, compiled_targets()[0]);
  for (int round = 0; round < 3; ++round) call(exact, 1 << 30);
  EXPECT_EQ(exact.last().optimized_calls, 1);
  TestModule varying(source, {}, compiled_targets()[0]);
  for (int64_t step = 100; step < 120; ++step) call(varying, step);
  call(varying, (1 << 30) + 1);
  EXPECT_EQ(varying.last().optimized_calls, 1);
}

TEST_F(GpuKernels, AnOperatorWithoutAKernelGoesThroughTheHost) {
  const std::string source = returning("(x * 2).logcumsumexp(0) + y");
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
