#include "runtime/support/interruption.h"

#include <utility>

namespace rushlight::core {
namespace {

constexpr int64_t work_between_looks = 4 * Interruption::Large - 1;

thread_local Interruption* watched = nullptr;

}  // namespace

void Interruption::attend() {
  if (is_requested_.load(std::memory_order_relaxed)) throw Interrupted();
  credit_ = work_between_looks;
  if (watcher_ != nullptr) watcher_->look();
}

Interruption::Scope::Scope(Interruption* interruption) : outer_(std::exchange(watched, interruption)) {}
Interruption::Scope::~Scope() { watched = outer_; }

void Interruption::poll_current() { poll_current(0); }

void Interruption::poll_current(int64_t work) {
  if (watched != nullptr) watched->poll_after(work);
}

}  // namespace rushlight::core
