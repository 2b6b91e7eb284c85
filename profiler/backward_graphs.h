#pragma once

#include <map>

#include "autograd/runner.h"
#include "profiler/executor.h"

namespace rushlight::core {

/// The backward graphs of one method, each with a profiling executor of its own. Clones share them.
class BackwardGraphs {
 public:
  BackwardGraphs(const Toolchain& toolchain, std::string method)
      : toolchain_(toolchain), method_(std::move(method)) {}

  Values run(const BackwardPlan& backward_plan, Values inputs, Context& context);
  /// The IR text of the backward graph that ran last; nothing if none has.
  std::optional<std::string> latest_text() const;
  std::vector<const Executor*> executors() const;

 private:
  struct Known {
    std::unique_ptr<Executor> executor;  // Null until the plan is worth one.
    int64_t runs = 0;
  };

  Executor* find_executor(const BackwardPlan& backward_plan);

  const Toolchain& toolchain_;
  const std::string method_;
  mutable std::mutex mutex_;
  std::map<BackwardPlan, Known> known_;  // The plans own the functions of loops, which the graphs call.
  size_t executor_count_ = 0;
  const BackwardPlan* latest_ = nullptr;
  BackwardPlan latest_unknown_;
};

/// Runs functions and backward graphs for the tape of a running call.
class CallRunner final : public Runner {
 public:
  CallRunner(BackwardGraphs& graphs, Context& context) : graphs_(graphs), context_(context) {}

  Value call(const Function& function, const Values& arguments) override;
  Values run_backward(const BackwardPlan& backward_plan, Values inputs) override {
    return graphs_.run(backward_plan, std::move(inputs), context_);
  }

 private:
  BackwardGraphs& graphs_;
  Context& context_;
};

}  // namespace rushlight::core
