// The operators through which a program uses the tape. A call runs without a tape only if the program cannot
// tell the difference (see takes_gradients). These operators then record nothing, and report that gradients
// are enabled.

#include <algorithm>

#include "autograd/tape.h"
#include "autograd/walk.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

Edge edge_of(const Args& args, const Value& tensor) {
  return args.context.tape != nullptr && tensor.is_tensor()
             ? args.context.tape->history.edge_of(tensor.tensor())
             : Edge{};
}

bool has_history(const Args& args, const Value& tensor) {
  const Edge edge = edge_of(args, tensor);
  return edge && args.context.tape->history.leads_to_leaf(edge);
}

bool wants_gradient(const Args& args) {
  if (args.context.tape != nullptr || !args[0].is_tensor()) return has_history(args, args[0]);
  return Tape::state_between_calls(args[0].tensor()) != Tape::State::Constant;
}

Tape& tape_of(const Args& args) {
  if (args.context.tape == nullptr)
    refuse("gradients cannot be taken here, only in a method that the host calls");
  return *args.context.tape;
}

Value detach_in_place(const Args& args) {
  Tape* tape = args.context.tape;
  if (!wants_gradient(args)) return args[0];
  Tensor& tensor = args[0].tensor();
  if (tape != nullptr) tape->runner.rely_on_identity(tensor);
  tensor.is_marked = tensor.has_expired_history = false;
  if (tape != nullptr) tape->history.set_apart(tensor);
  return args[0];
}

Value set_requires_grad(const Args& args) {
  Tensor& tensor = args[0].tensor();
  const bool wanted = args[1].boolean();
  if (wanted && !is_differentiable(args[0]))
    fail("only floating-point and complex tensors have gradients, and this is {}",
         to_string(tensor.symbolic_layout()));
  if (!tensor.is_marked && has_history(args, args[0])) {
    if (!wanted) fail("only a leaf can stop requiring gradients; use detach()");
    return args[0];
  }
  if (tensor.is_marked == wanted) return args[0];
  if (!wanted) detach_in_place(args);
  if (args.context.tape != nullptr) args.context.tape->runner.rely_on_identity(tensor);
  tensor.is_marked = wanted;
  return args[0];
}

Value retain_grad(const Args& args) {
  if (!has_history(args, args[0])) fail("the tensor does not require a gradient");
  auto& retained = args.context.tape->history.retained;
  Tensor& tensor = args[0].tensor();
  if (!tensor.is_marked && std::ranges::count(retained, &tensor, &TensorRef::get) == 0)
    retained.emplace_back(&tensor);
  return {};
}

Edge required_edge(const Args& args, const Value& tensor, std::string_view role, size_t position) {
  if (has_history(args, tensor)) return edge_of(args, tensor);
  if (tensor.is_tensor() && !is_differentiable(tensor))
    fail("{} {} is {}, and integers have no gradient", role, position,
         to_string(tensor.tensor().symbolic_layout()));
  fail("{} {} does not require a gradient; call requires_grad_() on the inputs before using them", role,
       position);
}

Value seed_for(Runner& runner, const Value& output, const Value& given, size_t position) {
  const Tensor& tensor = output.tensor();
  if (!given.is_tensor()) {
    if (!expect(tensor.symbolic_layout().numel() == 1) || is_complex(tensor.dtype()))
      fail("output {} is {} and not one real number, so it needs a gradient", position,
           to_string(tensor.symbolic_layout()));
    return runner.call_helper("rl::unit_gradient", {output});
  }
  if (!expect_equal(given.tensor().symbolic_layout().sizes, tensor.symbolic_layout().sizes))
    fail("the gradient {} does not fit the output {}", to_string(given.tensor().symbolic_layout()),
         to_string(tensor.symbolic_layout()));
  return runner.call_helper("rl::gradient_as", {given, static_cast<int>(tensor.dtype())});
}

/// The outputs come first. Their gradients, retain_graph and create_graph follow from `first_option`.
BackwardRequest request_of(const Args& args, size_t first_option) {
  const auto items_of = [](const Value& value) {
    return value.is(Value::Tag::List) ? children_of(value) : std::span(&value, 1);
  };
  const std::span<const Value> outputs = items_of(args[0]);
  const Value& given = args[first_option];
  if (!given.is_none() && items_of(given).size() != outputs.size())
    fail("each output needs one gradient, or None");
  BackwardRequest request;
  request.is_recorded = args[first_option + 2].boolean();
  request.keeps_saved =
      args[first_option + 1].is_none() ? request.is_recorded : args[first_option + 1].boolean();
  for (size_t position = 0; position < outputs.size(); ++position) {
    request.outputs.push_back(required_edge(args, outputs[position], "output", position));
    request.gradients.push_back(seed_for(tape_of(args).runner, outputs[position],
                                         given.is_none() ? given : items_of(given)[position], position));
  }
  if (!outputs.empty()) tape_of(args).history.complete(request.outputs);
  return request;
}

Value gradients(const Args& args) {
  Tape& tape = tape_of(args);
  BackwardRequest request = request_of(args, 2);
  for (const Value& input : args[1].list().items())
    request.wanted.push_back(
        History::behind_deferral(required_edge(args, input, "input", request.wanted.size())));
  if (request.wanted.empty()) fail("there are no inputs");
  Values results = walk_back(request, args.context, tape.runner);
  for (Value& result : results) {
    if (result.is_tensor()) continue;
    if (!args[5].boolean()) {
      fail("the outputs do not depend on input {}; pass allow_unused=True to get None for it",
           &result - results.data());
    }
    result = Value();
  }
  return make_list(std::move(results));
}

Value backward(const Args& args) {
  Tape& tape = tape_of(args);
  BackwardRequest request = request_of(args, 1);
  std::vector<TensorRef> receivers;
  const auto add = [&](Edge edge, Tensor* receiver) {
    request.wanted.push_back(std::move(edge));
    receivers.emplace_back(receiver);
  };
  for (const TensorRef& tensor : tape.history.retained) {
    if (Edge edge = tape.history.edge_of(*tensor)) add(History::behind_deferral(edge), tensor.get());
  }
  // Include leaves whose tensors have been freed. Otherwise, whether an error on the path to one is raised
  // would depend on when it was freed.
  for (TapeEntry* entry : entries_behind(request.outputs)) {
    if (entry->kind == TapeEntry::Kind::Foreign) tape.runner.need_foreign_history();
    if (entry->kind == TapeEntry::Kind::Leaf || entry->kind == TapeEntry::Kind::EarlierCall)
      add({Ref(entry)}, entry->leaf);
  }
  const Values results = walk_back(request, args.context, tape.runner);
  const Setting recorded(tape.is_enabled, request.is_recorded);
  for (size_t index = 0; index < results.size(); ++index) {
    const TensorRef& receiver = receivers[index];
    if (!receiver || !results[index].is_tensor()) continue;
    const TensorRef total = tape.runner.grad_of(*receiver);
    const Value sum = total ? tape.runner.call_helper("rl::accumulated_gradient", {total, results[index]})
                            : tape.runner.call_helper("rl::first_gradient", {receiver, results[index]});
    receiver->grad = TensorRef(&sum.tensor());
  }
  return {};
}

Value none_if_empty(TensorRef tensor) { return tensor ? Value(std::move(tensor)) : Value(); }

bool is_enabled(const Args& args) { return args.context.tape != nullptr && args.context.tape->is_enabled; }

Value states_are(const Args& args) {
  return std::ranges::equal(args[0].string(), args.values.subspan(1), {}, {}, [&](const Value& tensor) {
    Tape* tape = args.context.tape;
    return static_cast<char>(tape != nullptr ? tape->state_of(tensor.tensor())
                                             : Tape::state_between_calls(tensor.tensor()));
  });
}

Value are_distinct(const Args& args) {
  const std::span<const Value> tensors = args.values.subspan(1);
  return std::ranges::all_of(tensors.first(args[0].integer()), [&](const Value& tensor) {
    return std::ranges::count(tensors, tensor.counted(), &Value::counted) == 1;
  });
}

}  // namespace

void declare_tape_operators(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Gradient, run);
  };
  add("requires_grad_(Tensor(a!) self, bool requires_grad=True) -> Tensor(a!)", set_requires_grad);
  add("detach_(Tensor(a!) self) -> Tensor(a!)", detach_in_place);
  add("grad(Tensor[] outputs, Tensor[] inputs, Tensor?[]? grad_outputs=None, bool? retain_graph=None, "
      "bool create_graph=False, bool allow_unused=False) -> Tensor?[]",
      gradients);
  add("backward(Tensor self, Tensor? gradient=None, bool? retain_graph=None, bool create_graph=False) -> ()",
      backward);
  add("backward(Tensor[] tensors, Tensor?[]? grad_tensors=None, bool? retain_graph=None, bool "
      "create_graph=False) -> ()",
      backward);
  declarations.add("retain_grad(Tensor(a!) self) -> ()", Role::Effect, retain_grad);
  // As in PyTorch, a tensor without one has an undefined gradient.
  add("prim::grad(Tensor a) -> Tensor",
      [](const Args& args) -> Value { return tape_of(args).runner.grad_of(args[0].tensor()); });
  add("prim::requires_grad(Tensor a) -> bool",
      [](const Args& args) -> Value { return wants_gradient(args); });
  add("is_leaf(Tensor self) -> bool",
      [](const Args& args) -> Value { return args[0].tensor().is_marked || !wants_gradient(args); });
  add("is_grad_enabled() -> bool",
      [](const Args& args) -> Value { return args.context.tape == nullptr || is_enabled(args); });
  add("set_grad_enabled(bool val) -> ()", [](const Args& args) {
    if (args.context.tape != nullptr) args.context.tape->is_enabled = args[0].boolean();
    return Value();
  });
  add("rl::is_recorded(Tensor self) -> bool",
      [](const Args& args) -> Value { return is_enabled(args) && edge_of(args, args[0]); });
  add("rl::redraws_masks() -> bool",
      [](const Args& args) -> Value { return is_enabled(args) && args.context.tape->redraws_masks; });

  // For the guards of specialized graphs.
  declarations.add_infallible("rl::gradient_states_are(str states, ...) -> bool", Role::Pure, states_are);
  declarations.add_infallible("rl::are_distinct(int count, ...) -> bool", Role::Pure, are_distinct);
  declarations.add_infallible("rl::stored_grad(Tensor self) -> Tensor?", Role::Pure,
                              [](const Args& args) { return none_if_empty(args[0].tensor().grad); });
}

}  // namespace rushlight::core
