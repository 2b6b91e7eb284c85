#include "runtime/support/pool.h"

#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <thread>

#include "runtime/support/context.h"
#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool recycles = false;
#else
constexpr bool recycles = true;
#endif

constexpr size_t mebibyte = 1 << 20;

struct Block {
  explicit Block(size_t bytes) : data(Pool::allocate_buffer(bytes)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { Pool::release(data); }
  void* data;
};

void borrow_briefly(size_t bytes) { const Block block(bytes); }

class InPool : public testing::Test {
 protected:
  Pool pool_;
  Pool::Scope scope_{&pool_};
};

TEST_F(InPool, BlocksAreAlignedAndHoldWhatWasAskedFor) {
  for (size_t bytes = 0; bytes < 5000; bytes += 1 + bytes / 16) {
    const Block first(bytes);
    const Block second(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(first.data) % Pool::buffer_alignment, 0);
    std::memset(second.data, 2, bytes);
    std::memset(first.data, 1, bytes);
    EXPECT_EQ(std::string(static_cast<char*>(second.data), bytes), std::string(bytes, 2));
  }
}

TEST_F(InPool, ABlockIsUsedAgainWhicheverThreadReleasedIt) {
  if (!recycles) GTEST_SKIP() << "recycling would hide a use after free";
  borrow_briefly(1000);
  void* block = Pool::allocate_buffer(1001);
  std::thread(Pool::release, block).join();
  EXPECT_EQ(Block(1002).data, block);
  EXPECT_EQ(pool_.heap_buffers(), 1);
}

TEST_F(InPool, TrimmingGivesBackOnlyLargeBlocks) {
  if (!recycles) GTEST_SKIP() << "recycling would hide a use after free";
  borrow_briefly(100);
  borrow_briefly(mebibyte);
  pool_.trim();
  borrow_briefly(100);
  EXPECT_EQ(pool_.heap_buffers(), 2);
  borrow_briefly(mebibyte);
  EXPECT_EQ(pool_.heap_buffers(), 3);
}

TEST_F(InPool, AnInnerScopeLeavesThePoolAloneUntilItEnds) {
  pool_.set_limit(1000);
  {
    const Pool::Scope heap(nullptr);
    borrow_briefly(mebibyte);
  }
  EXPECT_THROW(borrow_briefly(mebibyte), OutOfMemory);
  EXPECT_EQ(pool_.heap_buffers(), 0);
}

TEST_F(InPool, TheLimitCountsLiveBlocksAndChargesButNotIdleBlocks) {
  pool_.set_limit(4 * mebibyte);
  std::optional<Block> held(3 * mebibyte);
  EXPECT_THROW(borrow_briefly(2 * mebibyte), OutOfMemory);
  held.reset();
  borrow_briefly(2 * mebibyte);
  std::optional<Pool::Charge> charge(3 * mebibyte);
  EXPECT_THROW(borrow_briefly(2 * mebibyte), OutOfMemory);
  EXPECT_THROW(Pool::Charge{2 * mebibyte}, OutOfMemory);
  charge.reset();
  borrow_briefly(3 * mebibyte);
}

TEST_F(InPool, WithoutRecyclingABlockIsNotRoundedUp) {
  pool_.set_limit(mebibyte + 1000);
  pool_.set_recycling(false);
  EXPECT_NO_THROW(borrow_briefly(mebibyte + 1));
}

TEST_F(InPool, AnAbsurdSizeIsAnError) { EXPECT_THROW(borrow_briefly(SIZE_MAX - 8), OutOfMemory); }

TEST_F(InPool, AnArenaThatCannotGrowCanBeReservedAgain) {
  pool_.set_limit(mebibyte);
  Arena arena;
  arena.reserve(1000);
  const std::byte* first = arena.data();
  arena.reserve(10);
  EXPECT_EQ(arena.data(), first);
  EXPECT_THROW(arena.reserve(2 * mebibyte), OutOfMemory);
  arena.reserve(1000);
  EXPECT_NE(arena.data(), nullptr);
}

TEST(Pool, ABlockOutlivesItsPool) {
  std::optional<Block> block;
  {
    Pool pool;
    const Pool::Scope scope(&pool);
    std::memcpy(block.emplace(5).data, "kept", 5);
  }
  EXPECT_STREQ(static_cast<char*>(block->data), "kept");
}

}  // namespace
}  // namespace rushlight::core
