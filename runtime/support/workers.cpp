#include "runtime/support/workers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <tuple>
#include <vector>

#include "runtime/support/float_environment.h"
#include "runtime/support/processor.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

constexpr size_t cache_line = 64;
/// When helpers have made a job slower, they go unused for this many times the loss. That bounds the cost of
/// trying them again.
constexpr int rest_per_loss = 30;
/// A waiting thread spins this long before it sleeps, because waking a thread takes longer than many sweeps
/// do.
constexpr std::chrono::milliseconds longest_spin{5};
constexpr std::chrono::microseconds nap{100};

/// Spins until the condition holds. Returns false if the time runs out first.
template <class Condition>
bool spin_until(const Condition& holds) {
  constexpr int spins_between_clock_readings = 64;
  const auto end = std::chrono::steady_clock::now() + longest_spin;
  for (int spins = 1; !holds(); ++spins) {
    relax_processor();
    if (spins % spins_between_clock_readings == 0 && std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

struct Job {
  struct alignas(cache_line) Run {
    std::atomic<int64_t> next;
    int64_t end;
  };

  /// Returns how many items the thread has done.
  int64_t take_items(int thread) {
    int64_t done = 0;
    for (int turn = 0; turn < threads; ++turn) {
      Run& run = runs[(thread + turn) % threads];
      for (int64_t item = run.next++; item < run.end; item = run.next++, ++done) work(thread, item);
    }
    return done;
  }

  const Workers::Work& work;
  int threads;
  int callers_core = current_core();
  FloatEnvironment environment = FloatEnvironment::current();
  std::array<Run, Workers::most_threads> runs{};
};

}  // namespace

/// The helper threads and their current job. A helper counts itself as busy before it reads the job, and the
/// caller withdraws the job before it reads that count. So no helper can see a job that has ended, and the
/// caller never waits for a helper that has not woken up.
class Workers::Team {
 public:
  explicit Team(int threads) {
    helpers_.reserve(threads);
    try {
      with_signals_blocked([&] {
        while (size() < threads) helpers_.emplace_back([this, thread = size()] { serve(thread); });
      });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer will do.
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    is_closing_ = true;
    start_round();
    for (std::thread& helper : helpers_) helper.join();
  }

  /// The number of threads, including the caller.
  int size() const { return static_cast<int>(helpers_.size()) + 1; }

  void offer(Job& job) {
    job_ = &job;
    start_round();
  }

  void withdraw(const std::function<void()>& while_waiting) {
    job_ = nullptr;
    if (spin_until([&] { return busy_ == 0; })) return;
    for (; busy_ != 0; std::this_thread::sleep_for(nap)) while_waiting();
  }

 private:
  void start_round() {
    ++round_;
    round_.notify_all();
  }

  void serve(int thread) {
    for (uint32_t seen = 0;;) {
      if (!spin_until([&] { return round_ != seen; })) round_.wait(seen);
      seen = round_;
      if (is_closing_) return;
      ++busy_;
      if (Job* job = job_) {
        keep_off_core(job->callers_core);
        job->environment.install();
        synchronize_instructions();
        job->take_items(thread);
      }
      --busy_;
    }
  }

  std::atomic<uint32_t> round_{0};
  std::atomic<Job*> job_{nullptr};
  std::atomic<bool> is_closing_{false};
  alignas(cache_line) std::atomic<int> busy_{0};
  std::vector<std::thread> helpers_;
};

Workers::Workers(int threads) : process_(process_id()), team_(std::make_unique<Team>(threads)) {}

Workers::~Workers() {
  // A child cannot join threads that it does not have.
  if (!are_alive()) std::ignore = team_.release();
}

bool Workers::are_alive() const { return process_ == process_id(); }

void Workers::share(int64_t items, const Work& work, const std::function<void()>& while_waiting) {
  const Clock::time_point start = Clock::now();
  if (start < resting_until_ || team_->size() == 1) {
    for (int64_t item = 0; item < items; ++item) work(0, item);
    return;
  }
  Job job{work, team_->size()};
  for (int thread = 0; thread < job.threads; ++thread) {
    job.runs[thread].next = items * thread / job.threads;
    job.runs[thread].end = items * (thread + 1) / job.threads;
  }
  team_->offer(job);
  const Clock::time_point offered = Clock::now();
  const int64_t done = job.take_items(0);
  const Clock::duration own_time = Clock::now() - offered;
  team_->withdraw(while_waiting);
  if (done > 0) settle(own_time / done * items - (Clock::now() - start));
}

/// Tracks the time that the helpers save, and suspends them once the balance is negative. That happens on a
/// busy machine: a helper that is preempted during an item delays the job by a whole time slice.
void Workers::settle(Clock::duration saved) {
  credit_ = std::min(credit_ + saved, most_credit);
  if (credit_ >= Clock::duration::zero()) return;
  resting_until_ = Clock::now() + std::min<Clock::duration>(-saved * rest_per_loss, std::chrono::seconds(1));
  credit_ = {};
}

}  // namespace rushlight::core
