#include "profiler/monitor.h"

#include <cerrno>
#include <cmath>
#include <nlohmann/json.hpp>

#include "profiler/options.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

using Json = nlohmann::ordered_json;

/// About 100 MB, which is as much as a viewer opens in comfort.
constexpr uint64_t most_trace_entries = 1'000'000;
constexpr std::string_view trace_end = "\n]}\n";

/// One line of ASCII, whatever bytes the model's names hold.
std::string line_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

int thread_number() {
  static std::atomic<int> last{0};
  thread_local const int number = ++last;
  return number;
}

Json trace_entry(std::string_view phase, std::string_view category, std::string_view name,
                 Clock::duration at) {
  return {{"ph", phase},         {"cat", category},        {"name", name},
          {"pid", process_id()}, {"tid", thread_number()}, {"ts", microseconds_in(at)}};
}

void put(FILE* file, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

}  // namespace

File Monitor::open(const std::string& path, const char* mode) {
  File file = path.empty() ? nullptr : open_file(path, mode);
  if (!file && !path.empty()) fail("cannot write {}: {}", path, std::generic_category().message(errno));
  return file;
}

Monitor::Monitor(const EngineOptions& options)
    : options_(options),
      log_(open(options.event_log, "w")),
      trace_(open(options.trace, "w")),
      perf_map_(open(options.perf_map ? perf_map_path() : "", "a")),
      listens_(log_ || trace_ || options.on_event),
      timers_(trace_ || options.explains ? 1 : 0) {
  if (!trace_) return;
  if (std::fseek(trace_.get(), 0, SEEK_SET) != 0)
    fail("the trace needs an ordinary file, which {} is not", options.trace);
  put(trace_.get(), fmt::format("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[{}", trace_end));
}

Monitor::~Monitor() { write_trace(); }

void Monitor::log(std::string_view kind, std::initializer_list<Field> fields) {
  if (!listens_) return;
  const Clock::duration now = Clock::now() - start_;
  Json event{{"event", kind}};
  const auto add_time = [&](std::string_view name, Clock::duration time) {
    if (!options_.is_timeless) event[name] = std::llround(microseconds_in(time));
  };
  add_time("at_us", now);
  for (const auto& [name, value] : fields) {
    if (const auto* count = std::get_if<uint64_t>(&value)) event[name] = *count;
    if (const auto* text = std::get_if<std::string>(&value); text != nullptr && !text->empty())
      event[name] = *text;
    if (const auto* time = std::get_if<Clock::duration>(&value)) add_time(name, *time);
  }
  const std::string line = line_of(event);
  if (trace_) {
    Json entry = trace_entry("i", "event", kind, now);
    entry["args"] = std::move(event);
    add_to_trace(line_of(entry));
  }
  const std::lock_guard lock(mutex_);
  if (log_) put(log_.get(), line + "\n");
  if (!options_.on_event) return;
  pending_events_.emplace_back(kind, line);
  has_pending_events_ = true;
}

void Monitor::span(std::string_view category, std::string_view name, Time start, Time end) {
  if (!trace_) return;
  Json entry = trace_entry("X", category, name, start - start_);
  entry["dur"] = microseconds_in(end - start);
  add_to_trace(line_of(entry));
}

void Monitor::count(const Node& launch, Time start, Time end) {
  const auto& kernel = launch.payload_as<TimedKernel>();
  ++kernel.runs;
  kernel.nanoseconds += std::chrono::nanoseconds(end - start).count();
  span("kernel", kernel.label, start, end);
}

void Monitor::warn(const Location* place, std::string_view message) {
  {
    const std::lock_guard lock(mutex_);
    if (!warned_places_
             .insert({place != nullptr ? place->source.get() : nullptr, place != nullptr ? place->offset : 0})
             .second)
      return;
  }
  log("warning", {{"message", std::string(message)}, {"source", place != nullptr ? to_string(*place) : ""}});
}

void Monitor::name_code(std::string_view region, std::string_view label, const CompiledKernel& code) {
  if (!perf_map_ || code.entry == nullptr) return;
  std::string name = fmt::format("rushlight {}: {}", region, label);
  std::ranges::replace_if(
      name, [](char next) { return next < ' ' || next > '~'; }, '?');
  put(perf_map_.get(),
      fmt::format("{:x} {:x} {}\n", reinterpret_cast<uintptr_t>(code.entry), code.size, name));
}

void Monitor::add_to_trace(const std::string& entry) {
  const std::lock_guard lock(mutex_);
  if (trace_entries_ == most_trace_entries) return;
  unwritten_trace_.append(trace_entries_++ == 0 ? "\n" : ",\n").append(entry);
  has_pending_events_ = true;
}

/// Overwrites the closing brackets and appends them again, so that the file is valid JSON between calls.
void Monitor::write_trace() {
  if (unwritten_trace_.empty()) return;
  std::fseek(trace_.get(), -std::ssize(trace_end), SEEK_END);
  put(trace_.get(), std::exchange(unwritten_trace_, {}).append(trace_end));
}

void Monitor::deliver_pending_events() {
  std::unique_lock lock(mutex_);
  write_trace();
  // If another thread, or an outer call on this one, is delivering already, it will deliver these events too.
  // Waiting for it could deadlock.
  while (!is_delivering_ && !pending_events_.empty()) {
    const auto [kind, line] = std::move(pending_events_.front());
    pending_events_.pop_front();
    is_delivering_ = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      options_.on_event(kind, line);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    is_delivering_ = false;
    if (failure) std::rethrow_exception(failure);
  }
  has_pending_events_ = !pending_events_.empty() || !unwritten_trace_.empty();
}

}  // namespace rushlight::core
