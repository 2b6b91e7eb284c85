#include "runtime/kernel/kernel_watch.h"

#include <algorithm>
#include <utility>

namespace rushlight::core {
namespace {

thread_local const KernelWatch::Scope* innermost_watch = nullptr;

}  // namespace

int64_t iterations_of(const Kernel& kernel) {
  double iterations = 1;
  for (const Size extent : kernel.extents) iterations *= static_cast<double>(extent.sample());
  return static_cast<int64_t>(std::min(iterations, 0x1p56));
}

bool polls_for_interrupts(const Kernel& kernel) {
  return kernel.reduction != Reduction::None &&
         (iterations_of(kernel) > 16 * KernelWatch::interval || !are_constant(kernel.extents));
}

bool may_stop(const Kernel& kernel) {
  // Each is about a tenth of a second.
  const int64_t longest = int64_t{1} << (kernel.reduction == Reduction::Dot ? 32 : 29);
  return kernel.can_fail() || (kernel.reduction != Reduction::None && iterations_of(kernel) > longest);
}

KernelWatch::Scope::Scope(KernelWatch& watch, bool is_caller)
    : watch_(watch), is_caller_(is_caller), outer_(std::exchange(innermost_watch, this)) {}

KernelWatch::Scope::~Scope() { innermost_watch = outer_; }

bool KernelWatch::Scope::should_stop(int64_t work) const noexcept {
  const bool has_stopped = watch_.has_stopped_.load(std::memory_order_relaxed);
  if (has_stopped || !is_caller_ || watch_.interruption_ == nullptr) return has_stopped;
  try {
    watch_.interruption_->poll_after(work);
    return false;
  } catch (...) {
    watch_.cause_ = std::current_exception();
    watch_.has_stopped_ = true;
    return true;
  }
}

void KernelWatch::poll(int64_t* credit) noexcept {
  *credit = innermost_watch != nullptr && innermost_watch->should_stop(interval) ? -1 : interval;
}

}  // namespace rushlight::core
