#pragma once

#include "api/instance/instance.h"
#include "autograd/tape.h"

namespace rushlight::core {

/// The tape of one recorded call. It maps gradients of the outputs to gradients of the inputs and parameters,
/// any number of times. It is used through Call.
class Pullback {
 public:
  /// `inputs` are positions among the arguments. By default they are those of all floating-point tensors.
  Pullback(std::shared_ptr<Instance> owner, const Entry& called, std::optional<std::vector<int64_t>> inputs)
      : instance(std::move(owner)), entry(called), positions_(std::move(inputs)) {}

  /// Calls the method on the context's tape, and adds the outputs' histories to `edges`. The module is the
  /// first argument.
  Value record(std::span<Value> arguments, Context& context, Edges& edges);
  /// Takes a tensor or None for each output: the result, or the items of its containers. Returns a tuple of a
  /// list for the inputs and a dict for the parameters.
  Value pull(std::span<const Value> gradients, bool with_parameters, Context& context) const;

  const std::shared_ptr<Instance> instance;
  const Entry& entry;

 private:
  struct Output {
    Edge edge;
    std::optional<Layout> layout;  ///< Set if the output is a tensor.
  };

  void mark_inputs(Tape& tape, std::span<Value> arguments);
  void find_parameters(Tape& tape);
  void add_outputs(Tape& tape, const Value& value);
  Value seed_for(size_t index, const Value& gradient) const;

  std::optional<std::vector<int64_t>> positions_;
  Value inputs_;  // Their outline: a list in which only the tensors of `input_edges_` are left, as meta
                  // tensors.
  std::vector<Edge> input_edges_;
  std::vector<std::pair<std::string, Edge>> parameters_;
  std::vector<Output> outputs_;
};

}  // namespace rushlight::core
