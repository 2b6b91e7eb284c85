#include "autograd/tape.h"

#include <algorithm>

#include "autograd/derivatives.h"
#include "operators/registry.h"

namespace rushlight::core {
namespace {

std::span<const Value> tensors_in(const Value& result) {
  return result.is(Value::Tag::Tensor) ? std::span(&result, 1) : children_of(result);
}

Values items_in(std::span<const Value> containers) {
  Values items;
  for (const Value& container : containers)
    items.insert(items.end(), children_of(container).begin(), children_of(container).end());
  return items;
}

bool is_complex_tensor(const Value& value) { return value.is_tensor() && is_complex(value.tensor().dtype()); }

}  // namespace

Value Runner::call_helper(std::string_view name, const Values& arguments) {
  return call(*the_operator(name).body, arguments);
}

Saved Tape::save(const Value& value) {
  // The program may go on to change its list.
  if (value.is(Value::Tag::List)) return {.value = make_list(value.list().items())};
  if (!value.is_tensor()) return {.value = value};
  Tensor& tensor = value.tensor();
  return {.value = alias_of(tensor), .version = tensor.storage().version(), .edge = history.edge_of(tensor)};
}

/// Null if no gradient can flow through the operator.
Ref<TapeEntry> Tape::make_entry(const Operator& op, std::span<const Value> arguments,
                                std::span<const Value> results) {
  const Derivatives& derivatives = derivatives_of(op);
  const bool is_complex =
      std::ranges::any_of(results, is_complex_tensor) || std::ranges::any_of(arguments, is_complex_tensor);
  const auto saved_for = [&](const Derivative::Source& source) -> Saved {
    using enum Derivative::Source::Kind;
    if (source.kind == ArgumentSize)
      return {.value = make_int_list(arguments[source.index].tensor().symbolic_layout().sizes)};
    if (source.kind == Argument) return save(arguments[source.index]);
    Saved saved = save(results[source.index]);
    saved.result = static_cast<int>(source.index);
    return saved;
  };

  decltype(TapeEntry::branches) branches;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Derivative& derivative = derivatives.by_argument[index];
    if (derivative.is_constant || !requires_grad(arguments[index])) continue;
    Tensor& input = arguments[index].tensor();
    const Function* function = is_complex ? derivative.for_complex : derivative.for_real;
    Branch& branch = branches.emplace_back(
        Branch{history.edge_of(input),
               function != nullptr ? Branch::Kind::Formula : Branch::Kind::NoDerivative, function});
    for (const Derivative::Source& source : derivative.sources) branch.saved.push_back(saved_for(source));
    if (derivatives.broadcasts) note_broadcast(branch, input, results[0].tensor().symbolic_layout().sizes);
  }
  // Only the host's operators take tensors in containers.
  for (Values rest = op.role == Role::Effect ? items_in(arguments) : Values(); !rest.empty();
       rest = items_in(span_of(rest))) {
    for (const Value& item : rest) {
      if (requires_grad(item))
        branches.push_back({history.edge_of(item.tensor()), Branch::Kind::NoDerivative, nullptr});
    }
  }
  if (branches.empty()) return {};
  Ref<TapeEntry> entry = history.new_entry();
  entry->branches = std::move(branches);
  for (const Value& result : results) entry->outputs.push_back(result.tensor().symbolic_layout());
  return entry;
}

void Tape::record_entry(const Operator& op, std::span<const Value> arguments,
                        std::span<const Value> results) {
  const Ref<TapeEntry> entry = make_entry(op, arguments, results);
  for (size_t index = 0; entry && index < results.size(); ++index) {
    if (is_differentiable(results[index])) history.record_result(results[index].tensor(), {entry, index});
  }
}

Value Tape::record_results(const Operator& op, std::span<const Value> arguments, Value result) {
  Values results(tensors_in(result).begin(), tensors_in(result).end());
  if (std::ranges::none_of(results, is_differentiable)) return result;
  // A composite's result may be a part of something larger.
  for (Value& one : results) {
    if (op.role != Role::Composite || (fills_its_storage(one.tensor()) && !one.tensor().has_flags()))
      continue;
    const Setting unrecorded(is_enabled, false);
    one = runner.call_helper("rl::preserved", {one});
    result = results.size() == 1 ? one : make_tuple_value(results);
  }
  record_entry(op, arguments, span_of(results));
  return result;
}

void Tape::record_views(const Operator& op, std::span<const Value> arguments, const Value& result) {
  Tensor& parent = arguments[0].tensor();
  const bool has_history = requires_grad(arguments[0]);
  const Derivatives& derivatives = derivatives_of(op);
  if (derivatives.by_argument[0].is_constant || (has_history && !is_enabled)) {
    for (const Value& view : tensors_in(result)) {
      if (&view.tensor() != &parent) history.set_apart(view.tensor());
    }
    return;
  }
  Family* family = history.family_of(parent);
  if (family == nullptr && is_enabled && is_differentiable(arguments[0]) && fills_its_storage(parent))
    family = &history.adopt_base(parent);
  if (family == nullptr) return;
  // A view between complex numbers and their parts changes the dtype, which a Patch cannot describe.
  if (derivatives.has_formulas) {
    family->state.is_seen_as_two_dtypes = true;
    const Edge edge{make_entry(op, arguments, {&result, 1})};
    history.set_apart(result.tensor(), edge).state.is_seen_as_two_dtypes = true;
    return;
  }

  // The parent may have gaps or repeated elements. Applying the view to a dense parent shows which of them it
  // selects.
  Value of_dense;
  if (has_history && op.role == Role::View && !parent.symbolic_layout().is_dense()) {
    Values outline(arguments.begin(), arguments.end());
    outline[0] = Tensor::meta(SymbolicLayout::contiguous(parent.dtype(), parent.symbolic_layout().sizes));
    const bool is_symbolic = parent.is_meta() && op.run_symbolic != nullptr;
    of_dense = (is_symbolic ? op.run_symbolic : op.run)({op, span_of(outline), context_});
  }
  for (size_t index = 0; index < tensors_in(result).size(); ++index) {
    Tensor& view = tensors_in(result)[index].tensor();
    std::optional<Patch> in_dense_parent;
    if (!of_dense.is_none()) in_dense_parent = Patch::of(tensors_in(of_dense)[index].tensor());
    if (&view != &parent) history.record_view(parent, view, in_dense_parent);
  }
}

/// Copies what the current operator has saved from `storage`. An in-place operator saves its tensor and then
/// overwrites it, and that must not cause the error for an overwritten saved tensor.
void Tape::preserve_recent_saves(const Storage& storage) {
  const Setting unrecorded(is_enabled, false);
  const Setting inside(is_inside_operator_, true);
  const auto unseen = history.unseen_entries_of_operator(storage);
  for (const Ref<TapeEntry>& entry : SmallVector<Ref<TapeEntry>, 8>(unseen.begin(), unseen.end())) {
    for (Branch& branch : entry->branches) {
      for (Saved& saved : branch.saved) {
        if (!saved.value.is_tensor() || &saved.value.tensor().storage() != &storage) continue;
        saved.value = alias_of(runner.call_helper("rl::preserved", {saved.value}).tensor());
        saved.version = saved.value.tensor().storage().version();
      }
    }
  }
}

/// A composite with a row in the derivative table becomes one tape entry. For any other, the operators that
/// it calls are recorded.
Value Tape::apply_composite(const Operator& op, std::span<const Value> arguments,
                            const std::function<Value()>& run) {
  const Setting inside(is_inside_operator_, true);
  const auto is_tracked = [this](const Value& value) { return requires_grad(value); };
  if (!is_enabled || !derivatives_of(op).has_formulas || std::ranges::none_of(arguments, is_tracked))
    return run();
  Value result;
  {
    const Setting unrecorded(is_enabled, false);
    result = run();
  }
  return record_results(op, arguments, std::move(result));
}

void Tape::begin_region() {
  if (!is_inside_operator_) history.begin_operator("a view");
  history.sweep();
}

Value Tape::apply(const Operator& op, std::span<const Value> arguments, const std::function<Value()>& run) {
  if (op.role == Role::Pure || op.role == Role::Container) return run();
  if (!is_inside_operator_) history.begin_operator(op.schema.name);
  history.sweep();
  if (op.role == Role::Composite) return apply_composite(op, arguments, run);
  if (op.role == Role::Write && is_enabled && arguments[0].is_tensor() && arguments[1].is_tensor()) {
    Tensor& destination = arguments[0].tensor();
    preserve_recent_saves(destination.storage());
    history.record_write(destination, arguments[1].tensor());
  }

  Value result = run();
  if (op.role == Role::Compute) {
    const std::optional<size_t> marking = derivatives_of(op).marking_flag;
    if (marking && arguments[*marking].boolean()) runner.call_helper("rl::mark", {result});
    return is_enabled ? record_results(op, arguments, std::move(result)) : result;
  }
  const auto is_view = [&](const Value& value) {
    return value.is_tensor() && &value.tensor().storage() == &arguments[0].tensor().storage();
  };
  if (op.role != Role::Gradient && !arguments.empty() && arguments[0].is_tensor() &&
      result.counted() != arguments[0].counted() && std::ranges::any_of(tensors_in(result), is_view))
    record_views(op, arguments, result);
  return result;
}

}  // namespace rushlight::core
