#pragma once

#include "api/report/document.h"
#include "api/report/source_lines.h"
#include "runtime/ir/graph.h"

namespace rushlight::core {

/// How often each node of a profiled graph ran, and what it gave.
Document::Table profile_table(const Graph& graph, SourceLines& lines);

}  // namespace rushlight::core
