#pragma once

#include "frontend/script/globals.h"

namespace rushlight::core {

/// Turns a def into a graph with the schema's parameters. If the schema has no result, the graph's
/// is whatever the def returns. Errors name their place in `source`.
std::unique_ptr<Graph> compile_def(const Stmt& def, const Schema& schema,
                                   const std::shared_ptr<const Source>& source, Globals& globals);

/// Removes what the emitter added speculatively: unused constants, casts, tuples, outputs of Ifs and
/// loop-carried values.
void remove_scaffolding(Block& block);

}  // namespace rushlight::core
