#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "cpu/backend.h"
#include "runtime/kernel/expr.h"
#include "runtime/kernel/math.h"
#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

Access floats_in(int buffer, Sizes strides) {
  return {.buffer = buffer, .dtype = DType::F32, .strides = std::move(strides)};
}

/// b2 = function(b0, b1).
Kernel binary_map(Size extent, Expr (*function)(Expr a, Expr b)) {
  BodyBuilder builder;
  const Expr a = builder.load(floats_in(0, {1}));
  builder.store(floats_in(2, {1}), function(a, builder.load(floats_in(1, {1}))));
  Kernel kernel;
  kernel.extents = {extent};
  kernel.kept = 1;
  kernel.outer = builder.finish();
  bind_parameters(kernel, 3);
  return kernel;
}

/// b2 = b0 @ b1, in tiles.
Kernel tiled_product(int64_t rows, int64_t terms, int64_t columns) {
  BodyBuilder inner;
  const Expr left = inner.load(floats_in(0, {terms, 0, 1}));
  inner.emit(ScalarOp::Accumulate, DType::F32, left, inner.load(floats_in(1, {0, 1, columns})));
  BodyBuilder outer;
  outer.store(floats_in(2, {columns, 1}), outer.emit(ScalarOp::Reduced, DType::F32));
  Kernel kernel;
  kernel.extents = {rows, columns, terms};
  kernel.kept = 2;
  kernel.reduction = Reduction::Dot;
  kernel.inner = inner.finish();
  kernel.outer = outer.finish();
  kernel.tiling = Tiling{.operand = 1, .axis = 1, .width = 16};
  return kernel;
}

bool run_trips(const CompiledKernel& loop, std::vector<void*>& addresses, std::vector<int64_t> steps,
               int64_t trips) {
  void* const buffers[] = {static_cast<void*>(addresses.data()), steps.data(), &trips};
  return loop.entry(buffers);
}

std::vector<float> small_numbers(int64_t count) {
  std::vector<float> numbers(count);
  for (int64_t index = 0; index < count; ++index)
    numbers[index] = static_cast<float>(index * 37 % 23 - 11) / 64;
  return numbers;
}

/// Runs state[t + 1] = tanh(state[t] @ weight + input[t]), as a loop in two chunks and then kernel by kernel.
void check_recurrence(Backend& backend, int64_t rows, int64_t units) {
  constexpr int64_t trips = 5;
  const int64_t size = rows * units;
  const int64_t bytes = size * element_size(DType::F32);
  const Kernel product = tiled_product(rows, units, units);
  const Kernel gate = binary_map(size, [](Expr a, Expr b) { return tanh(a + b); });
  std::vector<float> weight = small_numbers(units * units);
  std::vector<float> input = small_numbers(trips * size);
  std::vector<float> sums(size);
  std::vector<float> states = small_numbers((trips + 1) * size);
  std::vector<float> wanted = states;

  const auto addresses_in = [&](std::vector<float>& history, int64_t trip) {
    float* const state = history.data() + trip * size;
    return std::vector<void*>{
        state, weight.data(), sums.data(), sums.data(), input.data() + trip * size, state + size};
  };
  const auto loop = backend.compile_loop(std::array{&product, &gate});
  std::vector<void*> addresses = addresses_in(states, 0);
  for (const int64_t chunk : {trips - 1, int64_t{1}})
    ASSERT_TRUE(run_trips(*loop, addresses, {bytes, 0, 0, 0, bytes, bytes}, chunk));
  EXPECT_EQ(addresses[0], &states[trips * size]);
  EXPECT_EQ(addresses[1], weight.data());

  const std::array codes{backend.compile(product), backend.compile(gate)};
  for (int64_t trip = 0; trip < trips; ++trip) {
    addresses = addresses_in(wanted, trip);
    ASSERT_TRUE(codes[0]->entry(addresses.data()) && codes[1]->entry(&addresses[3]));
  }
  EXPECT_EQ(states, wanted);
  for (int64_t unit = 0; unit < units; ++unit) {
    double sum = input[unit];
    for (int64_t term = 0; term < units; ++term) sum += states[term] * weight[term * units + unit];
    EXPECT_NEAR(states[size + unit], std::tanh(sum), 1e-6);
  }
}

TEST(KernelLoops, ARecurrenceGivesTheBitsOfSeparateLaunches) {
  for (const std::string& isa : available_isas()) {
    for (const auto& [rows, units] : {std::pair{1, 20}, {1, 67}, {7, 40}, {30, 300}})
      check_recurrence(*make_cpu_backend(isa), rows, units);
  }
}

TEST(KernelLoops, ParametersAreABufferAndStepsMayBeNegative) {
  SizeSpace space;
  const Kernel add = binary_map(space.add_variable("n", {1, 100}, 16), [](Expr a, Expr b) { return a + b; });
  EXPECT_EQ(buffer_count(add), 4);
  for (const std::string& isa : available_isas()) {
    const auto loop = make_cpu_backend(isa)->compile_loop(std::array{&add, &add});
    std::vector<float> totals(3);
    std::vector<float> doubled{1, 1};
    std::vector<float> rows(15);
    std::iota(rows.begin(), rows.end(), 0.0F);
    int64_t extents[] = {3, 1};
    std::vector<void*> addresses{totals.data(),  &rows[12],      totals.data(),  &extents[0],
                                 doubled.data(), doubled.data(), doubled.data(), &extents[1]};
    ASSERT_TRUE(run_trips(*loop, addresses, {0, -12, 0, 0, 0, 0, 0, 0}, 4));
    EXPECT_EQ(totals, (std::vector<float>{30, 34, 38}));
    EXPECT_EQ(doubled, (std::vector<float>{16, 1}));
    EXPECT_EQ(addresses[1], rows.data());
  }
}

TEST(KernelLoops, AFailedCheckEndsTheLoop) {
  const Kernel checked = binary_map(1, [](Expr a, Expr b) {
    fail_where(b < 0);
    return a + b;
  });
  for (const std::string& isa : available_isas()) {
    const auto loop = make_cpu_backend(isa)->compile_loop(std::array{&checked});
    float total = 0;
    std::vector<float> terms{1, 2, -1, 8};
    std::vector<void*> addresses{&total, terms.data(), &total};
    EXPECT_FALSE(run_trips(*loop, addresses, {0, 4, 0}, 4));
    EXPECT_EQ(total, 3);
    EXPECT_EQ(addresses[1], &terms[2]);
  }
}

TEST(KernelLoops, AreCachedAndListed) {
  const Kernel add = binary_map(9, [](Expr a, Expr b) { return a + b; });
  const Kernel divide = binary_map(9, [](Expr a, Expr b) { return a / b; });
  for (const std::string& isa : available_isas()) {
    const auto backend = make_cpu_backend(isa);
    const auto loop = backend->compile_loop(std::array{&add, &divide});
    EXPECT_EQ(backend->compile_loop(std::array{&add, &divide}), loop);
    EXPECT_NE(backend->compile_loop(std::array{&divide, &add}), loop);
    EXPECT_NE(backend->compile_loop(std::array{&add}), backend->compile(add));
    const std::string listing = backend->loop_listing(std::array{&add, &divide});
    EXPECT_NE(listing.find(isa == "neon" ? "fdiv" : "vdivps"), std::string::npos) << listing;
  }
}

}  // namespace
}  // namespace rushlight::core
