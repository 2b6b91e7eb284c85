#pragma once

#include "autograd/backward_plan.h"

namespace rushlight::core {

/// The interface through which the tape runs script. The executors implement it on real tensors, and the
/// partial evaluator on abstract values, so every tier shares one implementation of autograd.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Calls a script function. The operators that it applies go through the tape too.
  virtual Value call(const Function& function, const Values& arguments) = 0;
  /// Runs the backward plan's backward graph.
  virtual Values run_backward(const BackwardPlan& backward_plan, Values inputs) = 0;

  // The partial evaluator overrides these, to learn what the tape depends on.
  virtual TensorRef grad_of(Tensor& tensor) { return tensor.grad; }
  /// Reports that the outcome would differ if another of the region's inputs were this same tensor.
  virtual void rely_on_identity(Tensor& /*tensor*/) {}
  /// Reports that a backward walk ends at this entry.
  virtual void note_wanted(const TapeEntry& /*entry*/) {}
  /// Reports that a backward walk needs the history of a region's input, which lies outside the region.
  virtual void need_foreign_history() {}

  Value call_helper(std::string_view name, const Values& arguments);
};

}  // namespace rushlight::core
