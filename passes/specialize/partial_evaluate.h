#pragma once

#include "passes/obstacle.h"
#include "runtime/facts/tuning.h"
#include "runtime/ir/graph.h"
#include "runtime/support/context.h"

namespace rushlight::core {

class TapeFragment;
struct CallSample;
namespace partial {
class SizeTrial;
}

struct Specialization {
  /// Null if there is an obstacle.
  std::unique_ptr<Graph> graph;

  /// The source graph's own node that cannot be part of a region, if one is to blame, and why. Along with a
  /// graph, the first that calls the host, where to cut if `check_host_calls` objects.
  const Node* barrier = nullptr;
  std::string reason;
  Obstacle obstacle = Obstacle::Lasting;
  /// What each run must leave on the tape, if anything. The graph's last result then holds its slots.
  std::shared_ptr<const TapeFragment> fragment{};
};

/// Runs a profiled graph at compile time on the shapes of one call's inputs, and returns what is
/// left to do at run time: straight-line code over primitive operators, whose tensors all have known
/// layouts. Each assumption made on the way becomes a prim::Guard. Containers and objects that the
/// graph makes exist only if they escape, and attributes are written once, at the end.
/// Gradients that the graph takes become part of it; `tape_escapes` says whether the tape is read afterwards
/// too. With a trial, the sizes that have varied take its values, and the result is only good for comparing.
Specialization partial_evaluate(const Graph& graph, const CallSample& call, bool tape_escapes,
                                const Tuning& tuning, partial::SizeTrial* trial = nullptr);

}  // namespace rushlight::core
