// Runs the code for AVX-VNNI on any processor with AVX2. Where that lacks the two instructions, they trap,
// and a scalar model carries them out.

#if defined(__x86_64__) && defined(__linux__)

#include <gmock/gmock.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>

#include "cpu/backend.h"
#include "operators/generated/panels.h"
#include "runtime/kernel/expr.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

/// The 32-bit lane of a ymm register in a signal's context, which has the layout of XSAVE.
uint8_t* saved_lane(ucontext_t& context, int number, int lane) {
  constexpr int lower_halves = 160;
  constexpr int present_parts = 512;
  constexpr int upper_halves = 576;
  constexpr int half = 16;
  auto* const area = reinterpret_cast<uint8_t*>(context.uc_mcontext.fpregs);
  const int start = lane < 4 ? lower_halves : upper_halves;
  if (const int part = lane < 4 ? 2 : 4; (area[present_parts] & part) == 0) {
    std::memset(area + start, 0, size_t{16} * half);
    area[present_parts] |= part;
  }
  return area + start + static_cast<ptrdiff_t>(number * half + lane % 4 * 4);
}

template <class A, class B>
uint32_t dot_of_lanes(const uint8_t* first, const uint8_t* second) {
  std::array<A, 4 / sizeof(A)> a;
  std::array<B, 4 / sizeof(B)> b;
  std::memcpy(a.data(), first, 4);
  std::memcpy(b.data(), second, 4);
  uint32_t sum = 0;
  for (size_t index = 0; index < a.size(); ++index) sum += a[index] * b[index];
  return sum;
}

/// VEX.256.66.0F38.W0, with the opcode 50 for vpdpbusd or 52 for vpdpwssd, on three registers.
void model_vnni(int /*signal*/, siginfo_t* info, void* given) {
  auto& context = *static_cast<ucontext_t*>(given);
  const auto* code = static_cast<const uint8_t*>(info->si_addr);
  if (code[0] != 0xc4 || (code[1] & 0x1f) != 2 || (code[2] & 0x87) != 5 || (code[3] | 2) != 0x52 ||
      code[4] < 0xc0)
    std::abort();
  for (int lane = 0; lane < 8; ++lane) {
    uint8_t* const total = saved_lane(context, (code[4] >> 3 & 7) | (~code[1] >> 4 & 8), lane);
    const uint8_t* const first = saved_lane(context, ~code[2] >> 3 & 15, lane);
    const uint8_t* const second = saved_lane(context, (code[4] & 7) | (~code[1] >> 2 & 8), lane);
    uint32_t sum = 0;
    std::memcpy(&sum, total, 4);
    sum += code[3] == 0x50 ? dot_of_lanes<uint8_t, int8_t>(first, second)
                           : dot_of_lanes<int16_t, int16_t>(first, second);
    std::memcpy(total, &sum, 4);
  }
  context.uc_mcontext.gregs[REG_RIP] += 5;
}

/// b2 = b0 @ b1.T, with b1 packed as the back end wants it.
std::pair<Kernel, Packing> packed_integer_product(DType factor, const Shape& extents,
                                                  const CostModel& costs) {
  BodyBuilder inner;
  const Expr left = inner.load({0, factor, 0, {extents[2], 0, 1}});
  apply(ScalarOp::Accumulate, left, inner.load({1, DType::I8, 0, {0, extents[2], 1}}));
  BodyBuilder outer;
  outer.store({2, DType::I32, 0, {extents[1], 1}}, outer.emit(ScalarOp::Reduced, DType::I32));
  Kernel kernel{sizes_of(extents), 2, Reduction::Dot, inner.finish(), outer.finish(), {}};
  const Freedom freedoms[] = {{}, {.is_constant = true}};
  Packing packing =
      packing_of(kernel, kernel.inner.accesses[1], 1, costs.estimate(kernel, freedoms).tiling.value().width);
  packing.group = group_for(kernel, 1, costs);
  EXPECT_TRUE(tile_over(kernel, 1, 0, packing, costs));
  return {kernel, packing};
}

std::vector<double> random_integers(int64_t count, int least, int most, std::mt19937& random) {
  std::vector<double> numbers(count);
  for (double& number : numbers) number = std::uniform_int_distribution(least, most)(random);
  return numbers;
}

TEST(Vnni, CodeForAvx512Assembles) {
  const auto listing = [](DType factor, bool has_vnni) {
    const auto backend = make_cpu_backend(
        {.bytes = 64, .registers = 32, .multiplies_pairs = true, .has_dot_products = has_vnni});
    return backend->listing(packed_integer_product(factor, {9, 40, 24}, *backend->cost_model()).first);
  };
  EXPECT_THAT(listing(DType::U8, true), testing::HasSubstr("vpdpbusd zmm"));
  EXPECT_THAT(listing(DType::I16, true), testing::HasSubstr("vpdpwssd zmm"));
  EXPECT_THAT(listing(DType::I16, false), testing::HasSubstr("vpmaddwd zmm"));
}

TEST(Vnni, ProductsAreExact) {
  if (available_isas().empty()) GTEST_SKIP() << "it needs AVX2";
  const auto backend =
      make_cpu_backend({.bytes = 32, .registers = 16, .multiplies_pairs = true, .has_dot_products = true});
  struct sigaction modelled {};
  struct sigaction before {};
  modelled.sa_sigaction = model_vnni;
  modelled.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &modelled, &before);
  std::mt19937 random(0);
  for (const DType factor : {DType::U8, DType::I16}) {
    for (const Shape& extents : {Shape{2, 100, 36}, Shape{7, 19, 132}, Shape{13, 48, 20}}) {
      const int64_t rows = extents[0], columns = extents[1], terms = extents[2];
      const auto a = random_integers(rows * terms, factor == DType::U8 ? 0 : -255, 255, random);
      const auto b = random_integers(columns * terms, -128, 127, random);
      std::vector<double> wanted(rows * columns);
      for (int64_t index = 0; index < rows * columns * terms; ++index)
        wanted[index / terms] +=
            a[index / (columns * terms) * terms + index % terms] * b[index % (columns * terms)];

      const auto [kernel, packing] = packed_integer_product(factor, extents, *backend->cost_model());
      EXPECT_THAT(backend->listing(kernel),
                  testing::HasSubstr(factor == DType::U8 ? "vpdpbusd" : "vpdpwssd"));
      std::vector<std::byte> packed(packing.bytes());
      packing.pack(tensor_of(DType::I8, {columns, terms}, b)->data(), packed.data());
      const TensorRef factors = tensor_of(factor, {rows, terms}, a);
      const TensorRef sums = Tensor::empty(DType::I32, {rows, columns});
      void* const buffers[] = {factors->edit(), packed.data(), sums->edit()};
      EXPECT_TRUE(backend->compile(kernel)->entry(buffers));
      EXPECT_EQ(numbers_of(sums), wanted);
    }
  }
  sigaction(SIGILL, &before, nullptr);
}

}  // namespace
}  // namespace rushlight::core

#endif
