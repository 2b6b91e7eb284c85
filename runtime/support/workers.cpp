#include "runtime/support/workers.h"

#include <pthreadpool.h>

#include <array>
#include <atomic>
#include <cfenv>

#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

constexpr size_t cache_line = 64;

struct Job {
  struct alignas(cache_line) Run {
    std::atomic<int64_t> next;
    int64_t end;
  };

  static void help(void* opaque, size_t thread) {
    Job& job = *static_cast<Job*>(opaque);
    std::fesetenv(&job.environment);
    for (int turn = 0; turn < job.threads; ++turn) {
      Run& run = job.runs[(thread + turn) % job.threads];
      for (int64_t item = run.next++; item < run.end; item = run.next++)
        job.work(static_cast<int>(thread), item);
    }
  }

  const Workers::Work& work;
  int threads;
  std::fenv_t environment{};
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
  Job job{work, threads_};
  std::fegetenv(&job.environment);
  for (int thread = 0; thread < threads_; ++thread) {
    job.runs[thread].next = items * thread / threads_;
    job.runs[thread].end = items * (thread + 1) / threads_;
  }
  pthreadpool_parallelize_1d(pool_, Job::help, &job, threads_, 0);
}

}  // namespace rushlight::core
