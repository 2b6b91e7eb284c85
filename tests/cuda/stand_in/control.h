#pragma once

// What a test may do to the stand-in that it could not do to a real driver. All of it is in libcuda.so.1.
// Entry points are named as they are exported, such as "cuMemAlloc_v2" or "cublasCreate_v2".

#include <cstddef>

extern "C" {
/// Makes the `nth` next call of `entry_point` (1 is the very next) do nothing and return `error`.
/// An `nth` of 0 withdraws a failure that has not happened yet.
void stand_in_fail(const char* entry_point, int nth, int error);

/// How often `entry_point` has been called in this process, successfully or not.
size_t stand_in_call_count(const char* entry_point);

/// The default is STAND_IN_DEVICES, or else 2.
void stand_in_set_device_count(int count);

/// As cuDriverGetVersion gives it. The default is STAND_IN_DRIVER_VERSION, or else 13000.
void stand_in_set_driver_version(int version);

/// The bytes that each device has. The default is STAND_IN_MEMORY, or else 4 GiB.
void stand_in_set_memory(size_t bytes);

/// The allocations of cuMemAlloc and cuMemHostAlloc that have not been freed.
size_t stand_in_live_allocations();

/// Makes every context usable again after a fault, and drops the work that was queued in a faulted one.
void stand_in_clear_error();
}
