#pragma once

#include "autograd/tape.h"
#include "passes/specialize/partial/abstract_heap.h"

namespace rushlight::core::partial {

/// A stand-in that may be more tensors than this cannot escape. Each branch could double their number.
inline constexpr size_t most_identities = 4;

/// The parts of one partial evaluation that loops and branches work with.
struct Evaluation {
  Residual& residual;
  AbstractSizes& sizes;
  AbstractHeap& heap;
  ControlNotes& notes;
  Context& context;
  Runner& runner;

  /// A stand-in with this layout, whose elements `var` holds.
  Value add_stand_in(Var* var, Site site) const;
  /// Uninitialized memory for one tensor like `item` in each of `count` rows.
  Value add_rows(Size count, const Tensor& item, Site site) const;
  /// Calls a function of the operator library without recording it on the tape.
  Value call_unrecorded(std::string_view name, const Values& arguments) const;
  /// Switches the tape on, if there is one, for as long as the result lives.
  std::optional<Setting<bool>> recording() const {
    if (context.tape == nullptr) return std::nullopt;
    return std::optional<Setting<bool>>(std::in_place, context.tape->is_enabled, true);
  }
  bool has_history(const Value& value) const;
  /// Refuses any later change to a list or dict, of which `site` has made a copy, or which is that copy.
  void forbid_changes(const Value& container, Site site) const;

  /// The ways in which a block's result can be one of the tensors that `is_outside` picks. Nothing if it may
  /// share memory with them in any other way.
  std::optional<std::vector<StandIns::Identity>> identities_of(
      const Value& tensor, const std::function<bool(const Tensor&)>& is_outside) const;
};

/// An example of the value if it is a bool, an int or a float, known or not. None otherwise.
Value sample_of_number(const Value& value);
bool is_uninitialized(const Value& value);
/// Whether a block can hand on a tensor with this layout in memory of its own.
bool can_stand_in_for(const Tensor& tensor);
bool have_one_layout(const Tensor& a, const Tensor& b);
/// Whether no size or stride of the tensor comes from a block of this depth or deeper.
bool is_known_outside(const SymbolicLayout& layout, int depth);
/// Whether both are tuples, lists or dicts of one kind and length, and with the same keys.
bool have_one_outline(const Value& a, const Value& b);
/// A new tuple, list or dict like this one, with other items.
Value with_items(const Value& container, Values items);

}  // namespace rushlight::core::partial
