#include "autograd/walk.h"

#include <algorithm>

#include "autograd/tape.h"
#include "frontend/script/recompute.h"

namespace rushlight::core {
namespace {

class Walk {
 public:
  Walk(const BackwardRequest& request, Context& context, Runner& runner)
      : request_(request), context_(context), runner_(runner), entries_(entries_behind(request.outputs)) {}

  Values run() {
    tell_compiler();
    number_slots();
    for (size_t index = 0; index < request_.outputs.size(); ++index) {
      if (slot_of(request_.outputs[index]) == unneeded) continue;
      backward_plan_.seeds.push_back(slot_of(request_.outputs[index]));
      inputs_.push_back(request_.gradients[index]);
    }
    std::for_each(entries_.rbegin(), entries_.rend(), [this](TapeEntry* entry) { pass_through(*entry); });
    for (const Edge& edge : request_.wanted)
      backward_plan_.wanted.push_back(slot_of(edge) == unneeded ? backward_plan_.slot_count++
                                                                : slot_of(edge));
    backward_plan_.is_recorded = request_.is_recorded;
    backward_plan_.copies_results = request_.copies_results;
    return request_.is_recorded ? run_recorded() : run_unrecorded();
  }

 private:
  static constexpr size_t unneeded = SIZE_MAX;

  /// Reports to the partial evaluator what this walk depends on. An entry from outside the region may lead to
  /// any other entry from outside it.
  void tell_compiler() {
    const auto is_foreign = [](const TapeEntry* entry) { return entry->kind == TapeEntry::Kind::Foreign; };
    for (const Edge& edge : request_.wanted) {
      runner_.note_wanted(*edge.entry);
      if (edge.entry->import == nullptr) continue;
      if (std::ranges::any_of(entries_, is_foreign) || is_foreign(edge.entry.get()))
        runner_.need_foreign_history();
      runner_.rely_on_identity(*edge.entry->import);
    }
  }

  size_t position_of(const Edge& edge) const {
    const auto found = std::ranges::lower_bound(entries_, edge.entry->order, {}, &TapeEntry::order);
    return found != entries_.end() && *found == edge.entry.get() ? found - entries_.begin() : unneeded;
  }

  size_t slot_of(const Edge& edge) const {
    const size_t position = position_of(edge);
    return position == unneeded || first_slots_[position] == unneeded ? unneeded
                                                                      : first_slots_[position] + edge.output;
  }

  /// Whether the entry is of a tensor from an earlier call, whose history may have led to a wanted edge.
  bool may_hide_wanted_edge(const TapeEntry& entry) const {
    if (entry.branches.empty() || entry.branches[0].kind != Branch::Kind::Expired) return false;
    return std::ranges::any_of(request_.wanted, [&](const Edge& edge) {
      const Tensor* leaf = edge.entry->leaf;
      return edge.entry.get() != &entry &&
             (edge.entry->is_behind_expired_history || (leaf != nullptr && leaf->is_behind_expired_history));
    });
  }

  /// Assigns gradient slots, but only to the entries that lead to a wanted edge.
  void number_slots() {
    SmallVector<bool, 32> is_wanted(entries_.size());
    for (const Edge& edge : request_.wanted) {
      if (position_of(edge) != unneeded) is_wanted[position_of(edge)] = true;
    }
    for (const TapeEntry* entry : entries_) {
      if (may_hide_wanted_edge(*entry)) is_wanted[position_of(entry->branches[0].target)] = true;
    }
    const auto is_needed = [this](const Branch& branch) { return slot_of(branch.target) != unneeded; };
    for (const TapeEntry* entry : entries_) {
      const bool has_slots =
          is_wanted[first_slots_.size()] || std::ranges::any_of(entry->branches, is_needed);
      first_slots_.push_back(has_slots ? backward_plan_.slot_count : unneeded);
      if (has_slots) backward_plan_.slot_count += entry->outputs.size();
    }
  }

  void pass_through(TapeEntry& entry) {
    const size_t before = backward_plan_.transfers.size();
    for (Branch& branch : entry.branches) {
      if (slot_of(branch.target) == unneeded) continue;
      if (std::ranges::any_of(branch.saved, &Saved::is_overwritten)) branch.spoil(Branch::Kind::Overwritten);
      if (branch.kind == Branch::Kind::Joint && request_.is_recorded)
        refuse(
            "create_graph is not supported through a loop that an earlier call has compiled; ask for it from "
            "the first call on");
      backward_plan_.transfers.push_back(
          transfer_of(entry, branch, slot_of({Ref(&entry)}), slot_of(branch.target)));
      if (!takes_saved(backward_plan_.transfers)) continue;
      for (const Saved& saved : branch.saved) inputs_.push_back(unpack(saved, entry));
      if (branch.size) inputs_.push_back(*branch.size);
    }
    if (request_.keeps_saved || backward_plan_.transfers.size() == before) return;
    for (Branch& branch : entry.branches) {
      if (branch.saves_tensors()) branch.spoil(Branch::Kind::Freed);
    }
  }

  Value unpack(const Saved& saved, TapeEntry& entry) const {
    if (!request_.is_recorded || !is_differentiable(saved.value)) return saved.value;
    const TensorRef tensor = alias_of(saved.value.tensor());
    context_.tape->history.set_apart(*tensor, saved.result == Saved::none
                                                  ? saved.edge
                                                  : Edge{Ref(&entry), static_cast<size_t>(saved.result)});
    return tensor;
  }

  Values run_recorded() {
    const Setting enabled(context_.tape->is_enabled, true);
    return runner_.run_backward(backward_plan_, std::move(inputs_));
  }

  Values run_unrecorded() {
    Values results;
    {
      const Setting suspended(context_.tape, nullptr);
      const auto recomputes = [](const BackwardPlan::Transfer& transfer) {
        return transfer.function != nullptr && Recomputed::is_derivative(*transfer.function);
      };
      std::optional<Tape> for_recomputation;
      if (std::ranges::any_of(backward_plan_.transfers, recomputes))
        for_recomputation.emplace(context_, runner_, true).is_enabled = false;
      results = runner_.run_backward(backward_plan_, std::move(inputs_));
    }
    // A result may be a gradient that was passed in, with that one's history.
    for (Value& result : results) {
      if (context_.tape == nullptr || !result.is_tensor()) continue;
      result = alias_of(result.tensor());
      context_.tape->history.set_apart(result.tensor());
    }
    return results;
  }

  const BackwardRequest& request_;
  Context& context_;
  Runner& runner_;
  TapeEntries entries_;
  SmallVector<size_t, 32> first_slots_;
  BackwardPlan backward_plan_;
  Values inputs_;
};

}  // namespace

Values walk_back(const BackwardRequest& request, Context& context, Runner& runner) {
  return Walk(request, context, runner).run();
}

}  // namespace rushlight::core
