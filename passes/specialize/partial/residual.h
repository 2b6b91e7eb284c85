#pragma once

#include "passes/obstacle.h"
#include "runtime/facts/fact.h"
#include "runtime/ir/builder.h"

namespace rushlight::core::partial {

/// Thrown where evaluation cannot go on within one region.
struct Barrier {
  std::string reason;
  Obstacle obstacle = Obstacle::Lasting;
};

/// A value that only the running program knows. Nearly all are numbers, whose kind is known.
struct Unknown final : Counted {
  Var* var = nullptr;
  /// Of the same kind. None for something that is only passed along.
  Value sample;
  /// The sample is the value in the call at hand, so it can be assumed behind a guard.
  bool is_exact = false;
  /// It changes too often for that to pay.
  bool keeps_changing = false;
  /// A guard has made it equal to the sample.
  bool is_pinned = false;
};

/// Null unless the value is still unknown.
Unknown* as_unknown(const Value& value);
Value make_unknown(Var* var, Value sample, bool is_exact, bool keeps_changing);

/// The graph that is left to run, with its guards.
class Residual {
 public:
  Residual() : graph_(std::make_unique<Graph>()), builder_(*graph_) {}

  Graph& graph() { return *graph_; }
  Builder& builder() { return builder_; }
  std::unique_ptr<Graph> finish() { return std::move(graph_); }

  void guard(Var* var, Fact fact);
  /// The same value under a static type that fits `type`.
  Var* typed(Var* var, const TypePtr& type);
  /// Guards that an unknown equals `value`, which it then does.
  void pin(Unknown& unknown, const Value& value);
  /// The value, assumed behind a guard if it was unknown.
  Value concrete(const Value& value);
  /// The same for all that its tuples, lists and dicts hold.
  Value deeply_concrete(const Value& value, int depth = 0);

 private:
  std::unique_ptr<Graph> graph_;
  Builder builder_;
};

/// Stops a walk of containers that hold themselves.
void check_nesting(int depth);

}  // namespace rushlight::core::partial
