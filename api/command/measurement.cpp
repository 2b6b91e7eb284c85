#include "api/command/measurement.h"

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "profiler/monitor.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

using Json = nlohmann::ordered_json;

/// Enough for compare.py to test whether two runs differ.
constexpr int repetitions = 10;
/// Storing more samples would distort the measurement of peak memory.
constexpr size_t most_calls_per_repetition = 10'000;
constexpr int most_warming_rounds = 16;

double processor_time() { return 1e9 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Shows progress on one line that is overwritten. Prints nothing unless the output is a terminal.
class Progress {
 public:
  explicit Progress(const std::string& setting) : setting_(printable(setting)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) std::fputs("\r\033[K", stderr);
  }

  void show(std::string_view step) const {
    if (is_shown_) fmt::print(stderr, "\r\033[K{}: {}", setting_, step);
  }

 private:
  std::string setting_;
  bool is_shown_ = is_terminal(stderr);
};

Json entry(const std::string& name, size_t calls, double real_time, double cpu_time) {
  return {{"name", name},
          {"run_name", name},
          {"run_type", "iteration"},
          {"repetitions", 1},
          {"repetition_index", 0},
          {"threads", 1},
          {"iterations", calls},
          {"real_time", real_time / static_cast<double>(calls)},
          {"cpu_time", cpu_time / static_cast<double>(calls)},
          {"time_unit", "ns"}};
}

double time_call(const Invocation& invocation) {
  const Clock::time_point start = Clock::now();
  invocation.call();
  return 1e3 * microseconds_in(Clock::now() - start);
}

/// Calls the model until a whole round of calls compiles nothing.
void warm_up(const Invocation& invocation, const Options& options) {
  const auto calls = options.thresholds.contains("profile_runs") ? options.thresholds.at("profile_runs")
                                                                 : options.profile_runs;
  for (int round = 0; round < most_warming_rounds; ++round) {
    const uint64_t versions = invocation.instance->stats().versions;
    for (int64_t call = 0; call < calls + 3; ++call) {
      invocation.call();
      invocation.instance->wait_for_compiler();
    }
    if (invocation.instance->stats().versions == versions) return;
  }
}

void add_steady_state(const std::string& name, const Invocation& invocation, double seconds,
                      const Progress& progress, Json& entries) {
  std::vector<float> times;
  times.reserve(repetitions * most_calls_per_repetition);
  std::vector<Json> made;
  const Stats before = invocation.instance->stats();
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    progress.show(fmt::format("steady state [{:<{}}]", std::string(repetition, '='), repetitions));
    const double processor_before = processor_time();
    double total = 0;
    size_t calls = 0;
    while (calls == 0 || (total < seconds * 1e9 / repetitions && calls < most_calls_per_repetition)) {
      total += times.emplace_back(static_cast<float>(time_call(invocation)));
      ++calls;
    }
    Json& own = made.emplace_back(entry(name, calls, total, processor_time() - processor_before));
    own.update({{"repetitions", repetitions}, {"repetition_index", repetition}});
  }
  const Stats after = invocation.instance->stats();
  const auto per_call = [&](uint64_t Stats::*counter) {
    return static_cast<double>(after.*counter - before.*counter) / static_cast<double>(times.size());
  };
  std::ranges::sort(times);
  const Json counters{{"p50", times[times.size() / 2]},
                      {"p99", times[times.size() * 99 / 100]},
                      {"max", times.back()},
                      {"optimized", per_call(&Stats::optimized_calls)},
                      {"kernels", per_call(&Stats::kernel_launches)},
                      {"allocations", per_call(&Stats::allocations)},
                      {"peak_bytes", peak_resident_bytes()}};
  for (Json& own : made) {
    own.update(counters);
    entries.push_back(std::move(own));
  }
}

}  // namespace

Json measure(const std::string& setting, const CallRequest& call, const BenchRequest& request) {
  const Progress progress(setting);
  progress.show("loading");
  const double processor_at_start = processor_time();
  const Invocation invocation(call);
  const double load_time = invocation.load_seconds * 1e9;
  Json entries = Json::array(
      {entry(setting + "/load", 1, load_time, std::min(load_time, processor_time() - processor_at_start))});
  for (uint64_t number = 1; number <= request.first_calls; ++number) {
    progress.show(fmt::format("call {}", number));
    const double processor_before = processor_time();
    const double time = time_call(invocation);
    entries.push_back(
        entry(fmt::format("{}/call:{}", setting, number), 1, time, processor_time() - processor_before));
  }
  progress.show("warming up");
  warm_up(invocation, call.options);
  add_steady_state(setting + "/steady", invocation, request.seconds, progress, entries);
  invocation.finish();
  return entries;
}

}  // namespace rushlight::core
