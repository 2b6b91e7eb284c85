#include "runtime/grad/walk.h"

#include <algorithm>

#include "runtime/grad/recompute.h"
#include "runtime/grad/tape.h"

namespace rushlight::core {
namespace {

class Walk {
 public:
  Walk(const BackwardRequest& request, Context& context, Runner& runner)
      : request_(request), context_(context), runner_(runner), steps_(steps_behind(request.outputs)) {}

  Values run() {
    tell_compiler();
    number_slots();
    for (size_t index = 0; index < request_.outputs.size(); ++index) {
      if (slot_of(request_.outputs[index]) == unneeded) continue;
      recipe_.seeds.push_back(slot_of(request_.outputs[index]));
      inputs_.push_back(request_.gradients[index]);
    }
    std::for_each(steps_.rbegin(), steps_.rend(), [this](Step* step) { pass_through(*step); });
    for (const Edge& edge : request_.wanted)
      recipe_.wanted.push_back(slot_of(edge) == unneeded ? recipe_.slot_count++ : slot_of(edge));
    recipe_.is_recorded = request_.is_recorded;
    recipe_.copies_results = request_.copies_results;
    return request_.is_recorded ? run_recorded() : run_unrecorded();
  }

 private:
  static constexpr size_t unneeded = SIZE_MAX;

  /// A step that was made outside the region may lead to any other such.
  void tell_compiler() {
    const auto is_foreign = [](const Step* step) { return step->kind == Step::Kind::Foreign; };
    for (const Edge& edge : request_.wanted) {
      if (edge.step->import == nullptr) continue;
      if (std::ranges::any_of(steps_, is_foreign) || is_foreign(edge.step.get()))
        runner_.need_foreign_history();
      runner_.rely_on_identity(*edge.step->import);
    }
  }

  size_t position_of(const Edge& edge) const {
    const auto found = std::ranges::lower_bound(steps_, edge.step->order, {}, &Step::order);
    return found != steps_.end() && *found == edge.step.get() ? found - steps_.begin() : unneeded;
  }

  size_t slot_of(const Edge& edge) const {
    const size_t position = position_of(edge);
    return position == unneeded || first_slots_[position] == unneeded ? unneeded
                                                                      : first_slots_[position] + edge.output;
  }

  /// Only steps that lead to a wanted edge get any.
  void number_slots() {
    SmallVector<bool, 32> is_wanted(steps_.size());
    for (const Edge& edge : request_.wanted) {
      if (position_of(edge) != unneeded) is_wanted[position_of(edge)] = true;
    }
    const auto is_needed = [this](const Branch& branch) { return slot_of(branch.target) != unneeded; };
    for (const Step* step : steps_) {
      const bool has_slots = is_wanted[first_slots_.size()] || std::ranges::any_of(step->branches, is_needed);
      first_slots_.push_back(has_slots ? recipe_.slot_count : unneeded);
      if (has_slots) recipe_.slot_count += step->outputs.size();
    }
  }

  void pass_through(Step& step) {
    const size_t before = recipe_.transfers.size();
    for (Branch& branch : step.branches) {
      if (slot_of(branch.target) == unneeded) continue;
      if (std::ranges::any_of(branch.saved, &Saved::is_overwritten)) branch.spoil(Branch::Kind::Overwritten);
      const DType dtype = branch.target.step->outputs[branch.target.output].dtype;
      const bool takes_size = branch.size && !branch.is_faulty();
      recipe_.transfers.push_back({slot_of({Ref(&step)}), step.outputs.size(), slot_of(branch.target),
                                   branch.kind, branch.function, takes_size,
                                   dtype == step.outputs[0].dtype ? std::nullopt : std::optional(dtype),
                                   branch.is_faulty() ? step.name : ""});
      if (branch.is_faulty()) continue;
      for (const Saved& saved : branch.saved) inputs_.push_back(unpack(saved, step));
      if (takes_size) inputs_.push_back(*branch.size);
    }
    if (request_.keeps_saved || recipe_.transfers.size() == before) return;
    for (Branch& branch : step.branches) {
      if (branch.saves_tensors()) branch.spoil(Branch::Kind::Freed);
    }
  }

  Value unpack(const Saved& saved, Step& step) const {
    if (!request_.is_recorded || !is_differentiable(saved.value)) return saved.value;
    const TensorRef tensor = alias_of(saved.value.tensor());
    context_.tape->history.set_apart(*tensor, saved.result == Saved::none
                                                  ? saved.edge
                                                  : Edge{Ref(&step), static_cast<size_t>(saved.result)});
    return tensor;
  }

  Values run_recorded() {
    const Setting enabled(context_.tape->is_enabled, true);
    return runner_.run_backward(recipe_, std::move(inputs_));
  }

  Values run_unrecorded() {
    Values results;
    {
      const Setting suspended(context_.tape, nullptr);
      const auto recomputes = [](const Recipe::Transfer& transfer) {
        return transfer.function != nullptr && Recomputed::is_derivative(*transfer.function);
      };
      std::optional<Tape> for_recomputation;
      if (std::ranges::any_of(recipe_.transfers, recomputes))
        for_recomputation.emplace(context_, runner_, true).is_enabled = false;
      results = runner_.run_backward(recipe_, std::move(inputs_));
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
  Steps steps_;
  SmallVector<size_t, 32> first_slots_;
  Recipe recipe_;
  Values inputs_;
};

}  // namespace

Values walk_back(const BackwardRequest& request, Context& context, Runner& runner) {
  return Walk(request, context, runner).run();
}

}  // namespace rushlight::core
