#pragma once

#include <atomic>
#include <exception>

#include "runtime/kernel/kernel.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {

/// How often the kernel's innermost body runs, at the usual sizes.
int64_t iterations_of(const Kernel& kernel);

/// Whether its code asks the KernelWatch, now and then, if it should stop. Only a reduction can take much
/// longer than one pass over its buffers.
bool polls_for_interrupts(const Kernel& kernel);

/// Whether it may stop halfway: it can fail, or is too long to finish after an interrupt. Such a kernel must
/// come before all writes to the caller's tensors.
bool may_stop(const Kernel& kernel);

/// Lets an interrupt stop the kernels of one launch or sweep. Nothing can unwind through generated code or
/// out of a helper thread, so the kernels fail, and the exception waits here.
class KernelWatch {
 public:
  /// The iterations that a kernel runs between two polls.
  static constexpr int64_t interval = int64_t{1} << 22;

  /// With null, nothing stops them.
  explicit KernelWatch(Interruption* interruption) : interruption_(interruption) {}

  /// While one of these lives, the thread's kernels ask the watch. Only the calling thread polls the call's
  /// Interruption. The others learn from it.
  class Scope {
   public:
    Scope(KernelWatch& watch, bool is_caller);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    /// After this much work.
    bool should_stop(int64_t work) const noexcept;

   private:
    KernelWatch& watch_;
    bool is_caller_;
    const Scope* outer_;
  };

  /// For generated code. Sets `*credit` to `interval`, or to -1 if the kernel should stop.
  static void poll(int64_t* credit) noexcept;

  /// Throws what has stopped the kernels, if anything has.
  void rethrow() const {
    if (cause_) std::rethrow_exception(cause_);
  }

 private:
  Interruption* interruption_;
  std::atomic<bool> has_stopped_{false};
  std::exception_ptr cause_;
};

}  // namespace rushlight::core
