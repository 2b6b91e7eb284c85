#pragma once

#include "profiler/engine.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Takes partial_evaluate's result through every pass, to a graph that the stack machine can run.
void optimize(Graph& graph, Backend& backend, const EngineOptions& options);

/// Fails, listing the passes that may be disabled, unless this is one of them.
void check_optional_pass(std::string_view name);

}  // namespace rushlight::core
