#include <gmock/gmock.h>

#include <random>
#include <set>

#include "runtime/value/tensor.h"

namespace rushlight::core {
namespace {

using testing::ElementsAre;

Layout strided(Shape sizes, Shape strides) { return {DType::F32, std::move(sizes), std::move(strides)}; }

/// In row-major order.
std::vector<int64_t> addresses_of(const Layout& layout) {
  std::vector<int64_t> addresses{0};
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    for (const int64_t outer : std::exchange(addresses, {})) {
      for (int64_t index = 0; index < layout.sizes[dim]; ++index)
        addresses.push_back(outer + index * layout.strides[dim]);
    }
  }
  return addresses;
}

TEST(Layout, HasPyTorchsStrides) {
  EXPECT_THAT(Layout::contiguous(DType::F32, {2, 3, 4}).strides, ElementsAre(12, 4, 1));
  EXPECT_THAT(Layout::contiguous(DType::F32, {2, 0, 4}).strides, ElementsAre(4, 4, 1));
  EXPECT_THAT(Layout::channels_last(DType::F32, {2, 3, 4, 5}).strides, ElementsAre(60, 1, 15, 3));
  const Layout transposed = strided({3, 2}, {1, 3});
  const Layout row = strided({2}, {1});
  const Layout* operands[] = {&row, &transposed};
  EXPECT_THAT(layout_following(DType::F32, {3, 2}, operands).strides, ElementsAre(1, 3));
}

TEST(Layout, AgreesWithAListOfItsAddresses) {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  for (int round = 0; round < 3000; ++round) {
    Layout layout;
    for (int rank = between(0, 3); rank > 0; --rank) {
      layout.sizes.push_back(between(1, 3));
      layout.strides.push_back(between(-2, 6));
    }
    SCOPED_TRACE(to_string(layout.sizes) + to_string(layout.strides));
    const std::vector<int64_t> addresses = addresses_of(layout);
    const std::set<int64_t> distinct(addresses.begin(), addresses.end());
    const int64_t low = *distinct.begin();
    const int64_t high = *distinct.rbegin() + 1;
    const bool repeats = distinct.size() < addresses.size();
    const bool is_dense = !repeats && low == 0 && high == layout.numel();
    ASSERT_EQ(layout.numel(), addresses.size());
    ASSERT_EQ(std::pair(layout.reach().low, layout.reach().high), std::pair(low, high));
    ASSERT_EQ(layout.is_dense(), is_dense);
    ASSERT_EQ(layout.is_contiguous(), is_dense && std::is_sorted(addresses.begin(), addresses.end()));
    ASSERT_TRUE(!repeats || layout.may_overlap_itself());

    const int64_t offset = between(0, 4);
    const int64_t capacity = between(0, 12);
    const auto place = [&] { Tensor::over(Storage::meta(capacity * sizeof(float)), layout, offset); };
    if (offset + low >= 0 && offset + high <= capacity) {
      ASSERT_NO_THROW(place());
    } else {
      ASSERT_THROW(place(), Error);
    }
  }
}

TEST(Layout, RefusesArithmeticThatOverflows) {
  constexpr int64_t large = int64_t{1} << 32;
  EXPECT_THROW(Layout::contiguous(DType::U8, {large, large}), Error);
  EXPECT_THROW(Layout::contiguous(DType::U8, {-1}), Error);
  for (const Layout& layout : {strided({large, large}, {0, 0}), strided({large + 1}, {large}),
                               strided({2}, {INT64_MIN}), strided({2, 2}, {INT64_MAX, INT64_MAX})}) {
    EXPECT_THROW(layout.reach(), Error) << to_string(layout.strides);
  }
}

TEST(Layout, Broadcasts) {
  EXPECT_THAT(broadcast_sizes(Shape{3, 1}, {2, 1, 0}), ElementsAre(2, 3, 0));
  EXPECT_THAT(broadcast_strides(strided({3, 1}, {5, 7}), {2, 3, 4}), ElementsAre(0, 5, 0));
  EXPECT_THROW(broadcast_sizes(Shape{2}, {3}), Error);
  EXPECT_EQ(wrap_dim(-1, 0), 0);
  EXPECT_THROW(wrap_dim(-3, 2), Error);
}

}  // namespace
}  // namespace rushlight::core
