#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/ir/function.h"
#include "runtime/support/context.h"

namespace rushlight::core {

struct BackwardRequest;

struct EngineOptions {
  /// Off: never profile or specialize.
  bool optimize = true;
  /// The GPU to compile for. Contexts must then have an accelerator for it.
  std::optional<int> gpu;
  /// "auto", "avx512" or "avx2".
  std::string isa = "auto";
  /// How many calls are profiled before a graph is specialized.
  int profile_runs = 2;
  /// How many specializations of one region may exist.
  int max_versions = 8;
  std::vector<std::string> disable_passes;
  /// Leaves random draws to the interpreter.
  bool fallback_random = false;
  /// Dropout saves its place in the random stream, and not its mask.
  bool lowmem_dropout = true;
  /// The chance with which each guard fails on purpose, drawn from a fixed sequence. For tests.
  double guard_failure_rate = 0;
  /// Runs the verifier after every pass, and lets a bug in the compiler fail the call. For tests.
  bool verify = false;
};

/// Runs one method through every tier. Any number of instances may call it at once.
class Method {
 public:
  virtual ~Method() = default;

  /// Takes one argument for each parameter, the module first, already checked against the schema;
  /// may move from them. The caller opens a Pool::Scope on the context's pool. Keeps all the counters.
  virtual Value call(std::span<Value> arguments, Context& context) = 0;

  /// Gives the context a tape while `work` runs. A call from there leaves its history on that tape.
  virtual void with_tape(Context& context, const std::function<void(Tape&)>& work) = 0;
  /// Takes gradients back through such a history. Counts as a call.
  virtual Values pull_back(const BackwardRequest& request, Context& context) = 0;

  /// IR text at the stage "source", "profiled", "optimized" or "backward". Fails for another stage, and for
  /// one that the method has not reached.
  virtual std::string graph_text(std::string_view stage) const = 0;
};

/// The profiles and compiled code of one model, which its clones share. The Program must outlive it.
class Engine {
 public:
  /// Fails on an option that makes no sense, or an instruction set that this processor lacks.
  explicit Engine(EngineOptions options);
  ~Engine();

  /// Takes a lock, so callers keep the result. It lives as long as the engine.
  Method& method(const Function& function);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rushlight::core
