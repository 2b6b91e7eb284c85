#include "runtime/value/weight.h"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "runtime/support/system.h"
#include "runtime/value/constant_store.h"

namespace rushlight::core {
namespace {

/// A matrix of distinct numbers, whose last panel is not full.
class ReplacedWeight : public testing::Test {
 protected:
  static constexpr int64_t columns = 301, terms = 259, width = 24;
  static constexpr int64_t original_bytes = columns * terms * 4;

  static TensorRef counting() {
    TensorRef tensor = Tensor::empty(DType::F32, {columns, terms});
    std::iota(tensor->edit<float>(), tensor->edit<float>() + tensor->numel(), 0.F);
    return tensor;
  }

  static bool counts(const Storage& storage) {
    const auto* elements = reinterpret_cast<const float*>(storage.data());
    for (int64_t index = 0; index < columns * terms; ++index) {
      if (elements[index] != static_cast<float>(index)) return false;
    }
    return true;
  }

  ReplacedWeight() {
    weight_->storage().set_freeze({});
    const Packing packing{DType::F32,        0, columns, terms, width, terms * width, {}, {{terms, 1, width}},
                          13 * terms * width};
    const Ref<Storage> reader = weight_->storage().snapshot();
    reader->weight()->add(std::make_shared<PackedForm>(packing, true, reader->data(),
                                                       allocate_for_streaming(packing.bytes()), budget_));
  }

  bool is_dropped() const { return budget_->bytes() < original_bytes / 4; }

  std::shared_ptr<Budget> budget_ = std::make_shared<Budget>();
  TensorRef weight_ = counting();
};

TEST_F(ReplacedWeight, IsThereWhileAStorageThatWasReadLives) {
  EXPECT_TRUE(is_dropped());
  Ref<Storage> snapshot = weight_->storage().snapshot();
  EXPECT_TRUE(is_dropped());
  EXPECT_TRUE(counts(*snapshot));
  EXPECT_FALSE(is_dropped());
  snapshot = {};
  EXPECT_TRUE(is_dropped());
  weight_ = {};
  EXPECT_EQ(budget_->bytes(), 0);
}

TEST_F(ReplacedWeight, StaysOnceOperatorsKeepNeedingIt) {
  const Value operand = weight_;
  for (int rebuilds = 0; rebuilds < 4; ++rebuilds) {
    EXPECT_TRUE(is_dropped());
    const BriefReading reading({&operand, 1});
    EXPECT_TRUE(counts(weight_->storage()));
  }
  EXPECT_FALSE(is_dropped());
}

TEST_F(ReplacedWeight, IsNotRebuiltPastTheLimit) {
  Pool pool;
  pool.set_limit(original_bytes / 2);
  pool.join(budget_);
  {
    const Pool::Scope scope(&pool);
    EXPECT_THROW(weight_->data(), OutOfMemory);
  }
  EXPECT_TRUE(counts(weight_->storage()));
}

TEST_F(ReplacedWeight, IsWholeForEveryThread) {
  std::atomic<int> faults = 0;
  {
    std::vector<std::jthread> readers;
    while (readers.size() < 3) {
      readers.emplace_back([&] {
        for (int round = 0; round < 200; ++round) faults += counts(*weight_->storage().snapshot()) ? 0 : 1;
      });
    }
  }
  EXPECT_EQ(faults, 0);
  EXPECT_TRUE(is_dropped());
}

TEST_F(ReplacedWeight, EqualFoldedConstantsShareTheirBytes) {
  ConstantStore store;
  const TensorRef other = counting();
  other->edit<float>()[5] = -1;
  const TensorRef first = store.intern(*counting());
  EXPECT_EQ(store.intern(*counting())->data(), first->data());
  EXPECT_EQ(store.budget->bytes(), original_bytes);
  EXPECT_NE(store.intern(*other)->data(), first->data());
}

}  // namespace
}  // namespace rushlight::core
