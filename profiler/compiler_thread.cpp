#include "profiler/compiler_thread.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>

#include "runtime/support/float_environment.h"
#include "runtime/support/interruption.h"
#include "runtime/support/stack.h"
#include "runtime/support/system.h"

namespace rushlight::core::compiler_thread {
namespace {

struct Job {
  const void* owner;
  std::function<void()> run;
  /// Constants must be folded as the caller would compute them.
  FloatEnvironment environment = FloatEnvironment::current();
};

struct Queue {
  std::mutex mutex;
  std::condition_variable job_ended;
  std::list<Job> jobs;
  const void* running = nullptr;  // The owner of the job that is running.
  Interruption interruption;
  std::thread thread;
  bool is_working = false;
  bool is_closed = false;
};

Queue& queue();

void work() {
  Queue& own = queue();
  const Interruption::Scope may_be_cancelled(&own.interruption);
  std::unique_lock lock(own.mutex);
  while (!own.jobs.empty()) {
    Job job = std::move(own.jobs.front());
    own.jobs.pop_front();
    own.running = job.owner;
    own.interruption.begin(nullptr);
    lock.unlock();
    job.environment.install();
    try {
      job.run();
    } catch (const Interrupted&) {     // NOLINT(bugprone-empty-catch): its model is going.
    } catch (const StackExhausted&) {  // NOLINT(bugprone-empty-catch): the interpreter goes on.
    }
    job.run = nullptr;
    lock.lock();
    own.running = nullptr;
    own.job_ended.notify_all();
  }
  own.is_working = false;
  own.job_ended.notify_all();
}

/// Returns with the lock held and no thread left.
std::unique_lock<std::mutex> come_to_rest() {
  Queue& own = queue();
  std::unique_lock lock(own.mutex);
  own.job_ended.wait(lock, [&] { return !own.is_working; });
  if (own.thread.joinable()) own.thread.join();
  return lock;
}

void close() {
  if (have_threads_been_killed()) return;
  Queue& own = queue();
  {
    const std::lock_guard lock(own.mutex);
    own.is_closed = true;
    own.jobs.clear();
    own.job_ended.notify_all();
    own.interruption.request();
  }
  come_to_rest();
}

Queue& queue() {
  // Never destroyed: a host's threads may still run models while the process exits.
  static Queue* const only = [] {
    std::atexit(close);
    // A forked child has no compiler thread to finish a job or release its locks, so a fork waits until the
    // thread has ended.
    around_forks([] { come_to_rest().release(); }, [] { queue().mutex.unlock(); });
    return new Queue;
  }();
  return *only;
}

}  // namespace

bool submit(const void* owner, std::function<void()> job) {
  Queue& own = queue();
  const std::lock_guard lock(own.mutex);
  if (own.is_closed) return false;
  if (!own.is_working) {
    if (own.thread.joinable()) own.thread.join();
    own.thread = start_quiet_thread("rushlight", work);
    own.is_working = own.thread.joinable();
  }
  if (own.is_working) own.jobs.push_back({owner, std::move(job)});
  return own.is_working;
}

void wait_for(const void* owner) {
  Queue& own = queue();
  std::unique_lock lock(own.mutex);
  own.job_ended.wait(
      lock, [&] { return own.running != owner && std::ranges::count(own.jobs, owner, &Job::owner) == 0; });
}

void cancel(const void* owner) {
  if (have_threads_been_killed()) return;
  Queue& own = queue();
  {
    const std::lock_guard lock(own.mutex);
    own.jobs.remove_if([&](const Job& job) { return job.owner == owner; });
    if (own.running == owner) own.interruption.request();
  }
  wait_for(owner);
}

}  // namespace rushlight::core::compiler_thread
