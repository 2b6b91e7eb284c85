#include "autograd/backward_plan.h"

#include <algorithm>

#include "operators/registry.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/function.h"

namespace rushlight::core {
namespace {

using Kind = Branch::Kind;
using Transfer = BackwardPlan::Transfer;

Var* apply(Block& block, std::string_view name, const Vars& inputs) {
  const Operator& op = the_operator(name);
  const Node& node = Builder(block).apply(op, inputs, op.schema.results);
  return node.outputs().empty() ? nullptr : node.output();
}

Var* zero(Block& block) { return apply(block, "prim::AutogradZero", {}); }

Var* call(Block& block, const Function& function, const Vars& arguments) {
  Node& node = Builder(block).add(NodeKind::Call, arguments, {Type::of(TypeKind::Tensor)});
  node.callee = &function;
  return node.output();
}

Var* raise_fault(Block& block, const Transfer& transfer) {
  const auto text = [&](const std::string& message) { return Builder(block).constant(message); };
  if (transfer.kind == Kind::NoDerivative) {
    apply(block, "rl::refuse",
          {text(fmt::format("the gradient passes through {}, which has no derivative for this argument",
                            transfer.name))});
  } else if (transfer.kind == Kind::Expired) {
    apply(block, "rl::refuse",
          {text("a gradient through a tensor that was kept from an earlier call is not supported; detach() "
                "the tensor, "
                "or compute it in this call")});
  } else {
    const char* cause = transfer.kind == Kind::Overwritten
                            ? "has been overwritten in place since; write to a clone of it"
                            : "an earlier gradient has freed; pass retain_graph=True to that one";
    apply(block, "prim::RaiseException",
          {text(fmt::format("the gradient of {} needs a tensor that {}", transfer.name, cause)),
           text("builtins.RuntimeError")});
  }
  return zero(block);
}

class BackwardBuilder {
 public:
  explicit BackwardBuilder(const BackwardPlan& backward_plan)
      : totals_(backward_plan.slot_count), parts_(backward_plan.slot_count) {}

  std::unique_ptr<Graph> build(const BackwardPlan& backward_plan) {
    for (const size_t slot : backward_plan.seeds)
      collect(slot, graph_->add_parameter(Type::of(TypeKind::Tensor), "grad"));
    for (auto first = backward_plan.transfers.begin(); first != backward_plan.transfers.end();) {
      const auto last = std::find_if(first, backward_plan.transfers.end(), [&](const Transfer& transfer) {
        return transfer.first_source != first->first_source;
      });
      add_entry({first, last});
      first = last;
    }
    const Function& deliver =
        *the_operator(backward_plan.copies_results ? "rl::copied_gradient" : "rl::dense_gradient").body;
    for (const size_t slot : backward_plan.wanted)
      graph_->add_result(call(*graph_, deliver, {total_of(slot)}));
    return std::move(graph_);
  }

 private:
  void collect(size_t slot, Var* gradient) {
    Var*& total = totals_[slot];
    total = total == nullptr ? gradient : apply(*graph_, "prim::AutogradAdd", {total, gradient});
  }

  Var* total_of(size_t slot) {
    if (parts_[slot] != nullptr) collect(slot, std::exchange(parts_[slot], nullptr));
    return totals_[slot] != nullptr ? totals_[slot] : zero(*graph_);
  }

  Var* pass_back(Block& block, const Transfer& transfer, Vars arguments) {
    if (transfer.kind >= Kind::NoDerivative) return raise_fault(block, transfer);
    Var* gradient = arguments[0];
    if (transfer.function != nullptr) {
      for (const Parameter& parameter :
           std::span(transfer.function->schema().parameters).subspan(arguments.size()))
        arguments.push_back(graph_->add_parameter(parameter.type, parameter.name));
      gradient = call(block, *transfer.function, arguments);
    }
    if (transfer.takes_size) {
      Var* size = graph_->add_parameter(Type::optional(Type::list(Type::of(TypeKind::Int))), "size");
      gradient = apply(block, "aten::_grad_sum_to_size", {gradient, size});
    }
    if (!transfer.dtype) return gradient;
    return apply(block, "rl::gradient_as",
                 {gradient, Builder(block).constant(static_cast<int>(*transfer.dtype))});
  }

  void add_entry(std::span<const Transfer> transfers) {
    Vars gradients;
    while (gradients.size() < transfers[0].source_count)
      gradients.push_back(total_of(transfers[0].first_source + gradients.size()));
    // A Part branch is always its entry's only branch. Its running total is the only tensor that the graph
    // writes in place.
    Var* part = nullptr;
    if (transfers[0].kind == Kind::Part)
      part = parts_[transfers[0].target] != nullptr ? parts_[transfers[0].target] : zero(*graph_);

    Node& branch =
        Builder(*graph_).add(NodeKind::If, {apply(*graph_, "prim::AutogradAnyNonZero", gradients)});
    Block& flowing = branch.add_block();
    Block& still = branch.add_block();
    if (part != nullptr) gradients.push_back(part);
    Var* unchanged = part != nullptr ? part : zero(still);
    for (const Transfer& transfer : transfers) {
      flowing.add_result(pass_back(flowing, transfer, gradients));
      still.add_result(unchanged);
      Var* output = branch.add_output(Type::of(TypeKind::Tensor));
      if (part != nullptr) {
        parts_[transfer.target] = output;
      } else {
        collect(transfer.target, output);
      }
    }
  }

  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  Vars totals_;
  Vars parts_;
};

}  // namespace

std::unique_ptr<Graph> make_backward_graph(const BackwardPlan& backward_plan) {
  return BackwardBuilder(backward_plan).build(backward_plan);
}

}  // namespace rushlight::core
