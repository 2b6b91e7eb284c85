#pragma once

#include "passes/specialize/control/evaluation.h"

namespace rushlight::core::partial {

/// Adds a prim::If to the residual graph, and returns what the two sides give, merged. `evaluate_side`
/// evaluates block 0 or 1 of the source, which can reach the containers in `reachable`. Throws Barrier unless
/// both sides give values of one kind and layout.
Values keep_branch(const Evaluation& evaluation, Site site, Var* condition, const Values& reachable,
                   const std::function<Values(size_t side)>& evaluate_side);

}  // namespace rushlight::core::partial
