#pragma once

#include <deque>
#include <set>
#include <variant>

#include "interpreter/machine.h"
#include "runtime/support/file.h"

namespace rushlight::core {

struct EngineOptions;

using Clock = std::chrono::steady_clock;

inline double microseconds_in(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

/// Reports what one model's executors do, to the event log, its callback, the trace and the perf map. Any
/// thread may use it.
class Monitor final : public KernelClock, public WarningSink {
 public:
  using Field = std::pair<std::string_view, std::variant<uint64_t, Clock::duration, std::string>>;

  /// Fails if a file cannot be written.
  explicit Monitor(const EngineOptions& options);
  ~Monitor();

  /// Whether events have a consumer. If not, callers can skip building them.
  bool listens() const { return listens_; }
  bool traces() const { return trace_ != nullptr; }
  /// Null unless kernels are timed.
  KernelClock* clock() { return timers_.load(std::memory_order_relaxed) > 0 ? this : nullptr; }

  /// Has the model's kernels timed while it lives, whatever the options say.
  class Timing {
   public:
    explicit Timing(Monitor& monitor) : timers_(monitor.timers_) { ++timers_; }
    Timing(const Timing&) = delete;
    Timing& operator=(const Timing&) = delete;
    ~Timing() { --timers_; }

   private:
    std::atomic<int>& timers_;
  };

  void log(std::string_view kind, std::initializer_list<Field> fields);
  /// Adds an interval on this thread to the trace.
  void span(std::string_view category, std::string_view name, Time start, Time end);
  void count(const Node& launch, Time start, Time end) override;
  /// An event, the first time for each place.
  void warn(const Location* place, std::string_view message) override;
  void name_code(std::string_view region, std::string_view label, const CompiledKernel& code);

  /// Gives the callback the events so far and completes the trace. For the host's threads, between calls.
  void deliver() {
    if (has_pending_events_.load(std::memory_order_relaxed)) deliver_pending_events();
  }

 private:
  static File open(const std::string& path, const char* mode);
  void add_to_trace(const std::string& entry);
  void write_trace();
  void deliver_pending_events();

  const EngineOptions& options_;
  const Time start_ = Clock::now();
  const File log_, trace_, perf_map_;
  const bool listens_;
  std::atomic<int> timers_;  // Each Timing counts as one, and so do options that ask for times.
  std::atomic<bool> has_pending_events_{false};

  std::mutex mutex_;
  std::deque<std::pair<std::string, std::string>> pending_events_;
  std::set<std::pair<const Source*, size_t>> warned_places_;
  bool is_delivering_ = false;
  std::string unwritten_trace_;
  uint64_t trace_entries_ = 0;
};

}  // namespace rushlight::core
