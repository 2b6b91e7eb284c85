#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace rushlight::core {

/// The thread pool that helps one instance with large kernels. We do not use pthreadpool, because it waits
/// for ever if the system refuses to start a thread.
class Workers {
 public:
  static constexpr int most_threads = 64;
  /// Processes one item. `thread` is 0 for the caller. It must not throw.
  using Work = std::function<void(int thread, int64_t item)>;

  /// `threads` includes the caller. If the system refuses to start some, the pool runs with fewer.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// False in a forked child, which does not inherit the helper threads.
  bool are_alive() const;

  /// Runs `work` on every item. Each thread starts on its own range of items, and then takes items from the
  /// others. All use the caller's floating-point environment. During a long wait for the last items, the
  /// caller periodically calls `while_waiting`, which must not throw. If other processes keep preempting the
  /// helpers, the caller does all the items itself for a while.
  void share(int64_t items, const Work& work, const std::function<void()>& while_waiting);

 private:
  using Clock = std::chrono::steady_clock;
  class Team;

  /// The upper limit on the saved time that is counted against later losses.
  static constexpr Clock::duration most_credit = std::chrono::milliseconds(20);

  void settle(Clock::duration saved);

  int process_;
  std::unique_ptr<Team> team_;
  Clock::duration credit_ = most_credit;
  Clock::time_point resting_until_;
};

}  // namespace rushlight::core
