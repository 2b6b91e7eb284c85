#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;

TEST(Tensor, BorrowsMemoryWithAnyStrides) {
  float elements[] = {0, 1, 2, 3, 4, 5};
  const Tensor transposed = Tensor::borrow(elements, {3, 2}, {1, 3});
  EXPECT_EQ(transposed.data<float>(), elements);
  EXPECT_FALSE(transposed.is_contiguous());
  EXPECT_THAT(floats_in(transposed), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(floats_in(Tensor::borrow(elements + 5, {3}, {-2})), ElementsAre(5, 3, 1));
}

TEST(Tensor, ZerosOwnsItsMemoryAndCopiesShareIt) {
  Tensor tensor = Tensor::zeros({2}, DType::Int64);
  const Tensor shared = tensor;
  const Tensor copied = tensor.clone();
  tensor.mutable_data<int64_t>()[1] = 5;
  EXPECT_EQ(shared.data<int64_t>()[1], 5);
  EXPECT_EQ(copied.data<int64_t>()[1], 0);
}

TEST(Tensor, MisuseIsAnError) {
  const float fixed[2] = {};
  EXPECT_THROW_SAYING(Tensor::borrow(fixed, {2}).mutable_data<float>(), Error, "const memory");
  EXPECT_THROW_SAYING(Tensor::borrow(fixed, {2}).data<double>(), Error, "float32[2] was read as float64");
  EXPECT_THROW_SAYING(Tensor::borrow(fixed, {2}, {1, 1}), Error, "2 strides were given for 1 sizes");
  EXPECT_THROW_SAYING(Tensor::borrow(reinterpret_cast<const char*>(fixed) + 1, DType::Float32, {1}), Error,
                      "aligned");
  EXPECT_THROW_SAYING(Tensor::borrow(static_cast<float*>(nullptr), {1}), Error, "null");
  EXPECT_THROW_SAYING(Tensor::zeros({-1}), Error, "negative");
  EXPECT_THROW_SAYING(Tensor().sizes(), Error, "undefined");
}

TEST(Value, HoldsEachKind) {
  const Value value = Value::tuple({{}, true, 3, 0.5F, "text", Value::list({1, 2}), Value::dict({{"k", 4}})});
  EXPECT_EQ(value.kind(), Value::Kind::Tuple);
  EXPECT_TRUE(value[0].is_none());
  EXPECT_TRUE(value[1].to_bool());
  EXPECT_EQ(value[2].to_int(), 3);
  EXPECT_EQ(value[3].to_double(), 0.5);
  EXPECT_EQ(value[4].to_string(), "text");
  EXPECT_EQ(value[5].size(), 2);
  EXPECT_EQ(value[6].key(0).to_string(), "k");
  EXPECT_EQ(value[6].at("k").to_int(), 4);
  EXPECT_EQ(value.text(), "(None, True, 3, 0.5, text, [1, 2], {k: 4})");
}

TEST(Value, MisuseIsAnError) {
  EXPECT_THROW_SAYING(Value(0.5).to_int(), Error, "expected an int but got a float");
  EXPECT_THROW_SAYING(Value(1).size(), Error, "expected a tuple, list or dict");
  EXPECT_THROW_SAYING(Value::list({1})[1], Error, "out of range");
  EXPECT_THROW_SAYING(Value::dict({}).at("k"), Error, "no key 'k'");
}

TEST(Tensor, ReshapesAsAViewWhereItCan) {
  const Floats elements{1, 2, 3, 4, 5, 6};
  const Tensor matrix = Tensor::borrow(elements.data(), {6}).reshape({2, -1});
  const Tensor transposed = matrix.permute({1, 0});
  EXPECT_EQ(matrix.sizes()[1], 3);
  EXPECT_EQ(transposed.reshape({3, 1, 2}).data<float>(), elements.data());
  EXPECT_EQ(floats_in(transposed.reshape({6})), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_THROW(matrix.reshape({4}), Error);
  EXPECT_THROW(matrix.permute({0, 0}), Error);
}

TEST(Tensor, ConvertsAndCopiesToAnyStrides) {
  const std::vector<double> elements{1, 2, 3, 4.5};
  const Tensor matrix = Tensor::borrow(elements.data(), {2, 2});
  EXPECT_EQ(matrix.to(DType::Float64).data<double>(), elements.data());
  Floats columns(4);
  const Tensor destination = Tensor::borrow(columns.data(), {2, 2}, {1, 2});
  EXPECT_THROW(matrix.copy_to(destination), Error);
  matrix.to(DType::Float32).copy_to(destination);
  EXPECT_EQ(columns, (Floats{1, 3, 2, 4.5}));
}

}  // namespace
}  // namespace rushlight::fixtures
