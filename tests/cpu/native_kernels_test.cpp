// The interpreter runs the same C++ as a native launch, so these tests also work out the answers themselves.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "runtime/ir/operator.h"
#include "runtime/kernel/native_kernel.h"
#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

/// The result of generated and native code alone, which must be the interpreter's.
Value natively(const std::string& expression, const Value& x) {
  check_compiled(returning(expression), {x, x});
  TestModule module(returning(expression));
  const Value result = module.warm_up({x, x});
  EXPECT_THAT(module.graph(), testing::HasSubstr("rl::NativeLaunch")) << expression;
  return result;
}

/// NaN is the largest, and ties keep their order.
std::vector<double> stable_order_of(const std::vector<double>& numbers, bool is_descending) {
  std::vector<double> order(numbers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](double first, double second) {
    const double a = numbers[static_cast<size_t>(is_descending ? second : first)];
    const double b = numbers[static_cast<size_t>(is_descending ? first : second)];
    return a < b || (!std::isnan(a) && std::isnan(b));
  });
  return order;
}

TEST(NativeKernels, SortingIsStableAndPutsNanLast) {
  std::mt19937 random(1);
  for (const DType dtype : {DType::F32, DType::F64, DType::F16, DType::I64, DType::I8}) {
    for (const int64_t length : {2, 64, 65, 1000}) {
      SCOPED_TRACE(length);
      const Value x = awkward_values(dtype, {length}, random);
      const int64_t k = length / 40 + 1;
      const Value result =
          natively(fmt::format("x.argsort(stable=True), x.argsort(stable=True, descending=True), "
                               "x.topk({0}, 0, False)[1], x.topk({0})[1]",
                               k),
                   x);
      for (const size_t way : {0, 1}) {
        std::vector<double> order = stable_order_of(numbers_of(x), way == 1);
        EXPECT_EQ(numbers_of(children_of(result)[way]), order);
        order.resize(k);
        EXPECT_EQ(numbers_of(children_of(result)[2 + way]), order);
      }
    }
  }
}

TEST(NativeKernels, SortingTellsNeighboursApartInAWideRange) {
  std::vector<double> numbers{-1e300, 1e300};
  for (int step = 0; step < 300; ++step) numbers.push_back(1 + step * 77 % 101 * 0x1p-52);
  const Value x = tensor_of(DType::F64, {std::ssize(numbers)}, numbers);
  EXPECT_EQ(numbers_of(natively("x.argsort(stable=True)", x)), stable_order_of(numbers, false));
}

TEST(NativeKernels, EveryScanRunsAlongAndAcrossLines) {
  const std::pair<const char*, double (*)(double, double)> scans[] = {
      {"x.cumsum({})", [](double a, double b) { return a + b; }},
      {"x.cumprod({})", [](double a, double b) { return a * b; }},
      {"x.cummax({})[0]", [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
      {"x.cummin({})[0]", [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
      {"x.logcumsumexp({})", [](double a, double b) { return std::log(std::exp(a) + std::exp(b)); }}};
  const Shape sizes{5, 267};
  std::mt19937 random(1);
  std::vector<double> numbers = numbers_of(exact_values(DType::F64, sizes, random));
  numbers[700] = std::nan("");
  for (const auto& [pattern, combine] : scans) {
    for (const int dim : {0, 1}) {
      std::vector<double> wanted = numbers;
      const int64_t step = dim == 0 ? sizes[1] : 1;
      for (int64_t at = step; at < std::ssize(wanted); ++at) {
        if (dim == 0 || at % sizes[1] != 0) wanted[at] = combine(wanted[at - step], wanted[at]);
      }
      const std::string expression = fmt::format(fmt::runtime(pattern), dim);
      EXPECT_TRUE(indistinguishable(natively(expression, tensor_of(DType::F64, sizes, numbers)),
                                    tensor_of(DType::F64, sizes, wanted), 1e-12))
          << expression;
      natively(expression, awkward_values(DType::F32, sizes, random));
    }
  }
}

TEST(NativeKernels, TakeOperandsInAnyLayout) {
  std::mt19937 random(1);
  for (const char* expression :
       {"x.permute([2, 0, 1]).sort(1)", "x[:, ::2].topk(2, 0)", "x.transpose(0, 2).cumsum(1)",
        "x[:, :1].expand([-1, 4, -1]).cumsum(1)", "x.int().cumsum(2)", "x.flip([1]).median(1)"})
    natively(expression, exact_values(DType::F32, {3, 7, 9}, random));
}

TEST(NativeKernels, CompactionListsEveryCoordinate) {
  std::mt19937 random(1);
  for (const int threshold : {-5, 0, 3}) {
    const Value x = awkward_values(DType::F32, {7, 5, 9}, random);
    std::vector<double> wanted;
    for (int at = 0; const double number : numbers_of(x)) {
      for (const int coordinate : {at / 45, at / 9 % 5, at % 9}) {
        if (number > threshold) wanted.push_back(coordinate);
      }
      ++at;
    }
    EXPECT_EQ(numbers_of(natively(fmt::format("(x > {}).nonzero()", threshold), x)), wanted);
  }
}

TEST(NativeKernels, AWrongCountOfTrueElementsIsAnErrorAndWritesNothingBeyondIt) {
  const Operator& op = the_operator("rl::true_positions");
  Context context;
  for (const int64_t count : {0, 2, 4}) {
    const Values arguments{tensor_of(DType::Bool, {5}, {1, 0, 1, 1, 0}), count};
    const Args args{op, span_of(arguments), context};
    const NativeKernel kernel = op.lower_native(args, symbolic_result_layouts(args));
    std::vector<int64_t> positions(count + 3, -1);
    const auto launch = [&] {
      void* const buffers[] = {arguments[0].tensor().edit(), positions.data(), nullptr};
      kernel.entry(buffers, exact(kernel.parameters).data());
    };
    const auto is_refused = testing::ThrowsMessage<Error>(testing::HasSubstr("has 3 true elements"));
    EXPECT_THAT(launch, is_refused);
    EXPECT_THAT([&] { op.run(args); }, is_refused);
    EXPECT_EQ(std::count(positions.begin() + count, positions.end(), -1), 3);
  }
}

}  // namespace
}  // namespace rushlight::core
