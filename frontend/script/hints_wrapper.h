#pragma once

#include "runtime/ir/builder.h"
#include "runtime/ir/function.h"
#include "runtime/ir/hints.h"

namespace rushlight::core {

class Recomputed;

/// Turns the body of a hints_wrapper into the function that the node calls.
class Hinted final : public HintedBody {
 public:
  /// Refuses hints other than ints, floats, bools and strings, and parameters other than tensors and numbers.
  /// The body has one result.
  Hinted(std::shared_ptr<Graph> body, Node::Attributes hints);

  ~Hinted() override;

  Graph& body() const override { return *body_; }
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

}  // namespace rushlight::core
