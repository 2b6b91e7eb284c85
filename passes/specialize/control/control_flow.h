#pragma once

#include "passes/specialize/control/kept_loop.h"
#include "passes/specialize/partial/operators.h"
#include "runtime/facts/tuning.h"

namespace rushlight::core::partial {

/// Decides what becomes of each loop and branch of the source: it is evaluated away, or kept as a block of
/// the residual graph. Where neither works, this throws Barrier.
class ControlFlow {
 public:
  /// How the evaluator lets this class at a node's blocks.
  struct Blocks {
    std::function<Values(const Block&, const Values& arguments)> evaluate;
    /// The value of a variable from outside them.
    std::function<const Value&(const Var&)> value_of;
  };

  /// `may_record_loops` is as in TapeUse. `steps` counts the nodes that have been evaluated.
  ControlFlow(const Evaluation& evaluation, const OperatorEvaluator& operators, const Tuning& tuning,
              bool may_record_loops, const size_t& steps)
      : lists(evaluation, may_record_loops),
        evaluation_(evaluation),
        operators_(operators),
        tuning_(tuning),
        may_record_loops_(may_record_loops),
        steps_(steps) {}

  Values evaluate_branch(const Node& node, const Value& condition, const Blocks& blocks);
  /// `is_in_library` says that the loop lies in an operator's script or in a call that is not inlined.
  Values evaluate_loop(const Node& node, const Values& inputs, const Blocks& blocks, bool is_in_library);
  /// Call this before an operator is applied.
  void check(const Operator& op, const Values& arguments);

  LongLists lists;

 private:
  std::optional<bool> choose_side(const Node& node, const Value& condition);
  Values unroll(const Node& node, const Values& inputs, const Blocks& blocks, bool is_in_library);
  Values keep_loop(const Node& node, const Values& inputs, const Blocks& blocks);
  void prefer_to_keep(const Node& loop, bool even_if_short);
  [[noreturn]] void stop_unrolling(const Node& node, const std::string& why);
  const Barrier* refusal_of(const Node& node) const;
  template <class Work>
  Values attempt(const Node& node, Work work);

  const Evaluation& evaluation_;
  const OperatorEvaluator& operators_;
  const Tuning& tuning_;
  bool may_record_loops_;
  const size_t& steps_;
  std::vector<KeptLoop*> open_loops_;
};

}  // namespace rushlight::core::partial
