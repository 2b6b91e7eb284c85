#pragma once

#include "passes/specialize/control/evaluation.h"

namespace rushlight::core::partial {

/// Many neighbouring items of a list, as one abstract value. A loop has appended them, or `unbind` has made
/// them.
struct Run {
  Site site;
  /// The items, as the rows of one tensor. For a run in `list`, this is made when it is first needed.
  Value rows{};
  /// Whether the items are views of `rows`, as after `unbind`. Otherwise `rows` has copies of them.
  bool are_views = false;
  /// Where a loop does not append exactly once in each of a known number of trips, a run-time list has the
  /// items.
  Var* list = nullptr;
  Value length{};  ///< Of `list`, once it is complete.
  /// For `list`: a stand-in for all its tensors, with their layout. None if it has none.
  Value item{};
  bool holds_numbers = false;
  /// Whether a row has its item's strides.
  bool keeps_strides = true;
  /// Whether two items may share memory, which their copies do not.
  bool may_repeat = false;
  /// Whether a view has been taken that may escape, and would not be the item of the list.
  bool has_loose_views = false;

  /// While the loop is being evaluated, this takes what is appended.
  std::function<void(const Value&)> append{};
  /// While it is, and there is no `list`, this starts over with one.
  std::function<void()> ask_for_list{};
};

Value make_run(std::shared_ptr<Run> run);
/// The run to which a loop is appending, if the value is a list that has one.
Run* open_run_of(const Value& list);
/// Whether the operator adds to the end of its first argument, a list.
bool appends(const Operator& op);

/// Evaluates the operators on lists that hold a Run.
class LongLists {
 public:
  /// `may_record` says whether one tape entry may stand for many items.
  LongLists(const Evaluation& evaluation, bool may_record);

  /// The operator's result, if it is taken care of here. Otherwise `arguments` are left without runs, unless
  /// the operator merely moves them.
  std::optional<Value> apply(const Node& node, Values& arguments);
  /// The items of a list, with its runs spelled out.
  Values items_of(const Value& list);
  /// Records that `copies`, a stand-in for the run's items, has been given this one.
  void note_item(Run& run, const Tensor& copies, Tensor& item) const;
  /// Appends to a run's run-time list.
  void push(Run& run, const Value& item);

 private:
  std::optional<Value> unbind(const Node& node, const Values& arguments);
  std::optional<Value> apply_to_runs(const Operator& op, Values& arguments);
  Value length_of(Run& run);
  const Value& rows_of(Run& run);
  Value row_of(Run& run, Size position);
  Value item_at(const Value& list, const Value& index);
  Value join(const Value& list, const Value& dim, bool stacks);
  Var* escape(Run& run);

  const Evaluation& evaluation_;
  bool may_record_;
};

}  // namespace rushlight::core::partial
