// The one thread that compiles for all the models of a process. It exists only while it has work.
#pragma once

#include <functional>

namespace rushlight::core::compiler_thread {

/// Queues a job. If no thread can be started, drops it and returns false.
/// A job may throw only Interrupted or StackExhausted.
bool submit(const void* owner, std::function<void()> job);

/// Returns when none of the owner's jobs is left.
void wait_for(const void* owner);

/// The same, but drops those that are waiting and interrupts the one that runs.
void cancel(const void* owner);

}  // namespace rushlight::core::compiler_thread
