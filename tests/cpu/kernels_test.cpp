#include <sys/mman.h>
#include <unistd.h>

#include "cpu/backend.h"
#include "runtime/ops/copy.h"
#include "tests/profiler/harness.h"

namespace rushlight::core {
namespace {

constexpr DType arithmetic_dtypes[] = {DType::Bool, DType::U8,  DType::I8,   DType::I16, DType::I32,
                                       DType::I64,  DType::F16, DType::BF16, DType::F32, DType::F64};

std::string returning(const std::string& expression) {
  return "def forward(self, x: Tensor, y: Tensor):\n  return " + expression + "\n";
}

TEST(CpuKernels, EveryConversionMatchesTheInterpreter) {
  std::mt19937 random(1);
  std::string casts;
  for (const DType to : arithmetic_dtypes)
    casts += fmt::format("(x * y).to({0}), y[::2].to({0}, False, True), ", static_cast<int>(to));
  for (const DType from : arithmetic_dtypes) {
    EXPECT_GT(check_compiled(returning("[" + casts + "]"),
                             {awkward_values(from, {37}, random), awkward_values(from, {37}, random)}),
              0);
  }
}

TEST(CpuKernels, EveryInstructionMatchesTheInterpreter) {
  std::mt19937 random(2);
  const std::string common =
      "x + y, x - y, x * y, x / y, -x, x.abs(), x.sign(), torch.maximum(x, y), torch.minimum(x, y), x < y, "
      "x <= y, x == y, x != y, torch.where(x > y, x, y), torch.logical_xor(x, y), torch.pow(x, y), "
      "torch.atan2(x, y), ";
  const std::string floats =
      "x.floor(), x.ceil(), x.trunc(), x.round(), x.sqrt(), x % y, x // y, torch.fmax(x, y), x.isinf(), "
      "torch.gelu(x), torch.softplus(x), torch.lerp(x, y, 0.3), x.signbit()";
  const std::string integers =
      "x & y, x | y, x ^ y, ~x, x << (y & 7), x >> (y & 7), x % (y | 1), x // (y | 1), x * "
      "6364136223846793005";
  for (const DType dtype : arithmetic_dtypes) {
    if (dtype == DType::Bool) continue;
    const std::string source = returning("[" + common + (is_floating(dtype) ? floats : integers) + "]");
    EXPECT_GT(
        check_compiled(source, {awkward_values(dtype, {131}, random), awkward_values(dtype, {131}, random)}),
        0);
  }
}

TEST(CpuKernels, ReductionsIgnoreSpareLanesAlongEveryAxis) {
  std::mt19937 random(3);
  const std::string source = returning(
      "[x.sum([0]), x.sum([1]), x.sum(), (x - 9).amax([1]), (x + 9).amin([0]), y.amax([1]) + 0, y.amin([0]) "
      "+ 0, "
      "(x > 0).all(1), y.argmax(1), torch.prod(x.sign() * 2 + 1, 0).sign()]");
  for (const DType dtype : {DType::F32, DType::F64, DType::I64, DType::I16}) {
    for (const Shape& sizes : {Shape{1, 1}, Shape{3, 5}, Shape{2, 67}, Shape{19, 16}, Shape{9, 600}}) {
      EXPECT_GT(
          check_compiled(source, {exact_values(dtype, sizes, random), awkward_values(dtype, sizes, random)}),
          0);
    }
  }
}

TEST(CpuKernels, ProductsAreRightForEveryTileShape) {
  std::mt19937 random(4);
  const std::string source = returning(
      "[torch.relu(torch.linear(x, self.w, self.b)) + 0, x @ y.t() + 0, x @ y.t().contiguous() + 0, "
      "(self.w @ x.t()).double() + 0, y @ x[0] + 0]");
  for (const DType dtype : {DType::F32, DType::F64}) {
    for (const Shape& sizes : {Shape{1, 1, 1}, Shape{1, 47, 256}, Shape{1, 32, 12}, Shape{2, 5, 130},
                               Shape{7, 33, 17}, Shape{50, 9, 1}, Shape{29, 20, 70}}) {
      const Attributes weights{{"w", exact_values(dtype, {sizes[2], sizes[1]}, random)},
                               {"b", exact_values(dtype, {sizes[2]}, random)}};
      const Values inputs{exact_values(dtype, {sizes[0], sizes[1]}, random),
                          exact_values(dtype, {sizes[2], sizes[1]}, random)};
      EXPECT_GT(check_compiled(source, inputs, weights), 0);
    }
  }
}

/// One group's convolution, straight from the definition.
std::vector<double> convolve(const Value& input, const Value& weight, int64_t stride, int64_t padding,
                             int64_t dilation) {
  const std::vector<double> x = numbers_of(input);
  const std::vector<double> w = numbers_of(weight);
  const int64_t channels = input.tensor().size(1);
  const int64_t length = input.tensor().size(2);
  const int64_t taps = weight.tensor().size(2);
  std::vector<double> result;
  for (int64_t filter = 0; filter < weight.tensor().size(0); ++filter) {
    for (int64_t start = -padding; start + (taps - 1) * dilation < length + padding; start += stride) {
      double& sum = result.emplace_back(0);
      for (int64_t term = 0; term < channels * taps; ++term) {
        const int64_t at = start + term % taps * dilation;
        if (at >= 0 && at < length) sum += x[term / taps * length + at] * w[filter * channels * taps + term];
      }
    }
  }
  return result;
}

TEST(CpuKernels, ConvolutionsFollowTheDefinition) {
  std::mt19937 random(5);
  for (int round = 0; round < 60; ++round) {
    const auto draw = [&](int64_t low, int64_t high) {
      return low + static_cast<int64_t>(random() % (high - low + 1));
    };
    const int64_t channels = draw(1, 9), taps = draw(1, 5), stride = draw(1, 3), padding = draw(0, 6),
                  dilation = draw(1, 3);
    const int64_t length =
        std::max<int64_t>(1, (taps - 1) * dilation + 1 - 2 * padding) + draw(0, round % 2 == 0 ? 2 : 70);
    const DType dtype = round % 3 == 0 ? DType::F64 : DType::F32;
    const Value x = exact_values(dtype, {1, channels, length}, random);
    const Value w = exact_values(dtype, {draw(1, 40), channels, taps}, random);
    const std::string call = fmt::format("None, [{}], [{}], [{}]) + 0", stride, padding, dilation);
    const std::string source =
        returning(fmt::format("[torch.conv1d(x, self.w, {0}, torch.conv1d(x, y, {0}]", call));
    EXPECT_GT(check_compiled(source, {x, w}, {{"w", w}}), 0);
    const Value result = TestModule(source, {{"w", w}}, interpreted()).call({x, w});
    EXPECT_EQ(numbers_of(children_of(result)[0]), convolve(x, w, stride, padding, dilation)) << source;
  }
}

TEST(CpuKernels, TailsTouchNothingPastTheLastElement) {
  std::mt19937 random(6);
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* memory = static_cast<std::byte*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(memory + page, page, PROT_NONE), 0);
  for (const std::string& isa : available_isas()) {
    for (const DType dtype : arithmetic_dtypes) {
      for (const int64_t count : {1, 3, 7, 19}) {
        const Value edge = Tensor::borrow(memory + page - count * element_size(dtype),
                                          Layout::contiguous(dtype, {count}), true);
        const Value values = exact_values(dtype, {count}, random);
        TestModule module(returning("x.copy_(torch.maximum(x, y)).amax([0])"), {}, for_isa(isa));
        copy_elements(edge.tensor(), values.tensor());
        for (int call = 0; call < 3; ++call) module.call({edge, values});
        EXPECT_GT(module.last().kernel_launches, 0);
        EXPECT_EQ(numbers_of(edge), numbers_of(values));
      }
    }
  }
  munmap(memory, 2 * page);
}

TEST(CpuBackend, RefusesAnUnknownInstructionSet) {
  EXPECT_THROW(make_cpu_backend("sse2"), Error);
  EXPECT_THROW(make_cpu_backend("neon"), Unsupported);
}

}  // namespace
}  // namespace rushlight::core
