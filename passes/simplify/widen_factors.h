#pragma once

#include "runtime/facts/tuning.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Where a product reads each element of a narrow operand many times, converts that operand beforehand, to
/// the dtype that the processor multiplies fastest. The conversion usually fuses with what makes the operand.
/// With `bfloat16_products`, it also rounds a float32 operand, if the processor multiplies bfloat16 itself.
/// Weights stay narrow. Run after fold_constants, and before remove_dead_code.
void widen_factors(Graph& graph, const Backend& backend, const Tuning& tuning);

}  // namespace rushlight::core
