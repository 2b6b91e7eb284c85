#pragma once

#include <optional>

#include "api/python/numpy_api.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {

/// Runs Python's signal handlers now and then during a long call, so that Ctrl-C raises
/// KeyboardInterrupt. Made and destroyed with the GIL, which it releases in between.
class SignalWatcher final : public Watcher {
 public:
  /// A call that is expected to be quick keeps the GIL until it proves not to be.
  explicit SignalWatcher(bool expects_quick_call) {
    if (expects_quick_call) {
      patience = work_of_no_quick_call;
    } else {
      others_may_run_.emplace();
    }
  }

  void look() override;

  /// Learns which thread gets the signals.
  static void prepare();
  /// Fails in a signal handler that runs in the middle of a call: that call may hold any lock.
  static void check_outside_handler() {
    if (handling_thread_ != 0) reject_handling_thread();
  }

 private:
  static constexpr int64_t work_of_no_quick_call = 1024 * Interruption::Large;
  static void reject_handling_thread();

  static inline unsigned long handling_thread_ = 0;  // The GIL guards it.
  std::optional<nb::gil_scoped_release> others_may_run_;
  int64_t next_check_in_ms_ = 0;
};

}  // namespace rushlight::core
