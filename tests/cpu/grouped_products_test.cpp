// Kernels whose lanes take groups of terms, for each of this processor's units, and for those that
// InstructionModel stands in for.

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>
#include <random>

#include "cpu/backend.h"
#include "operators/generated/panels.h"
#include "runtime/kernel/expr.h"
#include "runtime/kernel/kernel_watch.h"
#include "tests/cpu/instruction_model.h"

namespace rushlight::core {
namespace {

/// b2 = b0 @ b1.T, with b1 packed as the back end wants it. The extents are lines, rows, columns and terms. A
/// gap after each line keeps the first two axes apart.
struct GroupedProduct {
  GroupedProduct(DType factor_dtype, const Shape& sizes, const CostModel& costs)
      : factor(factor_dtype),
        weight(factor == DType::BF16 ? factor : DType::I8),
        sum(register_type(factor)),
        extents(sizes),
        line((extents[1] + 1) * extents[3]) {
    BodyBuilder inner;
    const Expr left = inner.load({0, factor, 0, {line, extents[3], 0, 1}});
    apply(ScalarOp::Accumulate, left, inner.load({1, weight, 0, {0, 0, extents[3], 1}}));
    BodyBuilder outer;
    outer.store({2, sum, 0, {extents[1] * extents[2], extents[2], 1}}, outer.emit(ScalarOp::Reduced, sum));
    kernel = {sizes_of(extents), 3, Reduction::Dot, inner.finish(), outer.finish(), {}};
    const Freedom freedoms[] = {{}, {.is_constant = true}};
    packing = packing_of(kernel, kernel.inner.accesses[1], 2,
                         costs.estimate(kernel, freedoms).tiling.value().width);
    packing.group = group_for(kernel, 1, costs);
    EXPECT_TRUE(tile_over(kernel, 1, 0, packing, costs));
  }

  /// Small enough for every sum to be exact.
  static std::vector<int> random_numbers(DType dtype, int64_t count, std::mt19937& random) {
    const int least = dtype == DType::U8 ? 0 : dtype == DType::BF16 ? -8 : -128;
    std::vector<int> numbers(count);
    for (int& number : numbers)
      number = least + static_cast<int>(random() % (dtype == DType::BF16 ? 17 : 256));
    return numbers;
  }

  static uint32_t bits_of(DType dtype, int number) {
    if (!is_floating(dtype)) return number;
    return std::bit_cast<uint32_t>(static_cast<float>(number)) >> (dtype == DType::BF16 ? 16 : 0);
  }

  static std::vector<std::byte> stored(DType dtype, const std::vector<int>& numbers) {
    const size_t size = element_size(dtype);
    std::vector<std::byte> bytes(numbers.size() * size);
    for (size_t index = 0; index < numbers.size(); ++index) {
      const uint32_t bits = bits_of(dtype, numbers[index]);
      std::memcpy(&bytes[index * size], &bits, size);
    }
    return bytes;
  }

  void check(Backend& backend) const {
    std::mt19937 random(0);
    const int64_t rows = extents[1], columns = extents[2], terms = extents[3];
    const std::vector<int> a = random_numbers(factor, extents[0] * line, random);
    const std::vector<int> b = random_numbers(weight, columns * terms, random);
    std::vector<int> wanted(extents[0] * rows * columns);
    for (int64_t index = 0; index < std::ssize(wanted); ++index) {
      const int* const row = &a[index / columns / rows * line + index / columns % rows * terms];
      wanted[index] = std::inner_product(row, row + terms, &b[index % columns * terms], 0);
    }
    std::vector<std::byte> factors = stored(factor, a), packed(packing.bytes()), sums(4 * wanted.size());
    packing.pack(stored(weight, b).data(), packed.data());
    void* const buffers[] = {factors.data(), packed.data(), sums.data()};
    EXPECT_TRUE(backend.compile(kernel)->entry(buffers));
    EXPECT_TRUE(sums == stored(sum, wanted)) << name_of(factor) << to_string(extents) << to_string(kernel);
  }

  DType factor, weight, sum;
  Shape extents;
  int64_t line;
  Kernel kernel;
  Packing packing;
};

/// Returns how many of the dtypes went in groups.
int check_grouped_products(std::string_view isa) {
  const auto backend = make_cpu_backend(isa);
  const CostModel& costs = *backend->cost_model();
  int grouped = 0;
  for (const DType factor : {DType::U8, DType::I8, DType::I16, DType::BF16}) {
    if (costs.terms_in_a_lane(factor, factor == DType::BF16 ? factor : DType::I8, false) == 1) continue;
    ++grouped;
    for (const Shape& extents :
         {Shape{1, 1, 100, 36}, Shape{1, 7, 19, 132}, Shape{3, 13, 48, 20}, Shape{1, 35, 16, 64}})
      GroupedProduct(factor, extents, costs).check(*backend);
  }
  return grouped;
}

/// Its sums are so long that they go in blocks.
void check_long_product(std::string_view isa, DType factor) {
  const auto backend = make_cpu_backend(isa);
  if (backend->cost_model()->terms_in_a_lane(factor, DType::I8, false) > 1)
    GroupedProduct(factor, {1, 15, 16, 25'000}, *backend->cost_model()).check(*backend);
}

TEST(GroupedProducts, AreExact) {
  for (const std::string& isa : available_isas()) {
    check_grouped_products(isa);
    for (const DType factor : {DType::U8, DType::I8}) check_long_product(isa, factor);
  }
}

#ifdef RUSHLIGHT_MODELS_INSTRUCTIONS

TEST(GroupedProducts, AreExactWithModelledVectorInstructions) {
  if (available_isas().empty()) GTEST_SKIP() << "it needs AVX2";
  const InstructionModel model;
  set_modelled_unit(InstructionModel::unit(false));
  EXPECT_EQ(check_grouped_products("modelled"), 4);
  check_long_product("modelled", DType::I8);
}

TEST(GroupedProducts, AreExactWithModelledMatrices) {
  if (!InstructionModel::can_model_matrices()) GTEST_SKIP() << "it needs AVX2, and no real AMX";
  const InstructionModel model;
  set_modelled_unit(InstructionModel::unit(true));
  const int64_t before = InstructionModel::matrix_products();
  check_grouped_products("modelled");
  EXPECT_GT(InstructionModel::matrix_products(), before);
  EXPECT_FALSE(InstructionModel::has_matrix_shape());
}

TEST(GroupedProducts, VectorsTakeOverIfTheSystemWithholdsMatrices) {
  if (available_isas().empty()) GTEST_SKIP() << "it needs AVX2";
  const InstructionModel model;
  cpu::VectorUnit unit = InstructionModel::unit(true);
  unit.claim_matrix_unit = [] { return false; };
  set_modelled_unit(unit);
  const int64_t before = InstructionModel::matrix_products();
  check_grouped_products("modelled");
  EXPECT_EQ(InstructionModel::matrix_products(), before);
}

TEST(GroupedProducts, SurviveAHostThatUsesMatricesDuringAPoll) {
  if (!InstructionModel::can_model_matrices()) GTEST_SKIP() << "it needs AVX2, and no real AMX";
  struct Host final : Watcher {
    void look() override {
      looks += InstructionModel::has_matrix_shape() ? 1 : 0;
      InstructionModel::release_matrices();
    }
    int looks = 0;
  } host;
  const InstructionModel model;
  set_modelled_unit(InstructionModel::unit(true));
  const auto backend = make_cpu_backend("modelled");
  Interruption interruption;
  interruption.begin(&host);
  KernelWatch watch(&interruption);
  const KernelWatch::Scope watched(watch, true);
  GroupedProduct(DType::U8, {1, 256, 288, 1024}, *backend->cost_model()).check(*backend);
  EXPECT_GT(host.looks, 0);
}

TEST(GroupedProducts, AssembleForAvx512) {
  const auto listing = [](DType factor, bool has_dot_products) {
    cpu::VectorUnit unit = InstructionModel::unit(false);
    unit.bytes = 64;
    unit.registers = 32;
    unit.has_dot_products = has_dot_products;
    set_modelled_unit(unit);
    const auto backend = make_cpu_backend("modelled");
    return backend->listing(GroupedProduct(factor, {1, 9, 40, 24}, *backend->cost_model()).kernel);
  };
  EXPECT_THAT(listing(DType::U8, true), testing::HasSubstr("vpdpbusd zmm"));
  EXPECT_THAT(listing(DType::I16, true), testing::HasSubstr("vpdpwssd zmm"));
  EXPECT_THAT(listing(DType::I16, false), testing::HasSubstr("vpmaddwd zmm"));
  EXPECT_THAT(listing(DType::BF16, true), testing::HasSubstr("vdpbf16ps zmm"));
}

#endif

}  // namespace
}  // namespace rushlight::core
