#pragma once

#include <optional>

#include "runtime/ir/graph.h"
#include "runtime/kernel/kernel.h"
#include "runtime/size/polynomial.h"

// What the passes need to know about the loops of a specialized graph.

namespace rushlight::core {

/// The node, and all those in its blocks.
std::vector<const Node*> with_nested_nodes(const Node& node);

/// The node of the graph itself that is this one, or has it in its blocks.
inline Node& outermost_around(Node& node) {
  return node.owner()->owner() == nullptr ? node : outermost_around(*node.owner()->owner());
}

/// Whether the loop has a number of trips, and takes them all.
bool has_counted_trips(const Node& loop);

/// A loop with counted trips, in which no guard depends on the counter.
struct CountedLoop {
  static std::optional<CountedLoop> of(const Node& loop);

  /// Whether the size is the same in all trips.
  bool is_steady(Size size) const;
  /// For each of the kernel's accesses, its offset in the first trip and what each trip adds. Nothing if more
  /// than that changes from trip to trip.
  std::optional<std::vector<Linear>> steps_of(const Kernel& kernel) const;

  int depth;  ///< Of its block.
  /// The rl::BindSizes of the counter. It is null if no size depends on that, and the two sizes are then
  /// unknown.
  Node* binding = nullptr;
  Size counter{};
  Size trips{};
};

/// How often a block runs for each call, at the usual sizes. `usual_trips` is for loops whose trips cannot be
/// counted.
double usual_runs_of(const Block& block, double usual_trips);

}  // namespace rushlight::core
