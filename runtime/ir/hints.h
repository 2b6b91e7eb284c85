#pragma once

// A hints_wrapper is a call whose payload holds the body. Its hints lie on each node of the function that it
// calls, from where they pass to the nodes and launches that are made of those.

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

/// Both are tuples of pairs, or None. The inner one wins where they share a key.
Value merged_hints(const Value& inner, const Value& outer);
/// Null where no pair has this key.
const Value* find_hint_in(std::span<const Value> pairs, std::string_view key);
/// Whether the node does any work that a hint could steer.
bool takes_hints(const Node& node);

/// All that hold for a node, innermost first, as a tuple of pairs. None if there are none.
Value hints_of(const Node& node);
/// The same, over those that hold around it.
Value hints_within(const Node& node, const Value& around);
void set_hints(Node& node, const Value& hints);
/// Gives a node of an inlined body the hints that hold inside the call, under any of its own.
void inherit_hints(Node& node, const Node& call);

/// None where no hint has this key.
Value find_hint(const Node& node, std::string_view key);
/// Whether the hint is False or 0.
bool is_switched_off(const Node& node, std::string_view key);

}  // namespace rushlight::core
