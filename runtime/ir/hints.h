#pragma once

// A hints_wrapper is a call whose payload holds the body. Its hints lie on each node of the function that it
// calls, from where they pass to the nodes and launches that are made of those.

#include "runtime/ir/builder.h"
#include "runtime/ir/function.h"

namespace rushlight::core {

class Recomputed;

inline constexpr std::string_view hints_wrapper_name = "prim::hints_wrapper";

class Hinted final : public Payload {
 public:
  /// Refuses hints other than ints, floats, bools and strings, and parameters other than tensors and numbers.
  /// The body has one result.
  Hinted(std::shared_ptr<Graph> body, Node::Attributes hints);

  ~Hinted() override;

  /// Null unless the node is a hints_wrapper.
  static const Hinted* of(const Node& node) { return dynamic_cast<const Hinted*>(node.payload.get()); }

  Graph& body() const { return *body_; }
  /// Runs the body, and refuses one that writes to an argument or returns a view of one.
  const Function& function() const { return function_; }
  std::string summary() const override;

 private:
  Value hints_as_pairs() const;
  std::unique_ptr<Graph> checked_graph() const;
  std::unique_ptr<Graph> outer_graph();

  std::shared_ptr<Graph> body_;
  Node::Attributes hints_;
  Function checked_;
  Function function_;
  std::unique_ptr<Recomputed> recomputed_;
};

/// The arguments have the types of the body's parameters.
Node& add_hints_wrapper(Builder& builder, std::shared_ptr<Hinted> hinted, const Vars& arguments);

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
