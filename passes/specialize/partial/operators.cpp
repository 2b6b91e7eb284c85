#include "passes/specialize/partial/operators.h"

#include <algorithm>

#include "autograd/tape.h"
#include "operators/elementwise/copy.h"
#include "operators/elementwise/number_ranges.h"
#include "operators/registry.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::partial {
namespace {

using Tag = Value::Tag;

/// Traced programs do their shape arithmetic in tiny tensors, so those are computed as well.
constexpr int64_t most_tracked_elements = 64;

bool returns_number(const Operator& op) {
  if (op.schema.results.size() != 1) return false;
  const TypeKind kind = op.schema.results[0]->kind;
  return kind == TypeKind::Bool || kind == TypeKind::Int || kind == TypeKind::Float ||
         kind == TypeKind::Scalar;
}

bool holds_tensor(const Value& value) {
  return value.is_tensor() || std::ranges::any_of(children_of(value), holds_tensor);
}

Value sample_of(const Value& value) {
  return value.is(Tag::Unknown) ? static_cast<Unknown*>(value.counted())->sample : value;
}

Values samples_of(const Values& arguments) {
  Values samples;
  for (const Value& argument : arguments) samples.push_back(sample_of(argument));
  return samples;
}

/// A placeholder for an unknown number of this type. It is not zero, so dividing by it does not fail.
Value some_number(TypeKind kind) {
  return kind == TypeKind::Float ? Value(1.0) : kind == TypeKind::Int ? Value(1) : Value(true);
}

TypeKind element_kind(DType dtype) {
  return is_floating(dtype) ? TypeKind::Float : dtype == DType::Bool ? TypeKind::Bool : TypeKind::Int;
}

/// A placeholder for elements that may be anything. Uninitialized memory would make two evaluations differ.
Value zeros_of(const Layout& layout) {
  const TensorRef tensor = Tensor::empty(layout);
  std::fill_n(tensor->storage().edit(), tensor->storage().size(), std::byte{0});
  return tensor;
}

const Operator& tensor_negation() {
  return **std::ranges::find(find_operators("aten::neg"), Role::Compute, &Operator::role);
}

bool is_generic(const Parameter& parameter) {
  return parameter.type->is(TypeKind::Variable) || parameter.type->is(TypeKind::Any);
}

}  // namespace

Value OperatorEvaluator::apply(const Operator& op, Values& arguments, const Node* outermost) {
  if ((op.role == Role::Compute || op.role == Role::Write) && has_flagged_tensor(span_of(arguments)))
    return apply_to_flagged(op, arguments, outermost);
  if (op.role == Role::Gradient && context_.tape == nullptr) return apply_without_tape(op, arguments);
  switch (op.role) {
    case Role::Pure: return apply_pure(op, arguments);
    case Role::Container: return apply_to_container(op, arguments);
    case Role::ReadsData: return apply_reader(op, arguments);
    case Role::Compute: return apply_compute(op, arguments);
    case Role::Write: return apply_write(op, arguments, outermost);
    case Role::ReadsGenerator:
    case Role::WritesGenerator: return apply_to_generator(op, arguments);
    case Role::Gradient:
    case Role::View: make_concrete(arguments); return run(op, arguments);
    case Role::Raise: throw Barrier{"it raises an error", Obstacle::Passing};
    default: throw Barrier{op.schema.name + " has an effect"};
  }
}

Value OperatorEvaluator::resolved(const Tensor& abstract) {
  const ViewFlags flags = abstract.flags();
  if (has_flag(flags, ViewFlags::Nested)) throw Barrier{"it computes on a nested tensor", Obstacle::Passing};
  Values value{abstract.toggled(flags)};
  if (has_flag(flags, ViewFlags::Conjugate)) value = {apply_compute(the_operator("rl::conjugate"), value)};
  if (has_flag(flags, ViewFlags::Negative)) value = {apply_compute(tensor_negation(), value)};
  return value[0];
}

/// Applies an operator whose arguments have view flags, by rewriting it to work on the stored elements. The
/// tape still sees the tensors with their flags.
Value OperatorEvaluator::apply_to_flagged(const Operator& op, Values& arguments, const Node* outermost) {
  Values plain = arguments;
  const bool writes = op.role == Role::Write;
  for (Value& value : std::span(plain.data(), plain.size()).subspan(writes ? 1 : 0)) {
    if (value.is_tensor() && value.tensor().has_flags()) value = resolved(value.tensor());
  }
  if (!writes) return apply(op, plain, outermost);
  if (const ViewFlags flags = arguments[0].tensor().flags(); flags != ViewFlags::None) {
    plain[0] = arguments[0].tensor().toggled(flags);
    // Signs change in the destination's dtype.
    Values outline{make_int_list(plain[1].tensor().sizes()), static_cast<int>(plain[0].tensor().dtype())};
    Values conversion{apply_compute(the_operator("rl::allocate_contiguous"), outline), plain[1], false};
    plain[1] = resolved(*apply(op, conversion, outermost).tensor().toggled(flags));
  }
  apply(op, plain, outermost);
  return arguments[0];
}

/// Applies a gradient operator in a call without a tape. No AbstractTape guards the state of the caller's
/// tensors then, so that is done here.
Value OperatorEvaluator::apply_without_tape(const Operator& op, Values& arguments) {
  make_concrete(arguments);
  const bool asks = !op.schema.name.starts_with("rl::") && !arguments.empty() && arguments[0].is_tensor();
  const std::optional<AbstractHeap::Import> input =
      asks ? heap_.import_of(arguments[0].tensor()) : std::nullopt;
  if (!input) return run(op, arguments);
  const Tape::State state = Tape::state_between_calls(*input->real);
  if (state != Tape::State::Constant && op.schema.parameters[0].written)
    throw Barrier{"it detaches a tensor that was made outside the region", Obstacle::Passing};
  Builder& builder = residual_.builder();
  const Operator& test = the_operator("rl::gradient_states_are");
  Var* expected = builder.constant(std::string(1, static_cast<char>(state)));
  residual_.guard(builder.apply(test, {expected, input->var}, test.schema.results).output(),
                  Fact::equal_to(true));
  input->abstract->is_marked = input->real->is_marked;
  input->abstract->has_expired_history = input->real->has_expired_history;
  return run(op, arguments);
}

/// The shape rule has checked the sample call's numbers, but the next call may pass others.
void OperatorEvaluator::check_coefficients(const Operator& op, const Values& arguments, DType result) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Value sample = sample_of(arguments[index]);
    if (!sample.is_number() || (as_unknown(arguments[index]) == nullptr && trial_ == nullptr)) continue;
    const std::optional<DType> range = coefficient_range(op, index, result);
    if (!range || holds_every(*range, sample.tag())) continue;
    Values check{arguments[index], static_cast<int>(*range)};
    apply_pure(the_operator("rl::check_fits"), check);
  }
}

Value OperatorEvaluator::run(const Operator& op, const Values& arguments) {
  const Args args{op, span_of(arguments), context_};
  // The tape does its work through other operators, which are recorded.
  if (trial_ == nullptr || op.role == Role::Gradient) return op.run(args);
  std::vector<Pattern> patterns = trial_->patterns_of(op, args.values);
  Value result = op.run(args);
  trial_->record_call(op, std::move(patterns), result);
  return result;
}

void OperatorEvaluator::note_write(Tensor& destination, const TensorRef& known, const Node* outermost) {
  heap_.note_write(destination, known, outermost);
  destination.storage().count_write();
  if (trial_ == nullptr) return;
  for (const TensorRef& tensor : {TensorRef(&destination), heap_.whole_of(destination)})
    run(the_operator("rl::may_overlap_itself"), {tensor});
}

void OperatorEvaluator::make_concrete(Values& arguments) {
  for (Value& argument : arguments) argument = residual_.deeply_concrete(argument);
}

void OperatorEvaluator::check_local_writes(const Operator& op, const Values& arguments) const {
  for (size_t index = 0; index < op.schema.parameters.size(); ++index) {
    if (op.schema.parameters[index].written && heap_.is_external(arguments[index])) {
      throw Barrier{op.schema.name + " changes a container that was made outside the region"};
    }
  }
}

Node& OperatorEvaluator::emit(const Operator& op, const Values& arguments,
                              const std::vector<TypePtr>& types) {
  Vars inputs;
  for (const Value& argument : arguments) {
    Var* input = heap_.operand(argument);
    const bool is_declared = inputs.size() < op.schema.parameters.size();
    if (is_declared && argument.is(Tag::List))
      input->type = without_none(op.schema.parameters[inputs.size()].type);
    inputs.push_back(input);
  }
  ++residual_count_;
  Node& node = residual_.builder().apply(op, inputs, types);
  set_hints(node, hints);
  return node;
}

Value OperatorEvaluator::emit_number(const Operator& op, const Values& arguments, const Value& sample,
                                     bool is_exact, bool keeps_changing) {
  Var* var = emit(op, arguments, op.schema.results).output();
  if (var->type->is(TypeKind::Scalar)) residual_.guard(var, Fact::outline_of(sample));
  return make_unknown(residual_.typed(var, type_of(sample)), sample, is_exact,
                      keeps_changing && !sample.is(Tag::Bool));
}

Value OperatorEvaluator::apply_pure(const Operator& op, Values& arguments) {
  bool any_unknown = false;
  bool all_plain = true;
  bool is_exact = true;
  bool keeps_changing = false;
  size_t identities = 0;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Unknown* unknown = as_unknown(arguments[index]);
    const Value sample = sample_of(arguments[index]);
    all_plain &= sample.is_number() || sample.is(Tag::String) || (unknown == nullptr && sample.is_none());
    any_unknown |= unknown != nullptr;
    is_exact &= unknown == nullptr || unknown->is_exact;
    keeps_changing |= unknown != nullptr && unknown->keeps_changing;
    const bool is_compared = index < op.schema.parameters.size() && is_generic(op.schema.parameters[index]);
    const bool repeats = index > 0 && arguments[index].counted() == arguments[0].counted();
    identities += is_compared && !repeats && heap_.is_external(arguments[index]) ? 1 : 0;
  }
  if (identities > 1) throw Barrier{"it may compare the identities of two inputs"};
  if (any_unknown && all_plain && returns_number(op)) {
    const TypeKind kind = op.schema.results[0]->kind;
    const Values samples = samples_of(arguments);
    const Value sample =
        is_exact || kind == TypeKind::Scalar ? op.run({op, span_of(samples), context_}) : some_number(kind);
    return emit_number(op, arguments, sample, is_exact, keeps_changing);
  }
  make_concrete(arguments);
  check_local_writes(op, arguments);
  return run(op, arguments);
}

Value OperatorEvaluator::apply_to_container(const Operator& op, Values& arguments) {
  for (size_t index = 0; index < op.schema.parameters.size(); ++index) {
    const Parameter& parameter = op.schema.parameters[index];
    if (parameter.type->name == "k") {
      arguments[index] = residual_.deeply_concrete(arguments[index]);
      if (holds_tensor(arguments[index])) throw Barrier{"it uses a tensor as a key"};
    } else if (!is_generic(parameter)) {
      arguments[index] = residual_.concrete(arguments[index]);
    }
  }
  check_local_writes(op, arguments);
  return run(op, arguments);
}

std::optional<Value> OperatorEvaluator::with_elements(const Value& abstract) const {
  if (as_unknown(abstract) != nullptr || abstract.is(Tag::Object)) return std::nullopt;
  if (!holds_tensor(abstract)) return sample_of(abstract);
  if (abstract.is_tensor()) {
    TensorRef known = abstract.tensor().numel() <= most_tracked_elements
                          ? heap_.known_elements(abstract.tensor())
                          : TensorRef{};
    return known ? std::optional<Value>(std::move(known)) : std::nullopt;
  }
  std::optional<Values> items = abstract.is(Tag::List) ? with_elements(children_of(abstract)) : std::nullopt;
  return items ? std::optional(make_list(std::move(*items))) : std::nullopt;
}

std::optional<Values> OperatorEvaluator::with_elements(std::span<const Value> abstracts) const {
  Values values;
  for (const Value& abstract : abstracts) {
    std::optional<Value> value = with_elements(abstract);
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  return values;
}

Value OperatorEvaluator::apply_reader(const Operator& op, Values& arguments) {
  const bool writes = std::ranges::any_of(op.schema.parameters, &Parameter::written);
  if (std::ranges::none_of(arguments, holds_tensor)) return apply_pure(op, arguments);
  make_concrete(arguments);
  if (const std::optional<Values> known = writes ? std::nullopt : with_elements(span_of(arguments))) {
    Value result = run(op, *known);
    if (!holds_tensor(result)) return result;
  }
  if (writes || !returns_number(op) || !arguments[0].is_tensor() ||
      is_complex(arguments[0].tensor().dtype())) {
    throw Barrier{"the result of " + op.schema.name + " depends on a tensor's elements"};
  }
  const TypeKind kind = op.schema.results[0]->kind;
  const Value sample =
      some_number(kind == TypeKind::Scalar ? element_kind(arguments[0].tensor().dtype()) : kind);
  return emit_number(op, arguments, sample, false, false);
}

Value OperatorEvaluator::apply_compute(const Operator& op, Values& arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    // A kernel takes such a number as an argument, so it need not be known.
    const bool may_vary = op.lower != nullptr && op.schema.parameters[index].type->is(TypeKind::Scalar) &&
                          as_unknown(arguments[index]) != nullptr && sample_of(arguments[index]).is_number();
    if (!may_vary) arguments[index] = residual_.deeply_concrete(arguments[index]);
  }
  const Values samples = samples_of(arguments);
  std::vector<TypePtr> types;
  bool is_tiny = true;
  const Layouts layouts = result_layouts({op, span_of(samples), context_});
  if (trial_ != nullptr) trial_->record_shape_rule(op, span_of(samples), layouts);
  if (op.elementwise != nullptr) check_coefficients(op, arguments, layouts[0].dtype);
  for (const Layout& layout : layouts) {
    types.push_back(Type::tensor(layout));
    // In a size trial, only a single element is certain to stay tiny at other sizes.
    is_tiny &= trial_ != nullptr ? layout.numel() == 1 : layout.reach().high <= most_tracked_elements;
  }
  const std::optional<Values> inputs = is_tiny ? with_elements(span_of(arguments)) : std::nullopt;
  const Value known = !inputs ? Value() : only_allocates(op) ? zeros_of(layouts[0]) : run(op, *inputs);
  const Node& node = only_allocates(op) ? residual_.builder().add(NodeKind::Allocate, {}, types)
                                        : emit(op, arguments, types);
  Values results;
  for (Var* output : node.outputs()) {
    const Value& elements = known.is(Tag::Tuple) ? known.tuple().items()[results.size()] : known;
    results.push_back(heap_.add_tensor(output, inputs ? TensorRef(&elements.tensor()) : TensorRef{}));
  }
  return results.size() == 1 ? results[0] : make_tuple_value(std::move(results));
}

Value OperatorEvaluator::apply_to_generator(const Operator& op, const Values& arguments) {
  Values state;
  for (Var* output : emit(op, arguments, op.schema.results).outputs()) {
    state.push_back(make_unknown(output, some_number(TypeKind::Int), false, false));
  }
  return state.empty() ? Value() : make_tuple_value(std::move(state));
}

void OperatorEvaluator::note_host_writes(const Value& argument, bool is_written, const Node* outermost) {
  if (as_unknown(argument) != nullptr && sample_of(argument).is_none())
    throw Barrier{"it takes a container that is only passed along"};
  if (argument.is_tensor() && is_written) note_write(argument.tensor(), {}, outermost);
  if (argument.is(Tag::Object)) return;
  for (const Value& item : children_of(argument)) note_host_writes(item, is_written, outermost);
}

Value OperatorEvaluator::call_host(const Operator& op, const Values& arguments, const Value& likes,
                                   const Node* outermost) {
  for (size_t index = 0; index < arguments.size(); ++index)
    note_host_writes(arguments[index], op.schema.parameters[index].written, outermost);
  heap_.write_attributes_early();
  std::vector<TypePtr> types = op.schema.results;
  const Value* like = likes.is(Tag::Tuple) ? children_of(likes).data() : &likes;
  for (TypePtr& type : types) {
    if (!type->is(TypeKind::Tensor)) continue;
    type = Type::tensor(Layout::contiguous(like->tensor().dtype(), like->tensor().sizes()));
    ++like;
  }
  const Node& node = emit(op, arguments, types);
  Values results;
  for (Var* output : node.outputs()) {
    results.push_back(output->type->layout
                          ? heap_.add_tensor(output, {})
                          : make_unknown(output, some_number(output->type->kind), false, false));
  }
  return results.size() == 1 ? results[0] : make_tuple_value(std::move(results));
}

Value OperatorEvaluator::apply_write(const Operator& op, const Values& arguments, const Node* outermost) {
  Tensor& destination = residual_.concrete(arguments[0]).tensor();
  const Tensor& source = residual_.concrete(arguments[1]).tensor();
  check_copy(destination.layout(), source.layout());
  TensorRef elements = heap_.known_elements(source);
  if (trial_ != nullptr && elements && heap_.known_elements(destination)) {
    // The element may have come from a size, so the size program must repeat its conversion.
    const bool is_single = elements->numel() == 1 && destination.numel() == 1;
    elements = is_single ? TensorRef(&run(op, {zeros_of(destination.layout()), elements, false}).tensor())
                         : TensorRef{};
  }
  note_write(destination, elements, outermost);
  emit(op, arguments, op.schema.results);
  return arguments[0];
}

}  // namespace rushlight::core::partial
