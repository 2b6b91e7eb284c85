#pragma once

#include "api/instance/call_outcome.h"
#include "profiler/engine.h"

namespace rushlight::core {

class Monitor;

/// Calls the method on copies of its arguments, the module first, until it has versions for the next call and
/// for those after it. The module's values, the generator and the counters stay as they are.
void dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context);

/// A dry run, and then a few more such calls, whose times replace those that the method's kernels had.
/// Describes the last call.
CallOutcome timed_dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch,
                          Context& context, Monitor& monitor);

}  // namespace rushlight::core
