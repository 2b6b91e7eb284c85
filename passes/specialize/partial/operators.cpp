#include "passes/specialize/partial/operators.h"

#include <algorithm>

#include "autograd/tape.h"
#include "operators/elementwise/copy.h"
#include "operators/elementwise/number_ranges.h"
#include "operators/indexing/gather_scatter.h"
#include "operators/registry.h"
#include "passes/specialize/partial/size_arithmetic.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::partial {
namespace {

using Tag = Value::Tag;

/// Traced programs do their shape arithmetic in tiny tensors, so those are computed as well.
constexpr int64_t most_tracked_elements = 64;
/// The sample of an int from data that the profile has not seen. It is no special size, and no usual fixed
/// one.
constexpr int64_t usual_int_read = 251;

bool returns_number(const Operator& op) {
  if (op.schema.results.size() != 1) return false;
  const TypeKind kind = op.schema.results[0]->kind;
  return kind == TypeKind::Bool || kind == TypeKind::Int || kind == TypeKind::Float ||
         kind == TypeKind::Scalar;
}

bool holds_tensor(const Value& value) {
  return value.is_tensor() || std::ranges::any_of(children_of(value), holds_tensor);
}

Value sample_value(const Value& value) {
  if (value.is(Tag::Size)) return value.size().sample();
  return value.is(Tag::Unknown) ? static_cast<Unknown*>(value.counted())->sample : value;
}

Values sample_values(const Values& arguments) {
  Values samples;
  for (const Value& argument : arguments) samples.push_back(sample_value(argument));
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

bool is_varying(const Value& value) { return value.is(Tag::Size) || as_unknown(value) != nullptr; }

/// Whether its sample is its value in the sample call.
bool has_exact_sample(const Value& value) {
  if (value.is(Tag::Size))
    return value.size().is_constant() || (!value.size().terms()->is_guessed && depth_of(value.size()) == 0);
  return as_unknown(value) == nullptr || as_unknown(value)->is_exact;
}

bool is_generic(const Parameter& parameter) {
  return parameter.type->is(TypeKind::Variable) || parameter.type->is(TypeKind::Any);
}

}  // namespace

Value OperatorEvaluator::apply(const Operator& op, Values& arguments, const Node* outermost) {
  if ((op.role == Role::Compute || op.role == Role::Write) && has_flagged_tensor(span_of(arguments)))
    return apply_to_flagged(op, arguments, outermost);
  if (op.schema.name == "aten::storage_offset" || op.schema.name == "aten::as_strided")
    heap_.stand_ins.need_original(arguments[0].tensor(), op.schema.name);
  if (op.role == Role::Gradient) check_gradient_operator(op, arguments);
  if (op.role == Role::Gradient && context_.tape == nullptr) return apply_without_tape(op, arguments);
  switch (op.role) {
    case Role::Pure: return apply_pure(op, arguments);
    case Role::Container: return apply_to_container(op, arguments);
    case Role::ReadsData: return apply_reader(op, arguments);
    case Role::Compute: return apply_compute(op, arguments);
    case Role::Write: return apply_write(op, arguments, outermost);
    case Role::ReadsGenerator:
    case Role::WritesGenerator: return apply_to_generator(op, arguments);
    case Role::Gradient: return run(op, arguments);
    case Role::View: {
      Value view = run(op, arguments);
      if (view.counted() != arguments[0].counted()) heap_.note_view(view);
      return view;
    }
    case Role::Raise: throw Barrier{"it raises an error", Obstacle::Passing};
    default: throw Barrier{op.schema.name + " has an effect"};
  }
}

/// Marks belong to a tensor's identity, and a block is evaluated once, however often it runs.
void OperatorEvaluator::check_gradient_operator(const Operator& op, const Values& arguments) {
  if (op.schema.name == "aten::backward" && residual_.depth() > 0) throw Barrier{"it calls backward"};
  if (arguments.empty() || !arguments[0].is_tensor()) return;
  heap_.stand_ins.note_read(arguments[0].tensor(), heap_.depth_of(arguments[0].tensor()));
  if (!op.schema.parameters[0].written) return;
  const Tensor& tensor = arguments[0].tensor();
  heap_.stand_ins.need_identity(tensor, op.schema.name);
  if (heap_.depth_of_view(tensor) < residual_.depth())
    throw Barrier{op.schema.name + " changes a tensor from outside the block"};
}

Value OperatorEvaluator::resolved(const Tensor& abstract) {
  const ViewFlags flags = abstract.flags();
  if (abstract.is_encoded())
    throw Barrier{"it computes on a nested, quantized or sparse tensor", Obstacle::Passing};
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
    Values outline{make_int_list(plain[1].tensor().symbolic_layout().sizes),
                   static_cast<int>(plain[0].tensor().dtype())};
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
  const Residual::Scope at_the_top(residual_, 0);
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
    const Value sample = sample_value(arguments[index]);
    if (!sample.is_number() || !is_varying(arguments[index])) continue;
    const std::optional<DType> range = coefficient_range(op, index, result);
    if (!range || holds_every(*range, sample.tag())) continue;
    Values check{arguments[index], static_cast<int>(*range)};
    apply_pure(the_operator("rl::check_fits"), check);
  }
}

Value OperatorEvaluator::run(const Operator& op, Values& arguments) {
  if (op.run_symbolic == nullptr) make_concrete(arguments);
  for (size_t index = 0; op.run_symbolic != nullptr && index < arguments.size(); ++index)
    arguments[index] = sizes_.with_sizes(arguments[index]);
  return (op.run_symbolic != nullptr ? op.run_symbolic : op.run)({op, span_of(arguments), context_});
}

void OperatorEvaluator::note_write(Tensor& destination, const AbstractHeap::Contents& known,
                                   const Node* outermost) {
  heap_.note_write(destination, known, outermost);
  destination.storage().count_write();
}

void OperatorEvaluator::make_concrete(Values& arguments) {
  for (Value& argument : arguments) argument = residual_.deeply_concrete(argument);
}

void OperatorEvaluator::note_container_changes(const Operator& op, const Values& arguments) {
  for (size_t index = 0; index < op.schema.parameters.size(); ++index) {
    if (!op.schema.parameters[index].written) continue;
    const Value container = residual_.concrete(arguments[index]);
    if (is_mutable_container(container)) {
      heap_.note_change(container);
    } else if (heap_.is_external(container)) {
      throw Barrier{op.schema.name + " changes a tensor that was made outside the region"};
    }
  }
}

Node& OperatorEvaluator::emit(const Operator& op, const Values& arguments,
                              const std::vector<TypePtr>& types) {
  Vars inputs;
  for (const Value& argument : arguments) {
    const bool is_destination = op.role == Role::Write && inputs.empty() && argument.is_tensor();
    Var* input = is_destination ? heap_.destination(argument.tensor()) : heap_.operand(argument);
    const bool is_declared = inputs.size() < op.schema.parameters.size();
    if (is_declared && argument.is(Tag::List))
      input->type = without_none(op.schema.parameters[inputs.size()].type);
    inputs.push_back(input);
  }
  ++residual_count_;
  if (op.schema.name.starts_with("rl::contract")) ++product_count_;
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

/// Nothing unless the operator is arithmetic or logic on sizes, all of which the arguments are.
std::optional<Value> OperatorEvaluator::apply_to_sizes(const Operator& op, const Values& arguments) {
  const Unknown* first = arguments.empty() ? nullptr : as_unknown(arguments[0]);
  if (first != nullptr && first->condition && op.schema.name == "aten::__not__")
    return make_unknown(!*first->condition);
  if (first != nullptr && first->condition && op.schema.name == "aten::Bool") return arguments[0];
  Sizes operands;
  for (const Value& argument : arguments) {
    const Unknown* unknown = as_unknown(argument);
    if (unknown != nullptr ? !unknown->size : !sample_value(argument).is(Tag::Int)) return std::nullopt;
    operands.push_back(sizes_.with_sizes(argument).size());
  }
  if (are_constant(operands)) return std::nullopt;
  if (const std::optional<Condition> condition = size_comparison(op, operands))
    return make_unknown(*condition);
  const std::optional<Size> result = size_arithmetic(op, operands);
  return result ? std::optional<Value>(*result) : std::nullopt;
}

/// Leaves an operator on plain values for run time.
Value OperatorEvaluator::apply_to_unknowns(const Operator& op, const Values& arguments) {
  const bool is_exact = std::ranges::all_of(arguments, has_exact_sample);
  const bool keeps_changing = std::ranges::any_of(arguments, [](const Value& argument) {
    return argument.is(Tag::Size) ||
           (as_unknown(argument) != nullptr && as_unknown(argument)->keeps_changing);
  });
  const Values samples = sample_values(arguments);
  const TypeKind kind = op.schema.results[0]->kind;
  Value sample;
  try {
    sample = op.run({op, span_of(samples), context_});
  } catch (const Error&) {
    if (is_exact || kind == TypeKind::Scalar) throw;
    sample = some_number(kind);
  }
  Value result = emit_number(op, arguments, sample, is_exact, keeps_changing);
  if (std::ranges::all_of(samples, [](const Value& operand) { return operand.is(Tag::Int); })) {
    as_unknown(result)->op = &op;
    as_unknown(result)->operands = arguments;
  }
  return result;
}

Value OperatorEvaluator::apply_pure(const Operator& op, Values& arguments) {
  if (std::optional<Value> result = apply_to_sizes(op, arguments)) return std::move(*result);
  bool needs_run_time = false;
  bool all_plain = true;
  size_t identities = 0;
  for (size_t index = 0; index < arguments.size(); ++index) {
    Value& argument = arguments[index];
    if (as_unknown(argument) != nullptr && as_unknown(argument)->condition)
      argument = residual_.concrete(argument);
    if (argument.is(Tag::Size)) argument = argument.size();
    const Unknown* unknown = as_unknown(argument);
    const Value sample = sample_value(argument);
    all_plain &= sample.is_number() || sample.is(Tag::String) || (unknown == nullptr && sample.is_none());
    needs_run_time |=
        op.run_symbolic == nullptr ? is_varying(argument) : unknown != nullptr && !unknown->size;
    const bool is_compared = index < op.schema.parameters.size() && is_generic(op.schema.parameters[index]);
    const bool repeats = index > 0 && argument.counted() == arguments[0].counted();
    identities += is_compared && !repeats && !argument.is(Tag::Size) && heap_.is_external(argument) ? 1 : 0;
  }
  if (op.schema.name.starts_with("aten::__is") && arguments.size() == 2 &&
      arguments[0].counted() != nullptr && arguments[1].counted() != nullptr) {
    for (const Value& compared : arguments) heap_.stand_ins.need_identity(*compared.counted(), "`is`");
  }
  if (identities > 1) throw Barrier{"it may compare the identities of two inputs"};
  // These depend only on the kind of a number. In particular, an unknown one is never None.
  const bool tests_for_none =
      op.schema.name.starts_with("aten::__is") && arguments.size() == 2 && arguments[1].is_none();
  if (all_plain && (tests_for_none || op.schema.name == "rl::exact_dtype")) {
    const Values samples = sample_values(arguments);
    return op.run({op, span_of(samples), context_});
  }
  if (needs_run_time && all_plain && returns_number(op)) return apply_to_unknowns(op, arguments);
  note_container_changes(op, arguments);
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
  note_container_changes(op, arguments);
  return op.run({op, span_of(arguments), context_});
}

std::optional<Value> OperatorEvaluator::with_elements(const Value& abstract, bool& is_sample) const {
  if (abstract.is(Tag::Object) || !has_exact_sample(abstract)) return std::nullopt;
  if (abstract.is_tensor()) {
    AbstractHeap::Contents known = heap_.contents_of(abstract.tensor());
    is_sample |= known.is_sample;
    const bool is_tracked = known.elements && known.elements->numel() <= most_tracked_elements;
    return is_tracked ? std::optional<Value>(std::move(known.elements)) : std::nullopt;
  }
  is_sample |= is_varying(abstract);
  if (!abstract.is(Tag::List))
    return holds_tensor(abstract) ? std::nullopt : std::optional(sample_value(abstract));
  std::optional<Values> items = with_elements(children_of(abstract), is_sample);
  return items ? std::optional(make_list(std::move(*items))) : std::nullopt;
}

std::optional<Values> OperatorEvaluator::with_elements(std::span<const Value> abstracts,
                                                       bool& is_sample) const {
  Values values;
  for (const Value& abstract : abstracts) {
    std::optional<Value> value = with_elements(abstract, is_sample);
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  return values;
}

/// The one element of the operator's result, if that is arithmetic on sizes that vary.
std::optional<Size> OperatorEvaluator::formula_of(const Operator& op, const Values& arguments) const {
  Sizes operands;
  for (const Value& argument : arguments) {
    Value number =
        argument.is(Tag::Unknown) && as_unknown(argument) == nullptr ? sample_value(argument) : argument;
    if (argument.is_tensor() && argument.tensor().dtype() == DType::I64) {
      const auto [elements, is_sample, formula] = heap_.contents_of(argument.tensor());
      if (elements && !is_sample && elements->numel() == 1)
        number = read_element(elements->data(), DType::I64);
      if (formula) number = *formula;
    }
    if (!number.is(Tag::Int) && !number.is(Tag::Size)) return std::nullopt;
    operands.push_back(number.size());
  }
  return are_constant(operands) ? std::nullopt : size_arithmetic(op, operands);
}

Value OperatorEvaluator::apply_reader(const Operator& op, Values& arguments) {
  const bool writes = std::ranges::any_of(op.schema.parameters, &Parameter::written);
  if (std::ranges::none_of(arguments, holds_tensor)) return apply_pure(op, arguments);
  make_concrete(arguments);
  const bool reads_number =
      !writes && returns_number(op) && arguments[0].is_tensor() && !is_complex(arguments[0].tensor().dtype());
  TypeKind kind = reads_number ? op.schema.results[0]->kind : TypeKind::None;
  if (kind == TypeKind::Scalar) kind = element_kind(arguments[0].tensor().dtype());
  const size_t position = kind == TypeKind::Int ? ints_read++ : 0;
  const std::string& name = op.schema.name;
  if (kind == TypeKind::Int && (name == "aten::Int" || name == "aten::item" ||
                                (name.ends_with("Implicit") && arguments[0].tensor().rank() == 0))) {
    if (const std::optional<Size> formula = heap_.contents_of(arguments[0].tensor()).formula) return *formula;
  }
  bool is_sample = false;
  if (const std::optional<Values> known =
          writes ? std::nullopt : with_elements(span_of(arguments), is_sample)) {
    Value result = op.run({op, span_of(*known), context_});
    if (!holds_tensor(result) && !is_sample) return result;
    if (reads_number) return emit_number(op, arguments, result, true, true);
  }
  if (!reads_number) throw Barrier{"the result of " + op.schema.name + " depends on a tensor's elements"};
  const std::optional<int64_t> seen = kind == TypeKind::Int ? find_int_read(position) : std::nullopt;
  return emit_number(op, arguments, kind == TypeKind::Int ? seen.value_or(usual_int_read) : some_number(kind),
                     false, false);
}

Value OperatorEvaluator::apply_compute(const Operator& op, Values& arguments) {
  Values outlines;
  for (size_t index = 0; index < arguments.size(); ++index) {
    Value& argument = arguments[index];
    // The layouts do not depend on such a number, so it need not be known. A kernel takes it as an argument.
    const Type& type = *op.schema.parameters[index].type;
    const Unknown* unknown = as_unknown(argument);
    const bool is_steady = unknown != nullptr && unknown->is_exact && !unknown->keeps_changing;
    const bool may_vary =
        is_varying(argument) && sample_value(argument).is_number() &&
        (unknown == nullptr || !unknown->condition) &&
        (op.lower != nullptr ? type.is(TypeKind::Scalar)
                             : !is_steady && (type.is(TypeKind::Scalar) || type.is(TypeKind::Float)));
    if (!may_vary) argument = sizes_.with_sizes(argument);
    outlines.push_back(may_vary ? sample_value(argument) : argument);
  }
  const SymbolicLayouts layouts = symbolic_result_layouts({op, span_of(outlines), context_});
  if (op.elementwise != nullptr) check_coefficients(op, arguments, layouts[0].dtype);
  std::vector<TypePtr> types;
  bool is_tiny = true;
  for (const SymbolicLayout& layout : layouts) {
    const SymbolicLayout& known = *types.emplace_back(Type::tensor(simplified(layout)))->layout;
    is_tiny &= is_constant(known) && known.reach().high.exact() <= most_tracked_elements;
  }
  bool is_sample = false;
  const std::optional<Values> inputs = is_tiny ? with_elements(span_of(arguments), is_sample) : std::nullopt;
  const Value known = !inputs              ? Value()
                      : only_allocates(op) ? zeros_of(exact(layouts[0]))
                                           : op.run({op, span_of(*inputs), context_});
  const bool is_one_int = is_tiny && layouts[0].dtype == DType::I64 && layouts[0].numel().is(1);
  const std::optional<Size> formula = is_one_int ? formula_of(op, arguments) : std::nullopt;
  // A kernel that divides could fail, and would stay although only the formula is used.
  const bool is_replaced = formula && layouts[0].rank() == 0;
  Node& node = only_allocates(op) ? residual_.builder().add(NodeKind::Allocate, {}, types)
               : is_replaced
                   ? emit(the_operator("rl::scalar_tensor"), {*formula, static_cast<int>(DType::I64)}, types)
                   : emit(op, arguments, types);
  Values results;
  for (Var* output : node.outputs()) {
    const Value& elements = known.is(Tag::Tuple) ? known.tuple().items()[results.size()] : known;
    results.push_back(
        heap_.add_tensor(output, {inputs ? TensorRef(&elements.tensor()) : TensorRef{}, is_sample, formula}));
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
  if (as_unknown(argument) != nullptr && sample_value(argument).is_none())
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
    type = Type::tensor(
        SymbolicLayout::contiguous(like->tensor().dtype(), like->tensor().symbolic_layout().sizes));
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

Value OperatorEvaluator::apply_indexed_write(const Operator& op, Values arguments, const Node* outermost) {
  make_concrete(arguments);
  run(op, arguments);
  AbstractHeap::Contents written;
  if (std::optional<Values> known = with_elements(span_of(arguments), written.is_sample)) {
    written.elements = contiguous_copy(known->front().tensor(), arguments[0].tensor().dtype());
    known->front() = written.elements;
    op.run({op, span_of(*known), context_});
  }
  note_write(arguments[0].tensor(), written, outermost);
  emit(op, arguments, op.schema.results);
  return arguments[0];
}

Value OperatorEvaluator::apply_write(const Operator& op, const Values& arguments, const Node* outermost) {
  Tensor& destination = residual_.concrete(arguments[0]).tensor();
  if (writes_by_index(op)) return apply_indexed_write(op, arguments, outermost);
  const Value given = residual_.concrete(arguments[1]);
  const Tensor& source = given.tensor();
  check_copy(destination.symbolic_layout(), source.symbolic_layout());
  note_write(destination, heap_.contents_of(source), outermost);
  emit(op, arguments, op.schema.results);
  return arguments[0];
}

}  // namespace rushlight::core::partial
