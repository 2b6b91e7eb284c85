#include "passes/specialize/control/loop_tape.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core::partial {
namespace {

[[noreturn]] void refuse_gradient(std::string_view why) {
  throw Barrier{fmt::format("gradients flow through it, and {}", why)};
}

bool is_steady(const Value& value, int depth) {
  if (value.is(Value::Tag::Size)) return depth_of(value.size()) < depth;
  if (const Unknown* unknown = as_unknown(value))
    return unknown->var != nullptr && depth_of(*unknown->var) < depth;
  return !value.is_tensor() &&
         std::ranges::all_of(children_of(value), [&](const Value& item) { return is_steady(item, depth); });
}

}  // namespace

LoopTape::LoopTape(const Evaluation& evaluation, Site site, LoopNotes& known, Value counter, Value trips)
    : evaluation_(evaluation),
      tape_(*evaluation.context.tape),
      site_(site),
      known_(known),
      memories_before_(evaluation.heap.memory_count()),
      counter_(std::move(counter)),
      trips_(std::move(trips)),
      depth_(evaluation.residual.depth() + 1),
      first_order_(tape_.history.next_order()),
      keeps_masks_(tape_.redraws_masks, false) {
  for (const size_t number : known.rewritten) {
    if (number < memories_before_) carry_history_in(*evaluation.heap.whole_numbered(number));
  }
}

void LoopTape::carry_history_in(Tensor& whole) {
  History& history = tape_.history;
  const auto [before, found] = std::pair(history.edge_of(whole), history.family_of(whole));
  if (!fills_its_storage(whole) || whole.has_flags() || evaluation_.heap.is_external(TensorRef(&whole)) ||
      (found != nullptr &&
       (found->state.is_of_a_leaf || found->state.is_seen_as_two_dtypes ||
        (found->state.layout && !same(simplified(*found->state.layout), whole.symbolic_layout())))))
    refuse_gradient("it writes to a tensor whose history it cannot follow");
  Family& family = found != nullptr ? *found : history.adopt_base(whole);
  const Edge inside{history.new_entry()};
  inside.entry->outputs.push_back(whole.symbolic_layout());
  family.state.layout = whole.symbolic_layout();
  family.overwrite(inside);
  rewritten_.push_back({Ref(&family), before, inside});
}

void LoopTape::start_over_with_history_of(const Tensor& tensor) {
  const size_t number = evaluation_.heap.number_of(tensor);
  if (number >= memories_before_ || !known_.rewritten.insert(number).second)
    refuse_gradient("it writes to a tensor whose history it cannot follow");
  throw Retry{};
}

Edge LoopTape::carry_in(Tensor& inside) {
  if (!fills_its_storage(inside)) refuse_gradient("it carries a tensor with gaps");
  const Edge edge{tape_.history.new_entry()};
  edge.entry->outputs.push_back(inside.symbolic_layout());
  tape_.history.record_result(inside, edge);
  return edge;
}

void LoopTape::check_write(Tensor& destination) {
  if (evaluation_.heap.depth_of(destination) >= depth_ || !tape_.is_enabled) return;
  const Family* family = tape_.history.family_of(destination);
  if (std::ranges::any_of(rewritten_, [&](const Rewritten& one) { return one.family.get() == family; }))
    return;
  std::vector<Patch>& patches = writes_[&destination.storage()];
  if (patches.empty() && tape_.history.edge_of(destination)) start_over_with_history_of(destination);
  patches.push_back(Patch::of(destination));
}

bool LoopTape::is_needed(const std::vector<Carried>& carried, std::span<const TensorRef> written) const {
  const auto is_filled = [&](const TensorRef& whole) {
    return writes_.contains(&whole->storage()) && tape_.history.edge_of(*whole);
  };
  return !rewritten_.empty() || std::ranges::any_of(written, is_filled) ||
         std::ranges::any_of(carried, [&](const Carried& one) { return evaluation_.has_history(one.next); });
}

Linear LoopTape::steps_of(Size size) const {
  if (depth_of(size) < depth_) return {size, 0};
  const std::optional<Linear> steps = in_steps_of(size, evaluation_.sizes.with_sizes(counter_).size());
  if (!steps) refuse_gradient("a position does not move in equal steps");
  return *steps;
}

/// Each trip must write a part of its own, and none may read the tensor. Its gradient is then the same in all
/// trips.
std::vector<Family*> LoopTape::find_filled(std::span<const TensorRef> written, uint64_t start) {
  std::vector<Family*> families;
  for (const TensorRef& whole : written) {
    const auto patches = writes_.find(&whole->storage());
    if (patches == writes_.end() || !tape_.history.edge_of(*whole)) continue;
    SymbolicLayout all = patches->second[0].layout;
    if (patches->second.size() > 1 || !is_known_outside(all, depth_) ||
        evaluation_.heap.stand_ins.is_read_since(*whole, start))
      start_over_with_history_of(*whole);
    all.sizes.push_back(evaluation_.sizes.with_sizes(trips_).size());
    const std::optional<Linear> steps =
        in_steps_of(patches->second[0].offset, evaluation_.sizes.with_sizes(counter_).size());
    all.strides.push_back(steps ? steps->factor : 0);
    if (all.strides.back().is(0) || all.may_overlap_itself()) start_over_with_history_of(*whole);
    families.push_back(tape_.history.family_of(*whole));
  }
  return families;
}

/// A result must require a gradient after any number of trips, or after none. One whose history comes only
/// from what is carried may not, as when it takes two trips to arrive.
void LoopTape::check_histories(std::span<const LoopBackward::Carried> carried, std::span<const Edge> initial,
                               std::span<const Edge> filled) const {
  std::unordered_set<const TapeEntry*> sure;  // What has a history at the start of every trip.
  for (size_t index = 0; index < carried.size(); ++index) {
    if (initial[index]) sure.insert(carried[index].inside.entry.get());
  }
  const auto is_sure = [&](const Edge& edge) {
    return std::ranges::any_of(entries_behind({&edge, 1}), [&](const TapeEntry* entry) {
      return entry->order < first_order_ || entry->kind != TapeEntry::Kind::Operation || sure.contains(entry);
    });
  };
  bool is_settled = std::ranges::all_of(filled, is_sure);
  for (size_t before = 0; std::exchange(before, sure.size()) != sure.size();) {
    for (const auto& [inside, next] : carried) {
      if (!is_sure(next)) sure.erase(inside.entry.get());
    }
  }
  for (const auto& [inside, next] : carried) is_settled &= !next || is_sure(next);
  if (!is_settled)
    throw Unsettled{site_, "which of its tensors require gradients depends on the number of trips"};
}

void LoopTape::check_entries(const LoopBackward& backward) const {
  for (const TapeEntry* entry : backward.entries()) {
    if (std::ranges::any_of(entry->branches, &Branch::is_faulty))
      refuse_gradient("an operator in it has no derivative");
  }
  for (const Edge& edge : backward.captured()) {
    const TapeEntry& entry = *edge.entry;
    if (entry.order >= first_order_ && entry.import == nullptr &&
        (entry.leaf == nullptr || evaluation_.heap.depth_of_view(*entry.leaf) >= depth_))
      refuse_gradient("each trip makes a leaf");
  }
}

Value LoopTape::rows_for(const Tensor& tensor, uint64_t start) {
  const auto& [residual, sizes, heap, notes, context, runner] = evaluation_;
  SymbolicLayout layout = tensor.symbolic_layout();
  if (tensor.has_flags() || is_complex(tensor.dtype()) || !is_known_outside(layout, depth_))
    refuse_gradient("what it saves is not alike in all trips");
  const Size trips = sizes.with_sizes(trips_).size();
  if (heap.depth_of(tensor) < depth_) {
    if (heap.stand_ins.is_written_since(tensor, start)) refuse_gradient("it overwrites what it saves");
    const Size step = steps_of(tensor.symbolic_offset()).factor;
    if (step.is(0)) return {};
    layout.sizes.insert(layout.sizes.begin(), trips);
    layout.strides.insert(layout.strides.begin(), step);
    return tensor.view(layout.sizes, layout.strides, -step * sizes.with_sizes(counter_).size());
  }
  for (const auto& [earlier, rows] : rows_) {
    if (&earlier->storage() == &tensor.storage() && Patch::of(*earlier) == Patch::of(tensor)) return rows;
  }
  const Value rows = [&] {
    const Residual::Scope before_the_loop(evaluation_.residual, depth_ - 1);
    return evaluation_.add_rows(trips, tensor, site_);
  }();
  evaluation_.call_unrecorded("rl::store_row", {rows, counter_, alias_of(tensor)});
  heap.stand_ins.hide(rows.tensor());
  heap.stand_ins.may_share(rows.tensor(), tensor);
  return rows_.emplace_back(alias_of(tensor), rows).second;
}

LoopBackward::Source LoopTape::keep(const Saved& saved, uint64_t start, SmallVector<Saved, 2>& kept) {
  using enum LoopBackward::Source;
  const Value& value = saved.value;
  if (value.is_tensor()) {
    if (saved.is_overwritten()) refuse_gradient("it overwrites what it saves");
    const Value rows = rows_for(value.tensor(), start);
    const Tensor& tensor = (rows.is_none() ? value : rows).tensor();
    kept.push_back({alias_of(tensor), tensor.storage().version()});
    return rows.is_none() ? Same : Row;
  }
  if (is_steady(value, depth_)) {
    kept.push_back({value});
    return Same;
  }
  if (!sample_of_number(value).is(Value::Tag::Int))
    refuse_gradient("it saves a number that changes from trip to trip");
  const auto [first, step] = steps_of(evaluation_.sizes.with_sizes(value).size());
  kept.push_back({first});
  kept.push_back({step});
  return Stepped;
}

void LoopTape::finish(const std::vector<Carried>& carried, std::span<const TensorRef> written,
                      uint64_t start) {
  History& history = tape_.history;
  const std::vector<Family*> filled = find_filled(written, start);
  std::vector<LoopBackward::Carried> edges;
  for (const Carried& one : carried) edges.push_back({one.inside, history.edge_of(one.next.tensor())});
  for (const Rewritten& one : rewritten_) edges.push_back({one.inside, one.family->state.edge});
  std::vector<Edge> wholes;
  Branch joint{.target = {}, .kind = Branch::Kind::Joint, .saved = {{evaluation_.sizes.with_sizes(trips_)}}};
  for (const Family* family : filled) {
    wholes.push_back(family->state.edge);
    joint.saved.push_back({make_int_list(family->state.layout->strides)});
  }
  std::vector<Edge> targets;
  for (const Carried& one : carried) targets.push_back(history.edge_of(one.initial.tensor()));
  for (const Rewritten& one : rewritten_) targets.push_back(one.before);
  check_histories(edges, targets, wholes);
  const LoopBackward backward(edges, wholes, first_order_);
  check_entries(backward);
  std::vector<LoopBackward::Source> sources;
  for (const Saved& saved : backward.saved()) sources.push_back(keep(saved, start, joint.saved));
  joint.joint = backward.make_function(sources);
  joint.function = joint.joint.get();
  // What the trip's entries have saved does not exist outside the block.
  for (TapeEntry* entry : backward.entries()) {
    for (Branch& branch : entry->branches) {
      if (branch.saves_tensors()) branch.spoil(Branch::Kind::Freed);
    }
  }

  targets.insert(targets.end(), backward.captured().begin(), backward.captured().end());
  const Ref<TapeEntry> entry = history.new_entry();
  // It hides how its results depend on each other, so none of them has its whole gradient.
  evaluation_.heap.stand_ins.lose_identity(*entry, site_);
  for (size_t result = 0; result < targets.size(); ++result) {
    if (!targets[result]) continue;
    Branch& branch = entry->branches.emplace_back(joint);
    branch.target = targets[result];
    branch.result = result;
  }
  for (size_t index = 0; index < carried.size(); ++index) {
    entry->outputs.push_back(carried[index].output.tensor().symbolic_layout());
    if (edges[index].next) history.record_result(carried[index].output.tensor(), {entry, index});
  }
  const auto add_output = [&](Family& family) {
    family.overwrite({entry, entry->outputs.size()});
    entry->outputs.push_back(*family.state.layout);
  };
  for (const Rewritten& one : rewritten_) add_output(*one.family);
  for (Family* family : filled) add_output(*family);
}

}  // namespace rushlight::core::partial
