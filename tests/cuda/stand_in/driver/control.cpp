#include "tests/cuda/stand_in/control.h"

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

/// The driver, locked until the end of the statement.
struct Locked {
  Driver* operator->() const { return &the_driver(); }
  std::lock_guard<std::mutex> lock{the_driver().mutex};
};

}  // namespace

void stand_in_fail(const char* entry_point, int nth, int error) {
  const Locked driver;
  EntryPoint& entry = driver->entry_points[entry_point];
  if (nth > 0)
    entry.failures[entry.calls + nth] = error;
  else
    entry.failures.clear();
}

size_t stand_in_call_count(const char* entry_point) { return Locked()->entry_points[entry_point].calls; }

void stand_in_set_device_count(int count) { Locked()->device_count = count; }

void stand_in_set_driver_version(int version) { Locked()->version = version; }

void stand_in_set_memory(size_t bytes) { Locked()->memory_size = bytes; }

size_t stand_in_live_allocations() { return Locked()->memory.count(); }

void stand_in_clear_error() {
  const Locked driver;
  for (const auto& [handle, context] : driver->contexts.live) {
    if (context->sticky_error == CUDA_SUCCESS) continue;
    context->finish();
    context->sticky_error = CUDA_SUCCESS;
  }
}
