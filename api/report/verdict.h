#pragma once

#include "api/instance/call_outcome.h"
#include "api/instance/instance.h"
#include "api/report/document.h"
#include "api/report/inventory.h"

namespace rushlight::core {

/// Adds the lines that open a report: whether calls are compiled, and if not, why and what to do. It judges
/// by `calls` if there are any, and otherwise by the plans.
void add_verdict(const Inventory& inventory, std::span<const CallOutcome> calls, const AllStats& stats,
                 const EngineOptions& options, Document& document);

}  // namespace rushlight::core
