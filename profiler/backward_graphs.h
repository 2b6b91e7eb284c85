#pragma once

#include <map>

#include "profiler/executor.h"
#include "runtime/grad/runner.h"

namespace rushlight::core {

/// The backward graphs of one method, each with a profiling executor of its own. Clones share them.
class BackwardGraphs {
 public:
  BackwardGraphs(const Toolchain& toolchain, std::string method)
      : toolchain_(toolchain), method_(std::move(method)) {}

  Values run(const Recipe& recipe, Values inputs, Context& context);
  /// Of the one that ran last; nothing if none has.
  std::optional<std::string> latest_text() const;
  std::vector<const Executor*> executors() const;

 private:
  struct Known {
    std::unique_ptr<Executor> executor;  // Null for one that is only ever interpreted.
    std::unique_ptr<Graph> graph;
    Bytecode code;
  };

  std::shared_ptr<const Known> find(const Recipe& recipe);

  const Toolchain& toolchain_;
  const std::string method_;
  mutable std::mutex mutex_;
  std::map<Recipe, std::shared_ptr<const Known>> known_;
  std::shared_ptr<const Known> latest_;
};

/// Serves the tape of a running call.
class CallRunner final : public Runner {
 public:
  CallRunner(BackwardGraphs& graphs, Context& context) : graphs_(graphs), context_(context) {}

  Value call(const Function& function, const Values& arguments) override;
  Values run_backward(const Recipe& recipe, Values inputs) override {
    return graphs_.run(recipe, std::move(inputs), context_);
  }

 private:
  BackwardGraphs& graphs_;
  Context& context_;
};

}  // namespace rushlight::core
