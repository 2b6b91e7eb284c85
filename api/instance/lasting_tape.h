#pragma once

#include "autograd/tape.h"
#include "profiler/engine.h"

namespace rushlight::core {

/// Runs calls on a tape that continues an instance's history. That history holds only what lies behind the
/// module's own tensors.
class LastingTape {
 public:
  /// Calls the method on `tape`, and returns its result. `outputs` names the further edges that the host will
  /// walk back from.
  using Work = std::function<Value(Tape& tape, Edges& outputs)>;

  /// The module is the first argument.
  Value run(Method& method, std::span<Value> arguments, Context& context, const Work& work);
  /// For a method that needs no tape.
  Value run_unrecorded(Method& method, std::span<Value> arguments, Context& context);
  /// Call this when the host has replaced a tensor's contents.
  void drop_history_of(Tensor& tensor);

 private:
  // Null while no tensor of the module has a history.
  struct Kept final : Counted {
    History history;
    SmallVector<TensorRef, 4> tensors;  ///< Those of the module that have a history.
  };
  Ref<Kept> kept_;
};

}  // namespace rushlight::core
