#include "api/eager/session.h"

#include <deque>
#include <map>
#include <random>

#include "cuda/backend.h"
#include "profiler/toolchain.h"
#include "runtime/support/per_thread.h"
#include "runtime/support/system.h"
#include "runtime/support/workers.h"

namespace rushlight::core {
namespace {

std::atomic<int> thread_count{1};

struct Seeds {
  std::mutex mutex;
  std::optional<std::mt19937_64> for_other_threads;
  std::atomic<uint64_t> seeding{1};
};

// Like the shared tape, these are never destroyed: the host's own static objects may use tensors to the last.
Seeds& seeds() {
  static auto* seeds = new Seeds;
  return *seeds;
}

Engine& engine_for(std::optional<int> gpu, int threads) {
  static std::mutex mutex;
  static auto* engines = new std::map<std::pair<std::optional<int>, int>, Engine>;
  const std::lock_guard lock(mutex);
  EngineOptions options;
  options.gpu = gpu;
  options.threads = std::min({threads, usable_cores(), Workers::most_threads});
  options.in_background = true;
  return engines->try_emplace({gpu, threads}, std::move(options)).first->second;
}

const Function& empty_function() {
  static const auto* function = new Function({.name = "host", .parameters = {}, .results = {}}, {});
  return *function;
}

using Workplaces = std::map<std::optional<int>, Workplace>;
thread_local Workplaces* workplaces = nullptr;

/// A destructor that runs after this one gets new workplaces, which are not freed.
struct WorkplacesOwner {
  ~WorkplacesOwner() {
    workplaces = nullptr;
    delete owned;
  }
  Workplaces* owned = workplaces;
};

}  // namespace

SharedTape& SharedTape::get() {
  static auto* tape = new SharedTape;
  return *tape;
}

void SharedTape::tidy() {
  constexpr size_t most_swept_each_time = 4096;
  history.begin_operator({});
  history.size() <= most_swept_each_time ? history.sweep_now() : history.sweep();
}

void replace_elements(Tensor& tensor, const Tensor& source) {
  // A leaf keeps its entry while its layout is the same.
  const bool had_history = !tensor.is_marked && may_have_history(tensor);
  Storage& old = tensor.storage();
  const Ref<Storage> kept(&old);
  const uint64_t version = old.version();
  tensor.become(source);
  old.rewind_to(version);  // Thawing it has changed no element.
  tensor.has_expired_history = false;
  if (!had_history) return;
  SharedTape& shared = SharedTape::get();
  const std::lock_guard lock(shared.mutex);
  shared.history.set_apart(tensor);
}

ThreadSettings& thread_settings() {
  thread_local ThreadSettings settings;
  return settings;
}

Generator& ThreadSettings::generator() {
  Seeds& all = seeds();
  if (seeding == all.seeding.load(std::memory_order_relaxed)) return stream;
  const std::lock_guard lock(all.mutex);
  if (!all.for_other_threads) {
    std::random_device device;
    all.for_other_threads.emplace(std::uniform_int_distribution<uint64_t>()(device));
  }
  seeding = all.seeding;
  return stream = {(*all.for_other_threads)(), 0};
}

void set_eager_seed(uint64_t seed) {
  Seeds& all = seeds();
  const std::lock_guard lock(all.mutex);
  all.for_other_threads.emplace(seed);
  thread_settings().seeding = ++all.seeding;
  thread_settings().stream = {seed, 0};
}

int eager_threads() { return thread_count.load(std::memory_order_relaxed); }

void set_eager_threads(int count) {
  if (count < 1) fail("the number of threads must be at least 1, not {}", count);
  thread_count = count;
}

Workplace& Workplace::of_thread(std::optional<int> gpu) {
  if (workplaces == nullptr) {
    workplaces = new Workplaces;
    per_thread<WorkplacesOwner>();
  }
  Workplace& place = (*workplaces)[gpu];
  const int threads = eager_threads();
  // A workplace that is in use keeps its threads.
  if (place.threads == threads || place.context.tape != nullptr) return place;
  const Pool::Scope outlives_the_call(nullptr);
  Engine& engine = engine_for(gpu, threads);
  if (gpu && !place.context.accelerator) place.context.accelerator = make_cuda_accelerator(*gpu);
  place.context.workers = nullptr;
  place.context.kernels = engine.toolchain().kernels.get();
  place.context.interruption.begin(nullptr);
  place.method = &engine.method(empty_function());
  place.threads = threads;
  return place;
}

}  // namespace rushlight::core
