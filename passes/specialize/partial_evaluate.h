#pragma once

#include "passes/obstacle.h"
#include "passes/specialize/size_changes.h"
#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"
#include "runtime/support/context.h"

namespace rushlight::core {

class TapeFragment;
struct CallSample;

/// Which sizes an evaluation may leave as variables.
struct SizeRequest {
  /// Whether the inputs' sizes that have changed are variables, along with those that are `open`.
  bool inputs_vary = false;
  OpenSizes open{};
  /// Where the guards on a computed size have kept failing. Evaluation stops there.
  std::span<const LocationPtr> unsteady{};
};

/// What may happen to the tape, if there is one, beyond the graph.
struct TapeUse {
  bool escapes = false;  ///< It is read afterwards.
  /// Whether a loop may become one entry. Nothing can differentiate that twice, or find the gradients of the
  /// loop's own values.
  bool may_summarize = true;
};

struct Specialization {
  /// Null if there is an obstacle.
  std::unique_ptr<Graph> graph;

  /// The node of the source graph's outermost block that stopped the evaluation, if one did, and why. If
  /// there is a graph, this is the first call of a custom operator: the place to cut if `check_host_calls`
  /// fails.
  const Node* barrier = nullptr;
  std::string reason;
  Obstacle obstacle = Obstacle::Lasting;
  /// The tape entries that each run must add, if any. The graph's last result then holds the values for them.
  std::shared_ptr<const TapeFragment> fragment{};
  /// Each run of the graph passes these, so the first one reports them.
  std::vector<Warning> warnings{};
};

/// Runs a profiled graph at compile time on the shapes of one call's inputs, and returns what is left to do
/// at run time: primitive operators, whose tensors all have known layouts, and the loops and branches that
/// could not be evaluated away. Each assumption becomes a prim::Guard. Containers and objects that the graph
/// makes exist only if they escape, and the caller's are written once, at the end.
///
/// Gradients that the graph takes become part of it. Sizes may be expressions, whose variables and guards
/// belong to the graph's rl::BindSizes nodes.
Specialization partial_evaluate(const Graph& graph, const CallSample& call, TapeUse tape,
                                const Tuning& tuning, const SizeRequest& sizes = {});

}  // namespace rushlight::core
