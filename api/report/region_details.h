#pragma once

#include "api/report/document.h"
#include "api/report/source_lines.h"
#include "profiler/executor.h"

namespace rushlight::core {

/// Adds a section on one region. With `in_full` it has the profile and all about each version. Otherwise it
/// has the busiest version's guards.
void add_region_details(const Executor& executor, const Toolchain& toolchain, bool in_full,
                        SourceLines& lines, Document& document);

}  // namespace rushlight::core
