#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

struct pthreadpool;

namespace rushlight::core {

/// The threads that help one instance with large kernels.
class Workers {
 public:
  static constexpr int most_threads = 64;
  /// Gets the number of the thread, which is 0 for the caller, and of the item. It must not throw.
  using Work = std::function<void(int thread, int64_t item)>;

  /// The count includes the caller.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// False in a child of the process that started them, which has only the thread that forked.
  bool are_alive() const;

  /// Each thread starts on a run of neighbouring items, and then helps the others. All round as the caller
  /// does.
  /// While other work keeps them from their cores, the caller does better alone, and so it does.
  void share(int64_t items, const Work& work);

 private:
  using Clock = std::chrono::steady_clock;

  /// The most time saved that is remembered, to set against later losses.
  static constexpr Clock::duration most_credit = std::chrono::milliseconds(20);

  void settle(Clock::duration saved);

  int threads_;
  int process_;
  pthreadpool* pool_ = nullptr;
  Clock::duration credit_ = most_credit;
  Clock::time_point resting_until_;
};

}  // namespace rushlight::core
