#include "profiler/interpret_backward.h"

#include <algorithm>

#include "interpreter/interpret.h"
#include "interpreter/machine.h"
#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

class BackwardRun {
 public:
  BackwardRun(const BackwardPlan& plan, Values inputs, Context& context)
      : inputs_(std::move(inputs)),
        totals_(plan.slot_count, TensorRef()),
        parts_(totals_),
        context_(context) {}

  Values run(const BackwardPlan& plan) {
    for (const size_t slot : plan.seeds) collect(slot, take());
    for (const std::span<const BackwardPlan::Transfer> entry : entries_of(plan)) pass_through(entry, plan);
    Values results;
    const Function& deliver =
        *the_operator(plan.copies_results ? "rl::copied_gradient" : "rl::dense_gradient").body;
    for (const size_t slot : plan.wanted) results.push_back(call(deliver, {total_of(slot)}));
    return results;
  }

 private:
  using Kind = Branch::Kind;

  Value take() { return std::move(inputs_[next_input_++]); }
  Value call(const Function& function, Values arguments) {
    return interpret(function, span_of(arguments), context_);
  }

  void collect(size_t slot, Value gradient) {
    Value& total = totals_[slot];
    if (gradient.is_tensor())
      total = total.is_tensor() ? call(add_, {std::move(total), std::move(gradient)}) : std::move(gradient);
  }

  const Value& total_of(size_t slot) {
    collect(slot, std::exchange(parts_[slot], TensorRef()));
    return totals_[slot];
  }

  void pass_through(std::span<const BackwardPlan::Transfer> transfers, const BackwardPlan& plan) {
    Values gradients;
    for (size_t slot = transfers[0].first_source; gradients.size() < transfers[0].source_count; ++slot) {
      gradients.push_back(total_of(slot));
      if (std::ranges::count(plan.wanted, slot) == 0) totals_[slot] = TensorRef();
    }
    const bool flows = std::ranges::any_of(gradients, &Value::is_tensor);
    Value joint;
    for (size_t index = 0; index < transfers.size(); ++index) {
      const BackwardPlan::Transfer& transfer = transfers[index];
      if (transfer.kind >= Kind::NoDerivative && flows) raise_fault(transfer);
      Values arguments = gradients;
      if (transfer.kind == Kind::Part) arguments.push_back(parts_[transfer.target]);
      const bool calls = transfer.function != nullptr && takes_saved(transfers.first(index + 1));
      while (calls && arguments.size() < transfer.function->schema().parameters.size())
        arguments.push_back(take());
      const Value size = transfer.takes_size ? take() : Value();
      if (!flows) continue;
      Value gradient = calls ? call(*transfer.function, std::move(arguments)) : gradients[0];
      if (transfer.kind == Kind::Joint)
        gradient = children_of(calls ? joint = gradient : joint)[transfer.result];
      if (!size.is_none()) gradient = call(sum_to_size_, {std::move(gradient), size});
      if (transfer.dtype) gradient = call(convert_, {std::move(gradient), static_cast<int>(*transfer.dtype)});
      if (transfer.kind == Kind::Part) {
        parts_[transfer.target] = std::move(gradient);
      } else {
        collect(transfer.target, std::move(gradient));
      }
    }
  }

  /// Through a graph of that one transfer, so that the error is the same in every tier.
  void raise_fault(BackwardPlan::Transfer transfer) {
    transfer.first_source = 0;
    transfer.source_count = transfer.target = 1;
    const std::unique_ptr<Graph> graph =
        make_backward_graph({.slot_count = 2, .seeds = {0}, .transfers = {transfer}, .wanted = {}});
    Value seed = Tensor::empty(DType::F32, {});
    core::run(compile_bytecode(*graph, Profiling::Off), {&seed, 1}, Inputs::Consume, {}, context_);
  }

  const Function& add_ = *the_operator("prim::AutogradAdd").body;
  const Function& sum_to_size_ = *the_operator("aten::_grad_sum_to_size").body;
  const Function& convert_ = *the_operator("rl::gradient_as").body;
  Values inputs_;
  size_t next_input_ = 0;
  Values totals_;
  Values parts_;
  Context& context_;
};

}  // namespace

Values interpret_backward(const BackwardPlan& backward_plan, Values inputs, Context& context) {
  return BackwardRun(backward_plan, std::move(inputs), context).run(backward_plan);
}

}  // namespace rushlight::core
