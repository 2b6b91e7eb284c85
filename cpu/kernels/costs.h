#pragma once

#include "cpu/kernels/schedule.h"
#include "runtime/kernel/cost_model.h"

namespace rushlight::core::cpu {

/// See CostModel::estimate.
Estimate estimate(const Kernel& kernel, std::span<const Freedom> freedoms, VectorUnit unit);

/// The axis along which a kernel is cheapest to run without tiles; none if it has no axes.
std::optional<size_t> choose_vector_axis(const Kernel& kernel, VectorUnit unit);

}  // namespace rushlight::core::cpu
