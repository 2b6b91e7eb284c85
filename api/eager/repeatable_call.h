#pragma once

#include "api/eager/session.h"
#include "api/eager/state_view.h"

namespace rushlight::core {

/// The tensors in a call's arguments as they were beforehand, to find out what the call has done to them.
class ArgumentWatch {
 public:
  explicit ArgumentWatch(std::span<const Value> given);

  /// Whether the call left its arguments and its module alone, and each result that could have a history is a
  /// tensor of its own. Only such a call can be deferred.
  bool saw_pure_call(const Tensors& results, const StateView& state, const Epoch& epoch) const;
  bool was_written(size_t index) const { return tensors[index]->storage().version() != versions_[index]; }

  /// Without the module.
  const Values arguments;
  Tensors tensors;

 private:
  SmallVector<uint64_t, 8> versions_;
};

/// A call that runs without a tape, and keeps copies of its arguments. If a gradient ever reaches one of its
/// results, it is repeated on the shared tape.
class RepeatableCall final : public DeferredCall {
 public:
  /// Make it before the call.
  RepeatableCall(const Function& method, std::shared_ptr<Program> program, Ref<StateView> state,
                 const ArgumentWatch& watch, const Context& context);

  /// Ties the results of a pure call to it.
  void defer(const ArgumentWatch& watch, const Tensors& results);

  Edge edge_of_output(size_t position, History& history) override;

 private:
  /// An argument's copy, and where its gradient goes: to a leaf or along an edge.
  struct Source {
    TensorRef copy;
    TensorRef leaf{};
    Edge edge{};
  };
  struct Output {
    Layout layout;
    TensorRef leaf{};  ///< Set if the method has marked it.
    Edge edge{};       ///< Set by repeating.
  };

  void repeat(History& history);

  const Function& method_;
  const std::shared_ptr<Program> program_;
  const Generator generator_;
  const std::optional<int> gpu_;
  Ref<StateView> state_;  // Null once it has been repeated.
  Values arguments_;
  SmallVector<Source, 2> sources_;  // One for each of the watch's tensors.
  SmallVector<Output, 2> outputs_;
};

}  // namespace rushlight::core
