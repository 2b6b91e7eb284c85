#pragma once

#include "passes/obstacle.h"
#include "runtime/facts/fact.h"
#include "runtime/ir/builder.h"
#include "runtime/size/size_space.h"

namespace rushlight::core::partial {

/// Thrown where evaluation cannot go on within one region.
struct Barrier {
  std::string reason;
  Obstacle obstacle = Obstacle::Lasting;
};

struct Run;

/// The abstract value of something that is known only at run time. Nearly all are numbers of a known kind.
struct Unknown final : Counted {
  Var* var = nullptr;
  /// An example of the same kind, or None for a value that is only passed along.
  Value sample;
  /// Whether `sample` is the real value in the sample call, so that it can be assumed behind a guard.
  bool is_exact = false;
  /// Whether the value changes too often for such a guard to be worthwhile.
  bool keeps_changing = false;
  /// Whether a guard already ensures that it equals `sample`.
  bool is_pinned = false;
  /// It is an argument or an attribute, and so known before any work is done.
  bool is_input = false;

  /// The operator that has computed it from ints, if one has. That lets it become a formula later.
  const Operator* op = nullptr;
  Values operands;
  /// For an int, once it has been used as a size.
  std::optional<Size> size;
  /// For a comparison of sizes, which has no `var`. It is decided when its value is first needed.
  std::optional<Condition> condition;
  /// Set if this stands for many neighbouring items of a list; see AbstractLists.
  std::shared_ptr<Run> run;
  /// No path reads it, so it goes with any value where paths meet.
  bool is_uninitialized = false;

  /// Whether it compares sizes that a block defines, and so may have another answer each time that the block
  /// runs.
  bool varies_within_call() const {
    return condition &&
           std::max(depth_of(condition->left.simplified()), depth_of(condition->right.simplified())) > 0;
  }
};

/// Null unless the value is still unknown.
Unknown* as_unknown(const Value& value);
/// A plain bool if the condition is proven either way.
Value make_unknown(const Condition& condition);
Value make_unknown(Var* var, Value sample, bool is_exact, bool keeps_changing);

/// Builds the residual graph: the nodes and guards that are left for run time.
class Residual {
 public:
  Residual() : graph_(std::make_unique<Graph>()), builder_(*graph_) {}

  /// Adds nodes somewhere else until it ends.
  class Scope {
   public:
    /// At the end of a block of the last node that was added.
    Scope(Residual& residual, Block& block);
    /// In the open block of this depth, before the blocks that are open inside it.
    Scope(Residual& residual, int depth);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Residual& residual_;
    Block* block_;
    Builder builder_;
  };

  /// The block to which nodes are being added.
  Block& block() const { return *block_; }
  int depth() const { return depth_of(*block_); }
  Var* apply(std::string_view name, const Vars& inputs);
  Graph& graph() { return *graph_; }
  Builder& builder() { return builder_; }
  std::unique_ptr<Graph> finish() { return std::move(graph_); }

  void guard(Var* var, Fact fact);
  /// The same value under a static type that fits `type`.
  Var* typed(Var* var, const TypePtr& type);
  /// Guards that an unknown equals `value`. From then on it counts as known.
  void pin(Unknown& unknown, const Value& value);
  /// The value, assumed behind a guard if it was unknown.
  Value concrete(const Value& value);
  /// Like `concrete`, also for everything inside its tuples, lists and dicts.
  Value deeply_concrete(const Value& value, int depth = 0);

 private:
  std::unique_ptr<Graph> graph_;
  Builder builder_;
  Block* block_ = graph_.get();
};

/// Limits the depth of a walk through containers, which may contain themselves.
void check_nesting(int depth);

}  // namespace rushlight::core::partial
