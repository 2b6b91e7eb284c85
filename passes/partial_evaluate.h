#pragma once

#include "runtime/ir/graph.h"
#include "runtime/support/context.h"

namespace rushlight::core {

class Handover;

struct Specialization {
  /// Null if there is an obstacle.
  std::unique_ptr<Graph> graph;

  /// The source graph's own node that cannot be part of a region, if one is to blame, and why.
  const Node* barrier = nullptr;
  std::string reason;
  /// The obstacle may belong to this call alone: the call fails, or is the first to write a weight.
  bool may_pass = false;
  /// What each run must leave on the tape, if anything. The graph's last result then holds its slots.
  std::shared_ptr<const Handover> handover{};
};

/// Runs a profiled graph at compile time on the shapes of one call's inputs, and returns what is
/// left to do at run time: straight-line code over primitive operators, whose tensors all have known
/// layouts. Each assumption made on the way becomes a prim::Guard. Containers and objects that the
/// graph makes exist only if they escape, and attributes are written once, at the end.
/// Gradients that the graph takes become part of it; `hands_on` says whether the tape is read afterwards too.
/// The inputs are not changed. `context` only says which device the tensors are on, and what its tape knows.
Specialization partial_evaluate(const Graph& graph, std::span<const Value> inputs, const Context& context,
                                bool hands_on);

}  // namespace rushlight::core
