#include "runtime/value/state.h"

#include <gtest/gtest.h>

namespace rushlight::core {
namespace {

TensorRef pair_of(float first, float second) {
  TensorRef tensor = Tensor::empty(DType::F32, {2});
  tensor->edit<float>()[0] = first;
  tensor->edit<float>()[1] = second;
  return tensor;
}

TEST(Storage, BorrowedMemoryIsWrittenInPlaceUntilItIsOwned) {
  float memory[] = {1, 2};
  const TensorRef reversed = Tensor::borrow(&memory[1], {DType::F32, {2}, {-1}}, true);
  *reversed->edit<float>() = 5;
  EXPECT_EQ(memory[1], 5);
  reversed->storage().own(0);
  memory[0] = 9;
  EXPECT_EQ(reversed->data<float>()[-1], 1);
  EXPECT_THROW(Tensor::borrow(memory, {DType::F32, {2}, {1}}, false)->edit(), Error);
}

TEST(Storage, ViewsAndPinsSurviveItsGrowth) {
  const TensorRef tensor = pair_of(1, 2);
  const TensorRef second = tensor->view({}, {}, 1);
  const std::shared_ptr<const void> pin = tensor->storage().pin();
  const auto* pinned = tensor->data<float>();
  tensor->storage().own(3 * sizeof(float));
  *second->edit<float>() = 7;
  EXPECT_EQ(tensor->data<float>()[1], 7);
  EXPECT_EQ(tensor->data<float>()[2], 0);
  EXPECT_EQ(pinned[1], 2);
}

TEST(Tensor, OverlapsByAddress) {
  const TensorRef tensor = pair_of(1, 2);
  EXPECT_TRUE(tensor->may_overlap(*tensor->view({}, {}, 1)));
  EXPECT_FALSE(tensor->view({}, {}, 0)->may_overlap(*tensor->view({}, {}, 1)));
  EXPECT_FALSE(tensor->may_overlap(*tensor->view(Shape{0}, {1})));
}

TEST(Epoch, LivesUntilEveryInstanceHasLeftIt) {
  Epoch parent;
  Epoch clone(parent);
  const std::weak_ptr<const void> lifetime = parent.lifetime();
  EXPECT_EQ(clone.number(), parent.number());
  parent.advance();
  EXPECT_FALSE(lifetime.expired());
  clone.advance();
  EXPECT_TRUE(lifetime.expired());
  EXPECT_NE(clone.number(), parent.number());
}

TEST(Dict, KeepsItsOrderBelowAndAboveTheLengthAtWhichItIsIndexed) {
  for (const int length : {4, 40}) {
    const auto dict = Ref<Dict>::make();
    for (int key = length; key-- > 0;) dict->set(1.0 * key, key);
    dict->set(-0.0, "zero");
    EXPECT_TRUE(dict->erase(2.0));
    EXPECT_EQ(dict->find(2.0), nullptr);
    EXPECT_EQ(dict->find(1.0)->integer(), 1);
    EXPECT_EQ(dict->keys().size(), length - 1);
    EXPECT_EQ(dict->values().back().string(), "zero");
  }
}

/// An object with a weight, a list that holds a view of the weight, and a number.
class FrozenState : public testing::Test {
 protected:
  FrozenState() {
    root_.object().initialize(0, weight_);
    root_.object().initialize(1, make_list({weight_->view({}, {}, 1)}));
    root_.object().initialize(2, 5);
    freeze_state(root_, epoch_);
  }

  bool advances(const std::function<void()>& action) const {
    const uint64_t before = epoch_->number();
    action();
    return epoch_->number() != before;
  }

  std::shared_ptr<Epoch> epoch_ = std::make_shared<Epoch>();
  TensorRef weight_ = pair_of(1, 2);
  Value root_ = Ref<Object>::make(nullptr, 3);
};

TEST_F(FrozenState, OnlyTheFirstWriteToEachPartAdvancesTheEpoch) {
  EXPECT_FALSE(advances([&] { weight_->storage().snapshot(); }));
  const std::function<void()> writes[] = {[&] { weight_->edit(); },
                                          [&] { root_.object().get(1).list().edit(); },
                                          [&] { root_.object().set(2, 6); }};
  for (const auto& write : writes) {
    EXPECT_TRUE(advances(write));
    EXPECT_FALSE(advances(write));
  }
  EXPECT_TRUE(root_.object().is_frozen(0));
  EXPECT_FALSE(root_.object().is_frozen(2));
}

TEST_F(FrozenState, ACloneSharesBytesUntilItWritesAndKeepsItsAliasing) {
  const auto own_epoch = std::make_shared<Epoch>(*epoch_);
  const Value clone = clone_state(root_, *epoch_, own_epoch);
  const Tensor& weight = clone.object().get(0).tensor();
  EXPECT_EQ(weight.data(), weight_->data());
  EXPECT_EQ(weight.storage().freeze().identity, weight_->storage().freeze().identity);

  EXPECT_FALSE(advances([&] { weight.edit<float>()[1] = 9; }));
  EXPECT_NE(own_epoch->number(), epoch_->number());
  EXPECT_EQ(*children_of(clone.object().get(1))[0].tensor().data<float>(), 9);
  EXPECT_EQ(weight_->data<float>()[1], 2);
  EXPECT_TRUE(reaches_storage(clone, weight.storage()));
  EXPECT_FALSE(reaches_storage(root_, weight.storage()));
}

}  // namespace
}  // namespace rushlight::core
