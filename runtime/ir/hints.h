#pragma once

// Hints are key-value pairs with which a model steers the compiler, such as `fuse` and `unroll`. A
// hints_wrapper is a call whose payload holds the body. Every node of that body carries the hints as an
// attribute, and passes copy them to the nodes and launches that they derive from it.

#include "runtime/ir/graph.h"

namespace rushlight::core {

inline constexpr std::string_view hints_wrapper_name = "prim::hints_wrapper";

/// The payload of a hints_wrapper.
class HintedBody : public Payload {
 public:
  /// Null unless the node is a hints_wrapper.
  static const HintedBody* of(const Node& node) {
    return dynamic_cast<const HintedBody*>(node.payload.get());
  }

  virtual Graph& body() const = 0;
};

/// Merges two sets of hints, each a tuple of pairs or None. `inner` wins where they share a key.
Value merged_hints(const Value& inner, const Value& outer);
/// Null where no pair has this key.
const Value* find_hint_in(std::span<const Value> pairs, std::string_view key);
/// Whether the node does any work that a hint could steer.
bool takes_hints(const Node& node);

/// The node's hints, innermost first, as a tuple of pairs. None if it has none.
Value hints_of(const Node& node);
/// The node's hints merged with `around`. The node's own win.
Value hints_within(const Node& node, const Value& around);
void set_hints(Node& node, const Value& hints);
/// Adds the hints of `call` to a node that was inlined from it. The node's own win.
void inherit_hints(Node& node, const Node& call);

/// None where no hint has this key.
Value find_hint(const Node& node, std::string_view key);
/// Whether the hint is False or 0.
bool is_switched_off(const Node& node, std::string_view key);

}  // namespace rushlight::core
