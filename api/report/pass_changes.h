#pragma once

#include "api/report/document.h"
#include "profiler/plan.h"

namespace rushlight::core {

/// Adds each pass's time and the lines that it changed. Adds nothing unless the plan has kept its passes.
void add_pass_changes(const Plan& plan, Document& document);

}  // namespace rushlight::core
