#include "runtime/support/workers.h"

#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>

#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

constexpr size_t cache_line = 64;
/// Helpers that have cost time rest this many times as long, which bounds what trying them again can cost.
constexpr int rest_per_loss = 30;

struct Job {
  struct alignas(cache_line) Run {
    std::atomic<int64_t> next;
    int64_t end;
  };

  static void help(void* opaque, size_t thread) {
    Job& job = *static_cast<Job*>(opaque);
    const bool is_caller = std::this_thread::get_id() == job.caller;
    if (!is_caller) {
      keep_off_core(job.callers_core);
      std::fesetenv(&job.environment);
    }
    const auto start = std::chrono::steady_clock::now();
    int64_t done = 0;
    for (int turn = 0; turn < job.threads; ++turn) {
      Run& run = job.runs[(thread + turn) % job.threads];
      for (int64_t item = run.next++; item < run.end; item = run.next++, ++done)
        job.work(static_cast<int>(thread), item);
    }
    if (is_caller && done > 0) job.time_of_an_item = (std::chrono::steady_clock::now() - start) / done;
  }

  const Workers::Work& work;
  int threads;
  std::thread::id caller = std::this_thread::get_id();
  int callers_core = current_core();
  std::fenv_t environment{};
  std::chrono::steady_clock::duration time_of_an_item{};
  std::array<Run, Workers::most_threads> runs{};
};

}  // namespace

Workers::Workers(int threads) : threads_(threads), process_(process_id()) {
  // Without a pool, pthreadpool does all on the calling thread.
  with_signals_blocked([&] { pool_ = pthreadpool_create(threads); });
}

Workers::~Workers() {
  if (are_alive()) pthreadpool_destroy(pool_);
}

bool Workers::are_alive() const { return process_ == process_id(); }

void Workers::share(int64_t items, const Work& work) {
  const Clock::time_point start = Clock::now();
  if (start < resting_until_) {
    for (int64_t item = 0; item < items; ++item) work(0, item);
    return;
  }
  Job job{work, threads_};
  std::fegetenv(&job.environment);
  for (int thread = 0; thread < threads_; ++thread) {
    job.runs[thread].next = items * thread / threads_;
    job.runs[thread].end = items * (thread + 1) / threads_;
  }
  pthreadpool_parallelize_1d(pool_, Job::help, &job, threads_, 0);
  settle(job.time_of_an_item * items - (Clock::now() - start));
}

/// pthreadpool waits for every helper, so one that is not running costs a whole time slice of the scheduler.
void Workers::settle(Clock::duration saved) {
  credit_ = std::min(credit_ + saved, most_credit);
  if (credit_ >= Clock::duration::zero()) return;
  resting_until_ = Clock::now() + std::min<Clock::duration>(-saved * rest_per_loss, std::chrono::seconds(1));
  credit_ = {};
}

}  // namespace rushlight::core
