#pragma once

#include "api/include/rushlight/rushlight.hpp"
#include "profiler/options.h"

namespace rushlight::core {

/// The host's passes for one module, as the engine runs them.
std::vector<CustomPass> adapt_passes(const std::vector<std::shared_ptr<ir::Pass>>& passes);

}  // namespace rushlight::core
