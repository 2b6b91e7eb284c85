#pragma once

#include "autograd/backward_plan.h"
#include "runtime/support/context.h"

namespace rushlight::core {

/// Does what the plan's backward graph would do, without building it. For a plan that runs once, building the
/// graph takes longer than running it.
Values interpret_backward(const BackwardPlan& backward_plan, Values inputs, Context& context);

}  // namespace rushlight::core
