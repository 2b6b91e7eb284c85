#include "api/python/signal_watcher.h"

#include <chrono>
#include <ctime>

#include "runtime/support/error.h"
#include "runtime/support/float_environment.h"
#include "runtime/support/pool.h"

namespace rushlight::core {
namespace {

/// Taking the GIL from a busy thread costs 5 ms.
constexpr int64_t ms_between_checks = 100;

unsigned long main_thread = 0;

int64_t coarse_time_in_ms() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
#else
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
#endif
}

}  // namespace

void SignalWatcher::prepare() {
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
}

void SignalWatcher::look() {
  if (!others_may_run_) others_may_run_.emplace();
  const int64_t now = coarse_time_in_ms();
  if (now < next_check_in_ms_) return;
  const bool is_first_look = std::exchange(next_check_in_ms_, now + ms_between_checks) == 0;
  if (is_first_look || PyThread_get_thread_ident() != main_thread) return;

  const nb::gil_scoped_acquire gil;
  const Pool::Scope not_the_calls_memory(nullptr);
  const HostFloatScope as_in_the_host;
  handling_thread_ = main_thread;
  const bool has_raised = PyErr_CheckSignals() != 0;
  handling_thread_ = 0;
  if (has_raised) throw nb::python_error();
}

void SignalWatcher::reject_handling_thread() {
  if (PyThread_get_thread_ident() != handling_thread_) return;
  fail("a signal handler that runs during a call can only use interrupt(); raise an exception or set a flag");
}

}  // namespace rushlight::core
