#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace rushlight::core {

/// The threads that help one instance with large kernels. They are our own because pthreadpool waits for ever
/// for a thread that the system has refused.
class Workers {
 public:
  static constexpr int most_threads = 64;
  /// Gets the number of the thread, which is 0 for the caller, and of the item. It must not throw.
  using Work = std::function<void(int thread, int64_t item)>;

  /// The count includes the caller. It makes do with as many as the system will start.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// False in a child of the process that started them, which has only the thread that forked.
  bool are_alive() const;

  /// Each thread starts on a run of neighbouring items, and then helps the others. All have the caller's
  /// floating-point environment. If the caller has to wait long for the last items, it calls `while_waiting`
  /// now and then, which must not throw. While other work keeps the helpers from their cores, the caller does
  /// better alone, and so it does.
  void share(int64_t items, const Work& work, const std::function<void()>& while_waiting);

 private:
  using Clock = std::chrono::steady_clock;
  class Team;

  /// The most time saved that is remembered, to set against later losses.
  static constexpr Clock::duration most_credit = std::chrono::milliseconds(20);

  void settle(Clock::duration saved);

  int process_;
  std::unique_ptr<Team> team_;
  Clock::duration credit_ = most_credit;
  Clock::time_point resting_until_;
};

}  // namespace rushlight::core
