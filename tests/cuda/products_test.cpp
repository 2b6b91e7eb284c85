// Products and convolutions on a GPU, in our own kernels and in NVIDIA's libraries.

#include <gmock/gmock.h>

#include "cuda/backend.h"
#include "cuda/device.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;
using testing::Not;

class GpuProducts : public testing::Test {
 protected:
  Value exact(const Shape& sizes, DType dtype = DType::F32) { return exact_values(dtype, sizes, random_); }

  /// Compares every call with the interpreter's, and returns the PTX of the optimized one.
  static std::string checked_code(const std::string& expression, const Values& arguments,
                                  const EngineOptions& options = compiled_targets()[0],
                                  double tolerance = 0) {
    const Value wanted = TestModule(returning(expression), {}, interpreted()).call(arguments);
    TestModule module(returning(expression), {}, options);
    for (int call = 0; call < 3; ++call)
      EXPECT_TRUE(indistinguishable(module.call(arguments), wanted, tolerance)) << expression;
    EXPECT_EQ(module.last().optimized_calls, 1);
    EXPECT_EQ(module.counters().host_fallbacks, 0);
    return module.graph("assembly");
  }

  std::mt19937 random_{1};
};

TEST_F(GpuProducts, TilesAreRightAtTheirEdges) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    EXPECT_GT(check_compiled(returning("torch.relu(x @ y) + 0, y.transpose(1, 2) @ x.transpose(1, 2) + 0"),
                             {exact({2, 67, 35}, dtype), exact({2, 35, 70}, dtype)}),
              0);
    EXPECT_GT(check_compiled(returning("torch.conv2d(x, y, None, [2, 1], [1, 1]) + 0"),
                             {exact({2, 3, 9, 11}, dtype), exact({20, 3, 3, 3}, dtype)}),
              0);
  }
}

TEST_F(GpuProducts, FewTilesSplitTheirSums) {
  EXPECT_EQ(check_compiled(returning("(x @ y).relu() + 0"), {exact({33, 531}), exact({531, 67})}), 2);
}

TEST_F(GpuProducts, NarrowOperandsUseTheTensorCoresOfEachDevice) {
  for (int device = 0; device < std::min(count_cuda_devices(), 2); ++device) {
    EngineOptions options;
    options.gpu = device;
    const int capability = cuda::Gpu::open(device).capability();
    for (const auto& [dtype, least] : {std::pair(DType::F16, 75), {DType::BF16, 80}}) {
      for (const int64_t depth : {35, 301}) {
        const std::string code =
            checked_code("x @ y + 0, (y.transpose(1, 2) @ x.transpose(1, 2)).relu() + 0",
                         {exact({2, 67, depth}, dtype), exact({2, depth, 70}, dtype)}, options);
        EXPECT_EQ(count_of(code, "mma.sync") > 0, capability >= least) << name_of(dtype);
      }
      const std::string code =
          checked_code("torch.conv2d(x, y, None, [1, 1], [1, 1]) + 0",
                       {exact({1, 5, 9, 11}, dtype), exact({20, 5, 3, 3}, dtype)}, options);
      EXPECT_EQ(count_of(code, "mma.sync") > 0, capability >= least) << name_of(dtype);
    }
    for (const DType left : {DType::I8, DType::U8}) {
      const std::string code = checked_code(
          "torch._int_mm(x, y)",
          {awkward_values(left, {67, 133}, random_), awkward_values(DType::I8, {133, 70}, random_)}, options);
      EXPECT_EQ(count_of(code, "mma.sync") > 0, capability >= 80) << name_of(left);
    }
  }
}

TEST_F(GpuProducts, Tf32IsUsedOnlyWhenAskedFor) {
  // The last bit of these needs more than TF32's ten.
  const Value x = tensor_of(DType::F32, {32, 32}, std::vector(32 * 32, 1 + 1.0 / 4096));
  const Value y = exact({32, 48});
  EXPECT_THAT(checked_code("x @ y.round() + 0", {x, y}), Not(HasSubstr("mma.sync")));
  EngineOptions options = compiled_targets()[0];
  options.tf32_products = 1;
  EXPECT_EQ(count_of(checked_code("x @ y.round() + 0", {x, y}, options, 1e-3), ".tf32.tf32") > 0,
            cuda::Gpu::open(0).capability() >= 80);
}

TEST_F(GpuProducts, LargeOnesKeepTheirEpilogue) {
  for (const DType dtype : {DType::F32, DType::F64, DType::F16, DType::BF16}) {
    if (dtype == DType::BF16 && cuda::Gpu::open(0).capability() < 80) continue;
    // Between them, each operand is taken both ways round.
    const bool is_batched = dtype == DType::F64 || dtype == DType::F16;
    checked_code(is_batched ? "x.transpose(1, 2) @ y + 0" : "torch.linear(x, y).relu() + 0",
                 is_batched ? Values{exact({2, 515, 129}, dtype), exact({2, 515, 130}, dtype)}
                            : Values{exact({129, 1030}, dtype), exact({130, 1030}, dtype)});
  }
}

TEST_F(GpuProducts, LargeOnesMayWriteTheirHeadsApart) {
  checked_code("torch.linear(x, y).view([2, 65, 5, 26]).transpose(1, 2).contiguous() + 0",
               {exact({2, 65, 1030}), exact({130, 1030})});
}

TEST_F(GpuProducts, LargeConvolutionsKeepTheirPaddingAndEveryBit) {
  const std::string finely = "torch.conv2d(x.sign() * (1 + 1 / 2048), y.round(), None, ";
  for (const char* rest : {"[1, 1], [1, 1])", "[2, 1], [1, 0])", "[1, 1], [2, 1], [2, 1])"})
    checked_code(finely + rest + ".relu() + 0", {exact({2, 48, 25, 31}), exact({64, 48, 3, 3})});
}

TEST_F(GpuProducts, PaddingCostsNoLaunch) {
  for (const char* rest : {"[1, 1], [1, 1]", "[2, 2], [1, 1]", "[2, 3], [3, 0]", "[1, 1], [2, 4], [2, 3]"}) {
    for (const int64_t filters : {2, 20}) {
      const std::string source = returning(fmt::format("torch.conv2d(x * 2, y, None, {}) + 0", rest));
      const Values arguments{exact({2, 3, 11, 12}), exact({filters, 3, 3, 3})};
      check_compiled(source, arguments);
      TestModule module(source, {}, compiled_targets()[0]);
      module.warm_up(arguments);
      EXPECT_EQ(count_of(module.graph(), "kernel="), 2) << module.graph();
    }
  }
}

TEST_F(GpuProducts, AnInfiniteWeightMeetsThePadding) {
  const Value filters = tensor_of(DType::F32, {1, 1, 3}, {INFINITY, 1, 1});
  checked_code("torch.conv1d(x + 5, y, None, [1], [1])", {exact({1, 1, 6}), filters});
}

TEST_F(GpuProducts, OneWithFewResultsKeepsItsLongSumsAccurate) {
  TestModule module(R"(
def forward(self, x: Tensor):
  rows = x.repeat([1 << 20, 1])
  return rows.t() @ rows / (1 << 20)
)",
                    {}, compiled_targets()[0]);
  const Values arguments{tensor_of(DType::F32, {1, 4}, {0.3, 0.3, 0.3, 0.3})};
  EXPECT_THAT(numbers_of(module.call(arguments)), testing::Each(testing::DoubleNear(0.09, 1e-7)));
}

}  // namespace
}  // namespace rushlight::core
