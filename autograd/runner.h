#pragma once

#include "autograd/backward_plan.h"

namespace rushlight::core {

/// Runs script for the tape: the executors on real tensors, or the partial evaluator on their abstract
/// values. That is how one mechanism serves every tier.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Whatever the function applies comes to the tape in turn.
  virtual Value call(const Function& function, const Values& arguments) = 0;
  /// Runs the backward plan's backward graph.
  virtual Values run_backward(const BackwardPlan& backward_plan, Values inputs) = 0;

  // What the compiler has to know.
  virtual TensorRef grad_of(Tensor& tensor) { return tensor.grad; }
  /// What happens next would differ if another of the region's inputs were this same tensor.
  virtual void rely_on_identity(Tensor& /*tensor*/) {}
  /// A walk needs to see how one of the region's inputs was made.
  virtual void need_foreign_history() {}

  Value call_helper(std::string_view name, const Values& arguments);
};

}  // namespace rushlight::core
