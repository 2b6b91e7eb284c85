#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

namespace rushlight::core {

/// Ends a call that the host has interrupted. It is no Error, so that nothing takes it for a fault of
/// the model and tries another way.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the call was interrupted"; }
};

/// For a host that cannot tell a call to stop, but must be asked: Python, about its signals.
class Watcher {
 public:
  /// Called on the calling thread, every few steps. Throws, and not an Error, to end the call.
  virtual void look() = 0;

  /// How much work may pass before the first look.
  int64_t patience = 0;

 protected:
  ~Watcher() = default;
};

/// How the calls of one instance learn that they should stop.
class Interruption {
 public:
  /// Units of work. A small step is a loop's trip or a script call; a large one may take any time.
  enum Step : int64_t { Small = 1, Large = 16 };

  /// For any thread, and for signal handlers.
  void request() noexcept { is_requested_.store(true, std::memory_order_relaxed); }

  /// Starts a call, which earlier requests do not concern. The watcher may be null.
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

  /// The same after a large step of about this many multiplications or elements.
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

  /// For the compiler and for the operators' loops, which are handed no Context.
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
