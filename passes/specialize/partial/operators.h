#pragma once

#include "passes/specialize/partial/abstract_heap.h"
#include "runtime/ir/operator.h"

namespace rushlight::core::partial {

/// Applies primitive operators to abstract values, according to their roles. What can be computed at compile
/// time is computed, and the rest goes into the residual graph.
class OperatorEvaluator {
 public:
  OperatorEvaluator(Residual& residual, AbstractHeap& heap, AbstractSizes& sizes, Context& context)
      : residual_(residual), heap_(heap), sizes_(sizes), context_(context) {}

  /// Returns what Operator::run would. `outermost` is the source graph's node being evaluated. Unknown
  /// arguments whose values the operator needs are replaced by those values.
  Value apply(const Operator& op, Values& arguments, const Node* outermost);

  /// Adds a call of a custom operator to the residual graph. `likes` is the result of its shape rule.
  Value call_host(const Operator& op, const Values& arguments, const Value& likes, const Node* outermost);

  /// The hints to attach to the operators that go into the residual graph.
  Value hints;

  /// Gives the sample of the next int that is read out of a tensor, if the profile has one.
  std::function<std::optional<int64_t>(size_t)> find_int_read;
  /// How many have been read since the last profile node.
  size_t ints_read = 0;

  /// How many operators have been left for run time.
  size_t residual_count() const { return residual_count_; }
  /// How many of those are matrix products or convolutions.
  size_t product_count() const { return product_count_; }

 private:
  Value apply_pure(const Operator& op, Values& arguments);
  Value apply_to_container(const Operator& op, Values& arguments);
  Value apply_reader(const Operator& op, Values& arguments);
  Value apply_compute(const Operator& op, Values& arguments);
  Value apply_to_generator(const Operator& op, const Values& arguments);
  Value apply_indexed_write(const Operator& op, Values arguments, const Node* outermost);
  Value apply_write(const Operator& op, const Values& arguments, const Node* outermost);

  Value apply_to_flagged(const Operator& op, Values& arguments, const Node* outermost);
  Value apply_without_tape(const Operator& op, Values& arguments);
  void check_gradient_operator(const Operator& op, const Values& arguments);
  Value resolved(const Tensor& abstract);
  void check_coefficients(const Operator& op, const Values& arguments, DType result);

  Value run(const Operator& op, Values& arguments);
  std::optional<Value> apply_to_sizes(const Operator& op, const Values& arguments);
  Value apply_to_unknowns(const Operator& op, const Values& arguments);
  void note_write(Tensor& destination, const AbstractHeap::Contents& known, const Node* outermost);
  Node& emit(const Operator& op, const Values& arguments, const std::vector<TypePtr>& types);
  Value emit_number(const Operator& op, const Values& arguments, const Value& sample, bool is_exact,
                    bool keeps_changing);
  void note_host_writes(const Value& argument, bool is_written, const Node* outermost);
  void make_concrete(Values& arguments);
  void note_container_changes(const Operator& op, const Values& arguments);
  /// Replaces the meta tensors in a value by real ones. Returns nothing unless all are small and known.
  std::optional<Value> with_elements(const Value& abstract, bool& is_sample) const;
  std::optional<Values> with_elements(std::span<const Value> abstracts, bool& is_sample) const;
  std::optional<Size> formula_of(const Operator& op, const Values& arguments) const;

  Residual& residual_;
  AbstractHeap& heap_;
  AbstractSizes& sizes_;
  Context& context_;
  size_t residual_count_ = 0;
  size_t product_count_ = 0;
};

}  // namespace rushlight::core::partial
