#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

namespace rushlight::core {

/// Ends a call that the host has interrupted. It does not derive from Error, so that no handler mistakes it
/// for a fault of the model and retries the call in another tier.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the call was interrupted"; }
};

/// A callback that asks the host whether a call should stop. Python needs one, because it handles signals
/// only when it is polled.
class Watcher {
 public:
  /// Called on the calling thread, every few steps. To end the call, it throws something other than an Error.
  virtual void look() = 0;

  /// The units of work that may pass before the first call of `look`.
  int64_t patience = 0;

 protected:
  ~Watcher() = default;
};

/// An instance's interrupt request, which its running call polls.
class Interruption {
 public:
  /// Units of work. A small step is a loop's trip or a script call; a large one may take any time.
  enum Step : int64_t { Small = 1, Large = 16 };

  /// Asks the running call to stop. Safe on any thread, and in a signal handler.
  void request() noexcept { is_requested_.store(true, std::memory_order_relaxed); }

  /// Starts a call, and discards any earlier request. The watcher may be null.
  void begin(Watcher* watcher) {
    is_requested_.store(false, std::memory_order_relaxed);
    watcher_ = watcher;
    credit_ = watcher != nullptr ? watcher->patience : INT64_MAX;
  }

  /// Throws if the call should stop.
  void poll(Step step) {
    credit_ -= step;
    if (credit_ < 0 || is_requested_.load(std::memory_order_relaxed)) attend();
  }

  /// Like `poll`, after a large step of about `work` multiplications or elements.
  void poll_after(int64_t work) { poll(static_cast<Step>(Large + work / work_in_a_small_step)); }

  /// While one of these lives, `poll_current` on this thread polls `interruption`, unless that is null.
  class Scope {
   public:
    explicit Scope(Interruption* interruption);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* outer_;
  };

  /// Polls this thread's current Interruption. For the compiler and the operators' loops, which have no
  /// Context.
  static void poll_current();
  static void poll_current(int64_t work);

 private:
  static constexpr int64_t work_in_a_small_step = 256;

  void attend();

  std::atomic<bool> is_requested_{false};
  int64_t credit_ = INT64_MAX;
  Watcher* watcher_ = nullptr;
};

/// Polls the current Interruption now and then, for a loop whose steps are too short to poll in each.
class WorkMeter {
 public:
  void add(int64_t work) {
    if ((pending_ += work) >= interval) Interruption::poll_current(std::exchange(pending_, 0));
  }

 private:
  static constexpr int64_t interval = 1 << 14;

  int64_t pending_ = 0;
};

}  // namespace rushlight::core
