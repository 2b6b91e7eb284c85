#include "passes/specialize/partial_evaluate.h"

#include <algorithm>
#include <climits>

#include "autograd/host_operator.h"
#include "autograd/tape.h"
#include "passes/specialize/control/control_flow.h"
#include "passes/specialize/partial/abstract_tape.h"
#include "passes/specialize/partial/operators.h"
#include "runtime/ir/function.h"
#include "runtime/ir/hints.h"

namespace rushlight::core {
namespace {

using partial::as_unknown;
using partial::Barrier;
using partial::Unknown;
using Tag = Value::Tag;

constexpr int deepest_call = 100;
constexpr int most_attempts = 256;
constexpr size_t most_steps_of_all_attempts = 3'000'000;
constexpr size_t most_steps = 4'000'000;

/// The earliest place in the script that uses the value.
LocationPtr first_location_of(const Var& var) {
  const auto outermost_offset = [](const Location* location) {
    while (location->caller) location = location->caller.get();
    return location->offset;
  };
  LocationPtr first;
  for (const Use& use : var.uses()) {
    const Node& user = *use.user;
    const LocationPtr own = is_profile(user) ? first_location_of(*user.output()) : user.location;
    if (own && (!first || outermost_offset(own.get()) < outermost_offset(first.get()))) first = own;
  }
  return first;
}

/// A concrete value with the same type as the abstract one, for a type test.
Value outline(const Value& abstract, int depth = 0) {
  partial::check_nesting(depth);
  if (abstract.is(Tag::Size)) return abstract.size().sample();
  if (abstract.is(Tag::Unknown)) {
    const Value& sample = static_cast<Unknown*>(abstract.counted())->sample;
    if (sample.is_none()) throw Barrier{"it tests the type of a value that is only passed along"};
    return sample;
  }
  if (abstract.is(Tag::Object) || children_of(abstract).empty()) return abstract;
  Values items;
  for (const Value& child : children_of(abstract)) items.push_back(outline(child, depth + 1));
  if (abstract.is(Tag::List)) return make_list(std::move(items));
  if (abstract.is(Tag::Tuple)) return make_tuple_value(std::move(items), abstract.tuple().type());
  auto dict = Ref<Dict>::make();
  for (size_t index = 0; index < items.size(); ++index)
    dict->set(abstract.dict().keys()[index], items[index]);
  return dict;
}

class Evaluator final : public Runner {
 public:
  Evaluator(const CallSample& call, TapeUse tape, const Tuning& tuning, const SizeRequest& request,
            partial::ControlNotes& notes)
      : sizes_(residual_, request),
        evaluation_{residual_, sizes_, heap_, notes, context_, *this},
        control_(evaluation_, operators_, tuning, tape.may_summarize, steps_) {
    context_.accelerator = call.accelerator;
    if (call.tape) tape_.emplace(residual_, heap_, context_, *this, *call.tape, tape.escapes);
    operators_.find_int_read = [this](size_t position) { return profiled_int(position); };
  }

  Specialization specialize(const Graph& graph, std::span<const Value> inputs) {
    try {
      evaluate_graph(graph, inputs);
      auto fragment = tape_ ? tape_->finish() : nullptr;
      sizes_.finish();
      return {residual_.finish(), first_host_call_, {}, {}, std::move(fragment), std::move(warnings_)};
    } catch (const Barrier& barrier) {
      return {nullptr, outermost_, barrier.reason, barrier.obstacle};
    } catch (const InexactSize& cause) {
      return {nullptr, outermost_, fmt::format("its work depends on a size that varies: {}", cause.what())};
    } catch (const Error& error) {
      return {nullptr, outermost_, error.what(), Obstacle::Passing};
    }
  }

  size_t steps() const { return steps_; }

 private:
  using Frame = std::unordered_map<const Var*, Value>;

  void evaluate_graph(const Graph& graph, std::span<const Value> inputs) {
    Frame frame;
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Var& parameter = *graph.parameters()[index];
      residual_.builder().location = first_location_of(parameter);
      Var* var = residual_.graph().add_parameter(parameter.type, parameter.name);
      if (!parameter.uses().empty())
        frame[&parameter] = heap_.import(inputs[index], var, observations_of(parameter));
    }
    for (const Node* node : graph.nodes()) {
      outermost_ = node;
      evaluate_node(*node, frame);
    }
    if ((outermost_ = heap_.find_overlapping_write()) != nullptr)
      throw Barrier{"it writes to memory that two inputs share"};
    if (tape_ && (outermost_ = tape_->find_aliased_inputs()) != nullptr)
      throw Barrier{"its gradients depend on two inputs being one tensor"};
    for (const Var* result : graph.results()) {
      residual_.graph().add_result(residual_.typed(heap_.escape(frame.at(result)), result->type));
    }
    heap_.commit();
  }

  Values evaluate_block(const Block& block, const Values& arguments, Frame& frame) {
    for (size_t index = 0; index < arguments.size(); ++index)
      frame[block.parameters().at(index)] = arguments[index];
    for (const Node* node : block.nodes()) evaluate_node(*node, frame);
    return inputs_of(block.end(), frame);
  }

  static Values inputs_of(const Node& node, const Frame& frame) {
    Values values;
    for (const Var* input : node.inputs()) values.push_back(frame.at(input));
    return values;
  }

  void evaluate_node(const Node& node, Frame& frame) {
    if (++steps_ > most_steps) throw Barrier{"the graph is too long to evaluate"};
    Interruption::poll_current();
    if (depth_ == 0) current_ = &node;
    if (is_profile(node)) operators_.ints_read = 0;
    if (depth_ == 0 && node.location) residual_.builder().location = node.location;
    // The script of an operator runs under the hints of its call.
    const Setting hinted(operators_.hints, hints_within(node, operators_.hints));
    Values results = evaluate(node, inputs_of(node, frame), frame);
    if (results.size() != node.outputs().size())
      fail("expected {} values but got {}", node.outputs().size(), results.size());
    for (size_t index = 0; index < results.size(); ++index)
      frame[node.output(index)] = std::move(results[index]);
  }

  Value call(const Function& function, const Values& arguments) override {
    if (++depth_ > deepest_call) throw Barrier{"calls nest too deeply"};
    Frame frame;
    Value result = evaluate_block(function.graph(), arguments, frame).at(0);
    --depth_;
    return result;
  }

  Values run_backward(const BackwardPlan& backward_plan, Values inputs) override {
    Frame frame;
    return evaluate_block(*make_backward_graph(backward_plan), inputs, frame);
  }

  TensorRef grad_of(Tensor& tensor) override {
    rely_on_identity(tensor);
    return tape_->grad_of(tensor);
  }

  void rely_on_identity(Tensor& tensor) override { tape_->rely_on_identity(tensor, outermost_); }
  void note_wanted(const TapeEntry& entry) override {
    heap_.stand_ins.need_identity(entry, "a gradient");
    if (residual_.depth() > 0 &&
        (entry.leaf == nullptr || heap_.depth_of_view(*entry.leaf) < residual_.depth()))
      throw Barrier{"it takes the gradient for a tensor from outside the block"};
  }
  void need_foreign_history() override { throw Barrier{"its gradients flow through an earlier region"}; }

  Value call_host(const Node& node, const Values& inputs) {
    const Operator& op = *node.op;
    if (!why_opaque(op).empty()) throw Barrier{why_opaque(op)};
    if (tape_) throw Barrier{"gradients are being recorded"};
    // An error from the custom operator would lack the stack of calls that led to it.
    if (depth_ > 0) throw Barrier{"it lies in a call that is not inlined"};
    if (first_host_call_ == nullptr) first_host_call_ = outermost_;
    return operators_.call_host(op, inputs, op.body != nullptr ? call(*op.body, inputs) : Value(),
                                outermost_);
  }

  Values note_warning(const Node& node, const Value& message) {
    if (std::ranges::count(warnings_, node.location, &Warning::place) == 0)
      warnings_.push_back({node.location, outline(message).string()});
    return Values(node.outputs().size());
  }

  Values apply(const Node& node, Values inputs) {
    const Operator& op = *node.op;
    control_.check(op, inputs);
    if (op.role == Role::Warning) return note_warning(node, inputs[0]);
    if (const std::optional<Value> result = control_.lists.apply(node, inputs))
      return Values(node.outputs().size(), *result);
    const auto run = [&] {
      if (op.role == Role::Host) return call_host(node, inputs);
      return op.role == Role::Composite ? call(*op.body, inputs) : operators_.apply(op, inputs, outermost_);
    };
    const Value result = context_.tape != nullptr ? context_.tape->apply(op, span_of(inputs), run) : run();
    if (context_.tape != nullptr && op.role == Role::Write) tape_->check_write(result.tensor());
    if (node.outputs().size() > 1) return result.tuple().items();
    return Values(node.outputs().size(), result);
  }

  /// What the profile node after the current node has recorded of the ints that were read from tensors.
  std::optional<int64_t> profiled_int(size_t position) const {
    const std::vector<Node*> nodes = current_->owner()->nodes();
    const auto next = std::find_if(std::ranges::find(nodes, current_), nodes.end(),
                                   [](const Node* node) { return record_of(*node) != nullptr; });
    const Observations seen = next != nodes.end() ? record_of(**next)->observations() : Observations();
    if (position < seen.ints_read.size()) return seen.ints_read[position];
    // A saved profile holds no elements, but it does show an empty selection.
    return seen.layout && seen.layout->is_empty() ? std::optional<int64_t>(0) : std::nullopt;
  }

  /// Specializes on `expected`, behind a guard, as a custom pass has asked with Var::assume.
  void assume(const Value& value, const Value& expected) {
    // Within a block, it would be assumed of runs that do not get there.
    if (residual_.depth() > 0) return;
    Unknown* unknown = as_unknown(value);
    if (unknown != nullptr && unknown->sample.tag() == expected.tag()) residual_.pin(*unknown, expected);
    if (value.is_tensor() && expected.is_tensor()) heap_.assume_elements(value.tensor(), expected.tensor());
  }

  partial::ControlFlow::Blocks blocks_in(Frame& frame) {
    return {[this, &frame](const Block& block, const Values& arguments) {
              if (++steps_ > most_steps) throw Barrier{"the graph is too long to evaluate"};
              return evaluate_block(block, arguments, frame);
            },
            [&frame](const Var& var) -> const Value& { return frame.at(&var); }};
  }

  static Value uninitialized() {
    Value value = partial::make_unknown(nullptr, {}, false, false);
    as_unknown(value)->is_uninitialized = true;
    return value;
  }

  static size_t slot_of(const Node& node, const Value& object) {
    const std::optional<size_t> slot = node.input()->type->find_field(node.attribute("name").string());
    if (!slot || *slot >= object.object().slots().size()) fail("an object lacks an attribute");
    return *slot;
  }

  Value make_dict(const Values& entries) {
    auto dict = Ref<Dict>::make();
    for (size_t index = 0; index < entries.size(); index += 2) {
      if (entries[index].is_tensor()) throw Barrier{"it uses a tensor as a key"};
      dict->set(residual_.deeply_concrete(entries[index]), entries[index + 1]);
    }
    return dict;
  }

  Value call_method(const Node& node, const Values& inputs) {
    const Function* method =
        residual_.concrete(inputs[0]).object().type()->find_method(node.attribute("name").string());
    if (method == nullptr || method->schema().parameters.size() != inputs.size())
      fail("an object lacks a method");
    return call(*method, inputs);
  }

  Value tuple_item(const Values& inputs) {
    const Value tuple = residual_.concrete(inputs[0]);
    const auto size = static_cast<int64_t>(tuple.tuple().items().size());
    const int64_t index = residual_.deeply_concrete(inputs[1]).integer();
    if (index < -size || index >= size) fail("a tuple index is out of range");
    return tuple.tuple().items()[(index + size) % size];
  }

  Values evaluate(const Node& node, const Values& inputs, Frame& frame) {
    const auto first = [&] { return residual_.concrete(inputs[0]); };
    switch (node.kind) {
      case NodeKind::Operator: return apply(node, inputs);
      case NodeKind::Constant: return {heap_.import_constant(node.attribute("value"))};
      case NodeKind::Uninitialized: return {uninitialized_};
      case NodeKind::Cast:
      case NodeKind::Profile:
      case NodeKind::ProfileValue: return inputs;
      case NodeKind::IsInstance: return {conforms(outline(inputs[0]), *node.payload_as<TypePayload>().type)};
      case NodeKind::If: return control_.evaluate_branch(node, inputs[0], blocks_in(frame));
      case NodeKind::Loop: return control_.evaluate_loop(node, inputs, blocks_in(frame), depth_ > 0);
      case NodeKind::Call: return {call(*node.callee, inputs)};
      case NodeKind::CallMethod: return {call_method(node, inputs)};
      case NodeKind::CreateObject:
        return {Ref<Object>::make(node.output()->type, node.output()->type->fields.size())};
      case NodeKind::GetAttr:
        return {heap_.get_attribute(first(), slot_of(node, first()), observations_of(*node.output()))};
      case NodeKind::SetAttr: heap_.set_attribute(first(), slot_of(node, first()), inputs[1]); return {};
      case NodeKind::TupleConstruct:
        return {make_tuple_value(inputs, node.output()->type->name.empty() ? nullptr : node.output()->type)};
      case NodeKind::TupleUnpack:
      case NodeKind::ListUnpack:
        return first().is(Tag::List) ? control_.lists.items_of(first()) : first().tuple().items();
      case NodeKind::TupleIndex: return {tuple_item(inputs)};
      case NodeKind::ListConstruct: return {make_list(inputs)};
      case NodeKind::DictConstruct: return {make_dict(inputs)};
      case NodeKind::Guard: assume(inputs[0], node.attribute("value")); return {};
      default:
        throw Barrier{fmt::format("it reaches {}", name_of(node.kind)),
                      node.is(NodeKind::Missing) ? Obstacle::Passing : Obstacle::Lasting};
    }
  }

  Context context_;
  partial::Residual residual_;
  partial::AbstractSizes sizes_;
  partial::AbstractHeap heap_{residual_, sizes_};
  partial::OperatorEvaluator operators_{residual_, heap_, sizes_, context_};
  std::optional<partial::AbstractTape> tape_;
  partial::Evaluation evaluation_;
  partial::ControlFlow control_;
  const Value uninitialized_ = uninitialized();
  const Node* outermost_ = nullptr;
  const Node* current_ = nullptr;  // Of the source graph, in any block.
  const Node* first_host_call_ = nullptr;
  std::vector<Warning> warnings_;
  size_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace

Specialization partial_evaluate(const Graph& graph, const CallSample& call, TapeUse tape,
                                const Tuning& tuning, const SizeRequest& sizes) {
  partial::ControlNotes notes;
  size_t all_steps = 0;
  for (int attempt = 1;; ++attempt) {
    if (attempt == most_attempts || all_steps > most_steps_of_all_attempts)
      notes.refuse_all({"the graph has too many loops that are hard to follow"});
    notes.start_evaluation();
    Evaluator evaluator(call, tape, tuning, sizes, notes);
    try {
      return evaluator.specialize(graph, span_of(call.inputs));
    } catch (const partial::Retry&) {
      all_steps += evaluator.steps();
    } catch (const partial::Unsuitable& unsuitable) {
      all_steps += evaluator.steps();
      notes.refuse(unsuitable.site, {unsuitable.reason}, INT_MAX);
    }
  }
}

}  // namespace rushlight::core
