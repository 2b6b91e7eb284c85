#pragma once

#include "passes/specialize/cut_regions.h"
#include "profiler/plan.h"

namespace rushlight::core {

struct PlanRequest {
  const Toolchain& toolchain;
  const Position& position;
  const Graph& graph;  ///< With its profile.
  uint64_t runs;
  const CallSample& call;
  RegionMaker make_region;
  int64_t versions;  ///< How many the executor has already.
  /// Whether to put compilation off after an Obstacle::Passing.
  bool may_wait;
  /// The same after an Obstacle::FirstWrite.
  bool may_await_thaw;
  /// Unless this is given, the profile decides.
  std::optional<bool> has_varying_sizes;
  /// As in SizeRequest.
  std::span<const LocationPtr> unsteady_sizes;
};

/// The best plan for calls like the sample; null if it is better to try again after this call.
std::unique_ptr<Plan> make_plan(const PlanRequest& request);

}  // namespace rushlight::core
