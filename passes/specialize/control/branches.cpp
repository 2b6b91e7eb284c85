#include "passes/specialize/control/branches.h"

#include <algorithm>

#include "runtime/ir/typing.h"

namespace rushlight::core::partial {
namespace {

using Pair = std::array<Value, 2>;

[[noreturn]] void refuse_merging(std::string_view why) {
  throw Barrier{fmt::format("the branch goes both ways, and {}", why)};
}

class KeptBranch : Evaluation {
 public:
  KeptBranch(const Evaluation& evaluation, Site site, Var* condition)
      : Evaluation(evaluation), site_(site), node_(residual.builder().add(NodeKind::If, {condition})) {
    node_.add_block();
    node_.add_block();
  }

  Values evaluate(const Values& reachable, const std::function<Values(size_t)>& evaluate_side) {
    for (const Value& value : reachable) log_.add(value);
    Values results[2];
    for (size_t side = 0; side < 2; ++side) {
      const AbstractHeap::OpenBlock open(heap, node_.block(side), log_);
      const bool was_enabled = context.tape != nullptr && context.tape->is_enabled;
      results[side] = evaluate_side(side);
      // The tape would count a write that may not happen.
      if (context.tape != nullptr && (!open.written.empty() || context.tape->is_enabled != was_enabled))
        refuse_merging("a side writes in place while gradients are recorded");
      take_back_changes(side);
    }
    Values merged;
    for (size_t index = 0; index < results[0].size(); ++index)
      merged.push_back(merge({results[0][index], results[1][index]}, 0));
    for (const auto& [cell, values] : assigned_)
      set_item(log_.entries[cell.first].container, cell.second, merge(values, 0));
    return merged;
  }

 private:
  /// Notes what a side has assigned, and restores the containers for the other side.
  void take_back_changes(size_t side) {
    for (size_t number = 0; number < log_.entries.size(); ++number) {
      const ContainerLog::Entry& entry = log_.entries[number];
      const std::optional<std::vector<size_t>> changed = entry.changed_items();
      if (!changed) refuse_merging("a side changes the length of a list or dict");
      for (const size_t position : *changed) {
        const Value& old = entry.items[position];
        assigned_.try_emplace({number, position}, Pair{old, old}).first->second[side] =
            children_of(entry.container)[position];
        set_item(entry.container, position, old);
      }
    }
  }

  Value merge(const Pair& sides, int depth) {
    check_nesting(depth);
    if (are_equivalent(sides[0], sides[1])) return sides[0];
    const Value& like = sides[is_uninitialized(sides[0]) ? 1 : 0];
    const Value& other = sides[is_uninitialized(sides[1]) ? 0 : 1];
    if (like.is_tensor() && other.is_tensor()) return merge_tensors(sides, like.tensor(), other.tensor());
    const Value number = sample_of_number(like);
    if (!number.is_none() && number.tag() == sample_of_number(other).tag())
      return make_unknown(add_output(sides, type_of(number), number), number, false, false);
    if (have_one_outline(like, other)) return merge_items(sides, like, depth);
    if (identical(like, other) && (!like.is(Value::Tag::Object) || log_.find(like) != nullptr) &&
        as_unknown(like) == nullptr)
      return like;
    if (is_uninitialized(like)) return like;
    refuse_merging("its sides give different kinds of value");
  }

  Value merge_items(const Pair& sides, const Value& like, int depth) {
    Values items;
    for (size_t index = 0; index < children_of(like).size(); ++index) {
      const auto item_of = [&](const Value& side) {
        return is_uninitialized(side) ? side : children_of(side)[index];
      };
      items.push_back(merge({item_of(sides[0]), item_of(sides[1])}, depth + 1));
    }
    Value merged = with_items(like, std::move(items));
    for (const Value& container : {sides[0], sides[1], merged}) forbid_changes(container, site_);
    return merged;
  }

  Value merge_tensors(const Pair& sides, const Tensor& like, const Tensor& other) {
    if (!is_known_outside(like.symbolic_layout(), residual.depth() + 1) || !have_one_layout(like, other) ||
        !can_stand_in_for(like))
      refuse_merging("its sides give tensors of different layouts");
    if (has_history(sides[0]) || has_history(sides[1])) refuse_merging("gradients flow through it");
    Value merged = add_stand_in(add_output(sides, Type::tensor(like.symbolic_layout()), {}), site_);
    std::optional<std::vector<StandIns::Identity>> all = std::vector<StandIns::Identity>();
    for (size_t side = 0; side < 2; ++side) {
      if (is_uninitialized(sides[side])) continue;
      heap.stand_ins.lose_identity(sides[side].tensor(), site_);
      heap.stand_ins.may_share(merged.tensor(), sides[side].tensor());
      const Residual::Scope inside(residual, node_.block(side));
      const auto own = identities_of(
          sides[side], [&](const Tensor& tensor) { return heap.depth_of(tensor) < residual.depth(); });
      if (!own) all.reset();
      for (size_t index = 0; all && index < own->size(); ++index)
        all->push_back({add_flag(side, (*own)[index].when), (*own)[index].tensor});
    }
    if (all && all->size() <= most_identities)
      heap.stand_ins.set_identities(merged.tensor(), std::move(*all));
    return merged;
  }

  /// `filler` goes where a side gives no number.
  Var* add_output(const Pair& sides, const TypePtr& type, const Value& filler) {
    for (size_t side = 0; side < 2; ++side) {
      const Residual::Scope inside(residual, node_.block(side));
      Builder& builder = residual.builder();
      node_.block(side).add_result(!is_uninitialized(sides[side]) ? heap.operand(sides[side])
                                   : filler.is_none()             ? builder.make(NodeKind::Allocate, {}, type)
                                                                  : builder.constant(filler));
    }
    return node_.add_output(type);
  }

  /// An output that is `when` on one side, and false on the other.
  Var* add_flag(size_t side, Var* when) {
    node_.block(side).add_result(when);
    node_.block(1 - side).add_result(Builder(node_.block(1 - side)).constant(false));
    return node_.add_output(Type::of(TypeKind::Bool));
  }

  Site site_;
  Node& node_;
  ContainerLog log_;
  std::map<LoopNotes::Cell, Pair> assigned_;
};

}  // namespace

Values keep_branch(const Evaluation& evaluation, Site site, Var* condition, const Values& reachable,
                   const std::function<Values(size_t side)>& evaluate_side) {
  return KeptBranch(evaluation, site, condition).evaluate(reachable, evaluate_side);
}

}  // namespace rushlight::core::partial
