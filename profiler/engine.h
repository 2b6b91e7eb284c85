#pragma once

#include <memory>
#include <string>

#include "profiler/options.h"
#include "runtime/ir/function.h"
#include "runtime/support/context.h"

namespace rushlight::core {

struct BackwardRequest;
class Executor;
class History;
struct ProfileTarget;
struct SavedProfile;
class StatePaths;
struct Toolchain;

/// Runs one method through every tier. Any number of instances may call it at once.
class Method {
 public:
  virtual ~Method() = default;

  /// Takes one argument for each parameter, the module first, already checked against the schema, and may
  /// move from them. The caller opens a Pool::Scope on the context's pool. Updates the context's counters.
  virtual Value call(std::span<Value> arguments, Context& context) = 0;

  /// Compiles and inlines the script now, so that the first call need not.
  virtual void get_ready(const Value& root) = 0;

  /// Whether `call` makes a tape of its own if the context has none.
  virtual bool needs_tape(const Value& root) = 0;
  /// Gives the context a tape while `work` runs. A call from there leaves its history on that tape, which
  /// continues `lasting` unless that is null.
  virtual void with_tape(Context& context, History* lasting, const std::function<void(Tape&)>& work) = 0;
  /// Takes gradients back through such a history. Counts as a call.
  virtual Values pull_back(const BackwardRequest& request, Context& context) = 0;
  /// The same by a function that applies `grad` or `backward`. Use it within `with_tape`.
  virtual Value pull_back(const Function& walk, std::span<Value> arguments, Context& context) = 0;

  /// IR text at the stage "source", "profiled", "optimized" or "backward", or the kernels' "assembly". Fails
  /// for another stage, and for one that the method has not reached.
  virtual std::string graph_text(std::string_view stage) const = 0;
  /// Visits the method's executors, each before those of its regions and loops.
  virtual void visit_executors(const std::function<void(const Executor&)>& visit) const = 0;

  /// Adds its versions to the profile.
  virtual void save(SavedProfile& profile, const StatePaths& paths) const = 0;
  /// Compiles the versions that the profile has for this method. Only before its first call.
  virtual void restore(const SavedProfile& profile, const ProfileTarget& target) = 0;
};

/// The profiles and compiled code of one model, which its clones share. The Program must outlive it.
class Engine {
 public:
  /// Fails on an option that makes no sense, or an instruction set that this processor lacks.
  explicit Engine(EngineOptions options);
  ~Engine();

  /// Takes a lock, so callers should cache the result, which lives as long as the engine.
  Method& method(const Function& function);
  const Toolchain& toolchain() const;

  /// Returns when the compiler's thread has nothing left to do for this model.
  void wait_for_compiler() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rushlight::core
