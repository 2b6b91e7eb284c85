#include "passes/specialize/control/kept_loop.h"

#include <algorithm>

#include "passes/specialize/partial/size_arithmetic.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::partial {
namespace {

using Change = LoopNotes::Change;
using Growth = LoopNotes::Growth;

bool is_true(const Value& condition) { return are_equivalent(condition, true); }

Node& add_loop(const Evaluation& evaluation, const Value& trips, const Value& condition) {
  const Vars inputs{evaluation.heap.operand(trips.is_none() ? INT64_MAX : trips),
                    evaluation.heap.operand(condition)};
  return evaluation.residual.builder().add(NodeKind::Loop, inputs);
}

LoopNotes::Path path_of(const LoopNotes::Cell& cell) {
  return {-1 - static_cast<int64_t>(cell.first), static_cast<int64_t>(cell.second)};
}

}  // namespace

KeptLoop::KeptLoop(const Evaluation& evaluation, LongLists& lists, Site site, LoopNotes& known, Value trips,
                   const Value& condition)
    : Evaluation(evaluation),
      lists_(lists),
      site_(site),
      known_(known),
      trips_(std::move(trips)),
      starts_surely_(is_true(condition)),
      may_break_(!starts_surely_ || trips_.is_none()),
      node_(add_loop(evaluation, trips_, condition)),
      body_(node_.add_block()),
      counter_(make_unknown(body_.add_parameter(Type::of(TypeKind::Int), "trip"), 0, false, false)) {
  sizes.add_counter(*body_.parameters()[0], trips_);
  if (context.tape != nullptr) tape_.emplace(evaluation, site, known, counter_, trips_);
}

Values KeptLoop::evaluate(const Values& initial, const Values& reachable, const Trip& trip, bool may_record) {
  for (const Values* values : {&initial, &reachable}) {
    for (const Value& value : *values) log_.add(value);
  }
  known_count_ = log_.entries.size();
  std::erase_if(known_.cells, [&](const LoopNotes::Cell& cell) {
    return cell.first >= known_count_ || cell.second >= log_.entries[cell.first].items.size();
  });
  AbstractHeap::OpenBlock open(heap, body_, log_);
  std::deque<Carried> state;
  index_ = known_.peeled == 0 ? counter_ : runner.call_helper("rl::sum_of_counts", {counter_, known_.peeled});
  Values inside{index_};
  for (const Value& value : initial)
    inside.push_back(state.emplace_back(carry_in(value, {std::ssize(state)})).inside);
  const std::vector<LoopNotes::Cell> cells(known_.cells.begin(), known_.cells.end());
  for (const LoopNotes::Cell& cell : cells) {
    const Value& container = log_.entries[cell.first].container;
    const Value held = container.is(Value::Tag::Object) ? heap.get_attribute(container, cell.second, {})
                                                        : children_of(container)[cell.second];
    set_item(container, cell.second, state.emplace_back(carry_in(held, path_of(cell))).inside);
  }
  for (const auto& [number, growth] : known_.growing) {
    const Value list = number < known_count_ ? log_.entries[number].container : Value();
    if (list.is(Value::Tag::List) && open_run_of(list) == nullptr) open_run(number, growth);
  }
  log_.refresh();

  start_ = heap.stand_ins.tick();
  heap.stand_ins.open_loops.push_back({residual.depth(), start_});
  const bool was_enabled = tape_ && context.tape->is_enabled;
  const Values next = trip(inside);
  if (tape_ && context.tape->is_enabled != was_enabled) throw Barrier{"it switches gradients on or off"};
  check_containers();
  may_break_ |= !is_true(next[0]);
  body_.add_result(heap.operand(next[0]));
  Values results;
  for (size_t index = 0; index < initial.size(); ++index)
    results.push_back(carry_out(state[index], next[index + 1]));
  for (size_t index = 0; index < cells.size(); ++index) {
    const Value& container = log_.entries[cells[index].first].container;
    set_item(container, cells[index].second,
             carry_out(state[initial.size() + index], children_of(container)[cells[index].second]));
  }
  close_runs();
  for (const Carried* tensor : tensors_) find_identity(*tensor);
  if (tape_) record(std::vector(open.written), may_record);
  relate_stand_ins();
  check_writes();
  heap.stand_ins.open_loops.pop_back();
  return results;
}

void KeptLoop::check(const Operator& op, const Values& arguments) {
  const auto* entry = appends(op) && open_run_of(arguments[0]) == nullptr ? log_.find(arguments[0]) : nullptr;
  if (entry != nullptr) {
    if (entry->number >= known_count_)
      throw Unsettled{site_, "it changes an object that it has only just reached"};
    known_.growing.emplace(entry->number, Growth::OnceEachTrip);
    throw Retry{};
  }
  if (!tape_ || context.tape == nullptr) return;
  if (op.role == Role::Write && arguments[0].is_tensor()) tape_->check_write(arguments[0].tensor());
  has_asked_for_history_ |= op.schema.name == "prim::requires_grad" || op.schema.name == "aten::is_leaf";
}

std::optional<bool> KeptLoop::answer(const Unknown& comparison) const {
  const Operator* op = comparison.op;
  const int64_t first = known_.peeled;
  if (op == nullptr || !is_size_comparison(*op) || comparison.operands.size() != 2 ||
      !identical(comparison.operands[0], index_) || !comparison.operands[1].is(Value::Tag::Int) ||
      comparison.operands[1].integer() > first + 1)
    return std::nullopt;
  const auto at = [&](int64_t index) {
    return proven(*size_comparison(*op, {index, comparison.operands[1].integer()}));
  };
  if (at(first + 1) != at(first + 2)) return std::nullopt;
  if (at(first) == at(first + 1)) return at(first);
  if (first == 0) throw Unsettled{site_, "its first trip is not like the others"};
  return std::nullopt;
}

KeptLoop::Carried KeptLoop::carry_in(const Value& initial, const Path& path) {
  check_nesting(static_cast<int>(path.size()));
  Carried carried{path, initial, initial};
  if (const auto noted = known_.changes.find(path);
      noted != known_.changes.end() && noted->second == Change::None)
    return carried;
  if (initial.is_tensor()) {
    if (can_stand_in_for(initial.tensor())) carry_tensor_in(carried);
  } else if (const Value sample = sample_of_number(initial); !sample.is_none()) {
    const Residual::Scope before_the_loop(residual, residual.depth() - 1);
    carried.var = add_parameter(heap.operand(initial), type_of(sample));
    carried.inside = make_unknown(carried.var, sample, false, false);
  } else if (have_one_outline(initial, initial)) {
    Values items;
    for (const Value& item : children_of(initial)) {
      Path deeper = path;
      deeper.push_back(std::ssize(items));
      items.push_back(carried.items.emplace_back(carry_in(item, deeper)).inside);
    }
    carried.inside = with_items(initial, std::move(items));
    for (const Value& container : {initial, carried.inside}) forbid_changes(container, site_);
    if (is_mutable_container(initial)) {
      heap.watch_changes(carried.inside, [this, path] {
        watch_for_sameness(path);
        throw Barrier{"it both changes and replaces a list or dict"};
      });
    }
  }
  return carried;
}

void KeptLoop::carry_tensor_in(Carried& carried) {
  {
    const Residual::Scope before_the_loop(residual, residual.depth() - 1);
    carried.var = add_parameter(heap.operand(carried.initial),
                                Type::tensor(carried.initial.tensor().symbolic_layout()));
  }
  carried.inside = add_stand_in(carried.var, site_);
  Tensor& inside = carried.inside.tensor();
  heap.stand_ins.may_share(inside, carried.initial.tensor());
  heap.stand_ins.lose_identity(carried.initial.tensor(), site_);
  heap.stand_ins.watch_writes(inside, [this, path = carried.path] { watch_for_sameness(path); });
  if (tape_ && (has_history(carried.initial) || known_.with_history.contains(carried.path)))
    carried.edge = tape_->carry_in(inside);
}

Var* KeptLoop::add_parameter(Var* initial, const TypePtr& type) {
  node_.add_input(initial);
  return body_.add_parameter(type);
}

/// What is written in place is usually handed on as it is, and then needs no stand-in.
void KeptLoop::watch_for_sameness(const Path& path) {
  if (known_.changes.try_emplace(path, Change::None).second) throw Retry{};
}

Value KeptLoop::carry_out(Carried& carried, const Value& next) {
  carried.next = is_uninitialized(next) ? carried.inside : next;
  const bool is_same = are_equivalent(carried.inside, carried.next);
  if (carried.var == nullptr && carried.items.empty()) {
    if (is_same || (children_of(next).empty() && have_one_outline(carried.inside, next)))
      return carried.inside;
    const auto noted = known_.changes.find(carried.path);
    if (noted == known_.changes.end() || std::exchange(noted->second, Change::Some) == Change::Some)
      throw Unsettled{site_, "a value that it carries changes its kind or layout"};
    throw Retry{};
  }
  if (is_same && !is_uninitialized(next)) watch_for_sameness(carried.path);
  if (carried.var == nullptr) {
    if (!have_one_outline(carried.inside, carried.next))
      throw Unsettled{site_, "a list or dict that it carries changes its length"};
    Values items;
    for (Carried& item : carried.items)
      items.push_back(carry_out(item, children_of(carried.next)[items.size()]));
    carried.output = with_items(carried.inside, std::move(items));
    for (const Value& container : {carried.inside, carried.next, carried.output})
      forbid_changes(container, site_);
    return carried.output;
  }
  const Value sample = sample_of_number(carried.inside);
  if (sample.is_none()
          ? !carried.next.is_tensor() || !have_one_layout(carried.inside.tensor(), carried.next.tensor())
          : sample.tag() != sample_of_number(carried.next).tag())
    throw Unsettled{site_, "a value that it carries changes its kind or layout"};
  body_.add_result(heap.operand(carried.next));
  Var* output = node_.add_output(carried.var->type);
  if (!sample.is_none()) return make_unknown(output, sample, false, false);
  carried.output = add_stand_in(output, site_);
  carry_tensor_out(carried);
  return carried.output;
}

void KeptLoop::carry_tensor_out(Carried& carried) {
  tensors_.push_back(&carried);
  heap.stand_ins.lose_identity(carried.next.tensor(), site_);
  if (!carried.edge && has_history(carried.next)) {
    known_.with_history.insert(carried.path);
    throw Retry{};
  }
}

void KeptLoop::start_over_with_list(size_t number) {
  known_.growing[number] = Growth::Irregular;
  throw Retry{};
}

void KeptLoop::open_run(size_t number, Growth growth) {
  const auto run = std::make_shared<Run>(Run{site_});
  if (growth == Growth::Irregular) {
    const Residual::Scope before_the_loop(residual, residual.depth() - 1);
    run->list = residual.apply("rl::joined_lists", {});
    run->append = [this, run = run.get()](const Value& item) { lists_.push(*run, item); };
  } else {
    run->append = [this, run = run.get(), number](const Value& item) { store_row(*run, number, item); };
    run->ask_for_list = [this, number] { start_over_with_list(number); };
  }
  const Value& list = log_.entries[number].container;
  heap.note_change(list);
  list.list().edit().push_back(make_run(runs_.emplace_back(number, run).second));
}

void KeptLoop::store_row(Run& run, size_t number, const Value& item) {
  if (may_break_ || &residual.block() != &body_ || !run.rows.is_none() || !item.is_tensor() ||
      !runs_at_least_once())
    start_over_with_list(number);
  const SymbolicLayout layout = item.tensor().symbolic_layout();
  if (item.tensor().has_flags() || !is_known_outside(layout, residual.depth()))
    throw Barrier{"what it appends to a list is not alike in all trips"};
  run.keeps_strides = is_proven_dense(layout);
  {
    const Size trips = sizes.with_sizes(trips_).size();
    const Residual::Scope before_the_loop(residual, residual.depth() - 1);
    run.rows = add_rows(trips, item.tensor(), site_);
  }
  // A list keeps a tensor's history even under no_grad.
  const auto recorded = recording();
  runner.call_helper("rl::store_row", {run.rows, counter_, item});
  lists_.note_item(run, run.rows.tensor(), item.tensor());
}

void KeptLoop::close_runs() {
  for (const auto& [number, run] : runs_) {
    if (run->list == nullptr && (may_break_ || run->rows.is_none())) start_over_with_list(number);
    run->append = nullptr;
    run->ask_for_list = nullptr;
  }
}

/// Only the containers that were reached before the loop have numbers that the next evaluation can find.
void KeptLoop::check_containers() {
  bool has_learned = false;
  for (size_t number = 0; number < log_.entries.size(); ++number) {
    const ContainerLog::Entry& entry = log_.entries[number];
    const std::optional<std::vector<size_t>> changed = entry.changed_items();
    if (changed && changed->empty()) continue;
    if (number >= known_count_) throw Unsettled{site_, "it changes an object that it has only just reached"};
    if (!changed) throw Unsettled{site_, "it changes the length of a list or dict other than by appending"};
    for (const size_t position : *changed) has_learned |= known_.cells.emplace(number, position).second;
  }
  if (has_learned) throw Retry{};
}

/// Behind a guard, if need be.
bool KeptLoop::runs_at_least_once() {
  if (!starts_surely_ || trips_.is_none()) return starts_surely_;
  const Size trips = sizes.with_sizes(trips_).size();
  return depth_of(trips) > 0 ? proven(trips > 0) : decide(trips > 0);
}

/// Works out when the loop's result is the very tensor with which it began.
void KeptLoop::find_identity(const Carried& carried) {
  const bool has_a_trip =
      starts_surely_ &&
      (trips_.is_none() || (as_unknown(trips_) == nullptr && proven(sizes.with_sizes(trips_).size() > 0)) ||
       (as_unknown(trips_) != nullptr && as_unknown(trips_)->size && proven(*as_unknown(trips_)->size > 0)));
  if (!has_a_trip) heap.stand_ins.may_share(carried.output.tensor(), carried.initial.tensor());
  const auto is_from_before = [&](const Tensor& tensor) {
    const auto is_it = [&](const Carried* other) {
      return &other->inside.tensor().storage() == &tensor.storage();
    };
    return heap.depth_of(tensor) < residual.depth() || std::ranges::any_of(tensors_, is_it);
  };
  const auto identities = identities_of(carried.next, is_from_before);
  if (!identities || identities->size() > 1 ||
      (!identities->empty() && !identical(identities->front().tensor, carried.inside)))
    return;
  if (identities->empty() && has_a_trip) return heap.stand_ins.set_identities(carried.output.tensor(), {});
  const TypePtr boolean = Type::of(TypeKind::Bool);
  Var* so_far = add_parameter(Builder(node_).constant(true), boolean);
  body_.add_result(identities->empty() ? residual.builder().constant(false)
                                       : residual.apply("rl::both", {so_far, identities->front().when}));
  heap.stand_ins.set_identities(carried.output.tensor(), {{node_.add_output(boolean), carried.initial}});
}

/// Whatever may be a carried tensor may also be what any earlier trip has handed on.
void KeptLoop::relate_stand_ins() {
  StandIns& stand_ins = heap.stand_ins;
  std::vector<const Tensor*> all;
  for (const Carried* carried : tensors_) {
    for (const Value* tensor : {&carried->inside, &carried->output})
      stand_ins.may_share(*all.emplace_back(&tensor->tensor()), carried->next.tensor());
    stand_ins.watch_writes(carried->inside.tensor(), nullptr);
  }
  for (const auto& [number, run] : runs_) {
    if (const Value& items = run->list != nullptr ? run->item : run->rows; items.is_tensor())
      all.push_back(&items.tensor());
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Tensor* tensor : all) {
      for (const Carried* carried : tensors_) {
        if (stand_ins.may_be(*tensor, carried->inside.tensor()))
          has_changed |= stand_ins.may_share(*tensor, carried->inside.tensor());
      }
    }
  }
}

/// A write in one trip must not be meant for a tensor that an earlier trip has copied.
void KeptLoop::check_writes() {
  StandIns& stand_ins = heap.stand_ins;
  std::vector<std::pair<const Tensor*, const Tensor*>> copies;  // The copy, and what a trip puts into it.
  for (const Carried* carried : tensors_)
    copies.emplace_back(&carried->inside.tensor(), &carried->next.tensor());
  for (const auto& [number, run] : runs_) {
    if (const Value& items = run->list != nullptr ? run->item : run->rows; items.is_tensor())
      copies.emplace_back(&items.tensor(), &items.tensor());
  }
  bool is_wrong = false;
  for (const auto& [copy, source] : copies) {
    const bool is_written = copy != source && stand_ins.is_written_since(*copy, start_);
    for (const Tensor* original : stand_ins.originals_of(*source)) {
      const bool is_outside =
          heap.depth_of(*original) < residual.depth() && &original->storage() != &copy->storage();
      is_wrong |= is_outside && (is_written || stand_ins.is_written_since(*original, start_));
    }
    for (const Tensor* original : is_written ? stand_ins.originals_of(*copy) : std::vector<const Tensor*>()) {
      for (const auto& other : copies)
        is_wrong |= other.first != copy && stand_ins.may_be(*other.first, *original);
    }
  }
  if (is_wrong) throw Barrier{"a tensor that it hands on may share memory with one that is written in place"};
}

void KeptLoop::record(std::span<const TensorRef> written, bool may_record) {
  // The tape would count a write that may not happen.
  if (!written.empty() && !runs_at_least_once())
    throw Barrier{"it may write in place while gradients are recorded"};
  std::vector<LoopTape::Carried> carried;
  for (const Carried* one : tensors_) {
    if (one->edge) carried.push_back({one->initial, one->edge, one->next, one->output});
  }
  const auto changes = [&](const LoopTape::Carried& one) {
    return has_history(one.initial) != has_history(one.next);
  };
  if (has_asked_for_history_ && (!known_.rewritten.empty() || std::ranges::any_of(carried, changes)))
    throw Unsettled{site_, "it asks whether a tensor requires a gradient"};
  const bool is_needed = tape_->is_needed(carried, written);
  if (!is_needed && carried.empty()) return;
  if (!runs_at_least_once()) throw Barrier{"gradients flow through it, and it may have no trips"};
  if (!is_needed) return;
  if (may_break_) throw Barrier{"gradients flow through it, and its number of trips depends on data"};
  if (!may_record)
    throw Barrier{
        "gradients flow through it, and the method may differentiate them again or ask for those of its "
        "values"};
  tape_->finish(carried, written, start_);
}

}  // namespace rushlight::core::partial
