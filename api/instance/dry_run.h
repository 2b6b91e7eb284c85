#pragma once

#include "profiler/engine.h"

namespace rushlight::core {

/// Calls the method on copies of its arguments, the module first, until it has versions for the next call and
/// for those after it. The module's values, the generator and the counters stay as they are.
void dry_run(Method& method, std::span<const Value> arguments, const Epoch& epoch, Context& context);

}  // namespace rushlight::core
