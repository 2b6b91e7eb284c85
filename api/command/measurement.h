#pragma once

#include <nlohmann/json_fwd.hpp>

#include "api/command/commands.h"

namespace rushlight::core {

/// Loads and calls the model, and returns Google Benchmark's entries for that, with names under `setting`.
/// Times are in nanoseconds.
nlohmann::ordered_json measure(const std::string& setting, const CallRequest& call,
                               const BenchRequest& request);

}  // namespace rushlight::core
