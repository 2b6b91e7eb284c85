#include <gtest/gtest.h>

#include "runtime/support/error.h"
#include "runtime/support/interruption.h"
#include "runtime/support/printable.h"
#include "runtime/support/ref.h"

namespace rushlight::core {
namespace {

struct Link final : Counted {
  Link(int& count, Ref<Link> rest) : alive(count), next(std::move(rest)) { ++alive; }
  ~Link() override { --alive; }
  int& alive;
  Ref<Link> next;
};

TEST(Ref, TheLastOneFreesItsTarget) {
  int alive = 0;
  auto first = Ref<Link>::make(alive, Ref<Link>());
  Ref<Link> second(first.get());
  EXPECT_EQ(first->use_count(), 2);
  first = {};
  EXPECT_EQ(alive, 1);
  second = {};
  EXPECT_EQ(alive, 0);
}

TEST(Ref, ALongChainIsFreedWithoutOverrunningTheStack) {
  int alive = 0;
  Ref<Link> chain;
  while (alive < 300'000) chain = Ref<Link>::make(alive, std::move(chain));
  chain = {};
  EXPECT_EQ(alive, 0);
}

TEST(Error, BlameReplacesTheFramesWithin) {
  Error error("too big");
  error.add_frame("library.py:1");
  error.blame("aten::f(1)");
  error.add_frame("model.py:2");
  EXPECT_STREQ(error.what(), "aten::f(1): too big\n  at model.py:2");
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("é\t€\n"), "é\t€\n");
  EXPECT_EQ(printable("\x1b[2J\r\x7f"), "\\x1b[2J\\x0d\\x7f");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x82"), "\\xc2\\x9b \\xe2\\x82");
}

TEST(Interruption, ARequestLastsUntilTheNextCallBegins) {
  Interruption interruption;
  interruption.request();
  EXPECT_THROW(interruption.poll(Interruption::Small), Interrupted);
  EXPECT_NO_THROW(Interruption::poll_current());
  const Interruption::Scope scope(&interruption);
  EXPECT_THROW(Interruption::poll_current(), Interrupted);
  interruption.begin(nullptr);
  EXPECT_NO_THROW(Interruption::poll_current());
}

TEST(Interruption, AWatcherLooksEveryFewStepsOnceItsPatienceIsSpent) {
  struct Counter final : Watcher {
    void look() override { ++looks; }
    int looks = 0;
  } watcher;
  watcher.patience = 100;
  Interruption interruption;
  interruption.begin(&watcher);
  for (int step = 0; step < 100; ++step) interruption.poll(Interruption::Small);
  EXPECT_EQ(watcher.looks, 0);
  for (int step = 0; step < 40; ++step) interruption.poll(Interruption::Large);
  EXPECT_EQ(watcher.looks, 10);
}

}  // namespace
}  // namespace rushlight::core
