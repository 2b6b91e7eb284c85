#include "api/eager/callee.h"

#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// After a backward pass, this many calls are recorded before they are deferred again.
constexpr int calls_recorded_after_a_walk = 8;
/// A method that cannot be deferred is recorded this often for a host that gives no sign of wanting
/// gradients.
constexpr int most_unwanted_recordings = 32;

}  // namespace

Callee::Callee(Value module, const Function& function, Engine& engine)
    : self(std::move(module)),
      entry(function, engine),
      method_(entry.method()),
      effects_(effects_of(function, self)),
      needs_tape_(method_.needs_tape(self)),
      seems_pure_(!effects_.assigns_attributes && !effects_.acts_outside),
      walks_seen_(SharedTape::get().walks) {}

void Callee::Histories::add(Tensor& tensor) {
  if (tensor.is_marked) {
    has_leaf = true;
  } else if (tensor.deferred_call) {
    has_computed = true;
  } else if (tensor.storage().is_tracked()) {
    SharedTape& shared = SharedTape::get();
    const std::lock_guard lock(shared.mutex);
    has_computed = has_computed || shared.history.edge_of(tensor);
  } else {
    has_expired |= tensor.has_expired_history;
  }
}

Callee::Histories Callee::histories_in_state() const {
  Histories found;
  const auto add = [&](Tensor& tensor) { found.add(tensor); };
  visit_tensors(self, std::ref(add));
  return found;
}

Value Callee::call(std::span<Value> arguments, const Surroundings& around) {
  if (!thread_settings().is_grad_enabled) return call_without_grad(arguments, around);
  const ArgumentWatch watch(arguments);
  Histories given;
  for (const TensorRef& tensor : watch.tensors) given.add(*tensor);
  return seems_pure_ ? call_pure(arguments, around, watch, given)
                     : call_impure(arguments, around, watch, given);
}

Value Callee::call_without_grad(std::span<Value> arguments, const Surroundings& around) {
  if (!needs_tape_ && !effects_.observes_grad_mode) return method_.call(arguments, around.context);
  const ArgumentWatch watch(arguments);
  Histories given;
  for (const TensorRef& tensor : watch.tensors) given.add(*tensor);
  if (given.has_computed || (needs_tape_ && histories_in_state().has_computed))
    return record(arguments, around, Keep::Results);
  Value result;
  const auto work = [&](Tape& tape) {
    tape.is_enabled = tape.escapes = false;
    result = method_.call(arguments, around.context);
  };
  method_.with_tape(around.context, nullptr, std::ref(work));
  return result;
}

Value Callee::call_pure(std::span<Value> arguments, const Surroundings& around, const ArgumentWatch& watch,
                        const Histories& given) {
  if (!view_ || !view_->is_current(around.epoch)) {
    view_ = Ref<StateView>::make(self, around.epoch);
    Histories kept;
    for (const StateView::Held& held : view_->tensors()) kept.add(*held.original);
    view_has_histories_ = kept.has_computed || kept.has_expired;
  }
  if (!given.has_any() && !view_->has_leaves() && !view_has_histories_ && !needs_tape_)
    return method_.call(arguments, around.context);
  if (const uint64_t walks = SharedTape::get().walks; std::exchange(walks_seen_, walks) != walks)
    calls_to_record_ = calls_recorded_after_a_walk;
  const bool is_recorded = calls_to_record_ > 0 || view_has_histories_ ||
                           (given.has_computed && (needs_tape_ || effects_.observes_grad_mode));
  if (calls_to_record_ > 0) --calls_to_record_;

  Ref<RepeatableCall> deferred;
  if (!is_recorded)
    deferred = Ref<RepeatableCall>::make(entry.function(), around.program, view_, watch, around.context);
  Value result =
      is_recorded ? record(arguments, around, Keep::Results) : method_.call(arguments, around.context);
  Tensors results;
  list_tensors(result, results);
  seems_pure_ = watch.saw_pure_call(results, *view_, around.epoch);
  if (!seems_pure_) view_ = {};
  if (deferred) seems_pure_ ? deferred->defer(watch, results) : drop_histories(watch, result, given, true);
  return result;
}

Value Callee::call_impure(std::span<Value> arguments, const Surroundings& around, const ArgumentWatch& watch,
                          const Histories& given) {
  has_had_histories_ |= given.has_leaf || given.has_computed;
  const bool is_wanted = has_had_histories_ || around.expects_gradients || SharedTape::get().walks > 0;
  if (is_wanted || impure_calls_ < most_unwanted_recordings) {
    if (!is_wanted) ++impure_calls_;
    if (!needs_tape_ && !given.has_any() && !histories_in_state().has_any())
      return method_.call(arguments, around.context);
    return record(arguments, around, Keep::Results);
  }
  // The module's own methods may differentiate through what it keeps.
  const bool keeps_state = needs_tape_ && (effects_.assigns_attributes || histories_in_state().has_computed);
  Value result =
      keeps_state ? record(arguments, around, Keep::State) : method_.call(arguments, around.context);
  drop_histories(watch, result, given, !keeps_state);
  return result;
}

Value Callee::record(std::span<Value> arguments, const Surroundings& around, Keep keep) {
  SharedTape& shared = SharedTape::get();
  const std::lock_guard lock(shared.mutex);
  shared.tidy();
  shared.last_recorder = around.module;
  shared.last_method = &method_;
  if (effects_.has_own_operators && std::ranges::count(shared.pinned_programs, around.program) == 0)
    shared.pinned_programs.push_back(around.program);
  // Compiled code takes any history for a real one, and a deferred call's may turn out to be empty.
  if (needs_tape_ || effects_.observes_grad_mode) {
    for (const TensorRef& tensor : ArgumentWatch(arguments).tensors) {
      const Edge edge = shared.history.edge_of(*tensor);
      if (edge && !shared.history.leads_to_leaf(edge)) shared.history.set_apart(*tensor);
    }
  }
  Value result;
  const auto work = [&](Tape& tape) {
    tape.is_enabled = thread_settings().is_grad_enabled;
    tape.escapes = keep == Keep::Results;
    tape.is_looked_into = shared.has_seen_create_graph;
    result = method_.call(arguments, around.context);
  };
  method_.with_tape(around.context, &shared.history, std::ref(work));
  return result;
}

/// Marks all that an unrecorded call may have given a history, so that a gradient which reaches it is
/// refused.
void Callee::drop_histories(const ArgumentWatch& watch, const Value& result, const Histories& given,
                            bool of_state) const {
  Tensors touched;
  bool has_cause = needs_tape_ || given.has_any();
  const auto note_leaf = [&](Tensor& tensor) {
    has_cause |= tensor.is_marked || tensor.has_expired_history;
    if (tensor.is_marked && !tensor.is_behind_expired_history) tensor.is_behind_expired_history = true;
  };
  const auto note_state = [&](Tensor& tensor) {
    note_leaf(tensor);
    if (of_state && !tensor.is_marked && !tensor.storage().freeze()) touched.emplace_back(&tensor);
  };
  visit_tensors(self, std::ref(note_state));
  Tensors reached;
  list_tensors(result, reached);
  for (const Value& argument : watch.arguments) list_tensors(argument, reached);
  for (const TensorRef& tensor : reached) {
    note_leaf(*tensor);
    const size_t index =
        std::ranges::find(watch.tensors, tensor.get(), &TensorRef::get) - watch.tensors.begin();
    const bool is_changed = index == watch.tensors.size() || watch.was_written(index);
    if (is_changed && !tensor->is_marked && (of_state || !reaches_storage(self, tensor->storage())))
      touched.push_back(tensor);
  }
  for (const TensorRef& tensor : touched) {
    if (!has_cause || !is_differentiable(tensor)) continue;
    if (!may_have_history(*tensor)) {
      tensor->has_expired_history = true;
      continue;
    }
    SharedTape& shared = SharedTape::get();
    const std::lock_guard lock(shared.mutex);
    shared.history.expire(*tensor);
  }
}

}  // namespace rushlight::core
