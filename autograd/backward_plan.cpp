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
  Builder builder(block);
  const Node& node = builder.apply(op, inputs, op.schema.results);
  return node.outputs().empty() ? nullptr : node.output();
}

Var* zero(Block& block) { return apply(block, "prim::AutogradZero", {}); }

Var* call(Block& block, const Function& function, const Vars& arguments,
          TypePtr result = Type::of(TypeKind::Tensor)) {
  Node& node = Builder(block).add(NodeKind::Call, arguments, {std::move(result)});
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
          {text("the gradient passes through a tensor that was kept from an earlier call, and whose history "
                "has been "
                "dropped or stayed with the module that this one is a clone of; detach() the tensor")});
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
    const std::vector<size_t> running = backward_plan.running.value_or(std::vector<size_t>());
    for (const size_t slot : running) {
      collect(slot, graph_->add_parameter(Type::of(TypeKind::Tensor), "total"));
      parts_[slot] = graph_->add_parameter(Type::of(TypeKind::Tensor), "parts");
    }
    for (const std::span<const Transfer> entry : entries_of(backward_plan)) add_entry(entry);
    const Function& deliver =
        *the_operator(backward_plan.copies_results ? "rl::copied_gradient" : "rl::dense_gradient").body;
    for (const size_t slot : backward_plan.wanted)
      graph_->add_result(backward_plan.running ? total_of(slot) : call(*graph_, deliver, {total_of(slot)}));
    for (const size_t slot : running) {
      graph_->add_result(totals_[slot]);
      graph_->add_result(parts_[slot]);
    }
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

  Vars with_saved(const Transfer& transfer, Vars arguments) {
    for (const Parameter& parameter :
         std::span(transfer.function->schema().parameters).subspan(arguments.size()))
      arguments.push_back(graph_->add_parameter(parameter.type, parameter.name));
    return arguments;
  }

  Vars pass_back_jointly(Block& block, const Transfer& transfer, const Vars& gradients) {
    const std::vector<TypePtr>& types = transfer.function->schema().results;
    Var* results = call(block, *transfer.function, with_saved(transfer, gradients), Type::tuple(types));
    return Builder(block).add(NodeKind::TupleUnpack, {results}, types).outputs();
  }

  Var* pass_back(Block& block, const Transfer& transfer, const Vars& arguments) {
    if (transfer.kind >= Kind::NoDerivative) return raise_fault(block, transfer);
    Var* gradient = arguments[0];
    if (transfer.function != nullptr)
      gradient = call(block, *transfer.function, with_saved(transfer, arguments));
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
    Vars joint;
    for (const Transfer& transfer : transfers) {
      const bool is_joint = transfer.kind == Kind::Joint;
      if (is_joint && joint.empty()) joint = pass_back_jointly(flowing, transfer, gradients);
      flowing.add_result(is_joint ? joint[transfer.result] : pass_back(flowing, transfer, gradients));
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

Transfer transfer_of(const TapeEntry& entry, const Branch& branch, size_t first_source, size_t target) {
  const DType dtype = branch.target.entry->outputs[branch.target.output].dtype;
  const bool is_joint = branch.kind == Kind::Joint;
  return {first_source,
          entry.outputs.size(),
          target,
          branch.kind,
          branch.function,
          branch.size && !branch.is_faulty(),
          dtype == entry.outputs[0].dtype || is_joint ? std::nullopt : std::optional(dtype),
          branch.is_faulty() ? entry.name : "",
          branch.joint,
          branch.result};
}

std::vector<std::span<const Transfer>> entries_of(const BackwardPlan& backward_plan) {
  std::vector<std::span<const Transfer>> entries;
  for (const Transfer& transfer : backward_plan.transfers) {
    if (entries.empty() || entries.back()[0].first_source != transfer.first_source)
      entries.emplace_back(&transfer, 0);
    entries.back() = {entries.back().data(), entries.back().size() + 1};
  }
  return entries;
}

bool takes_saved(std::span<const Transfer> transfers) {
  const Transfer& last = transfers.back();
  if (last.kind != Kind::Joint) return last.kind < Kind::NoDerivative;
  return transfers.size() == 1 || transfers[transfers.size() - 2].first_source != last.first_source;
}

std::unique_ptr<Graph> make_backward_graph(const BackwardPlan& backward_plan) {
  return BackwardBuilder(backward_plan).build(backward_plan);
}

}  // namespace rushlight::core
