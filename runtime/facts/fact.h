#pragma once

// What guards check at run time. Profiles (record.h) say what was seen; facts say what compiled code relies
// on.

#include <optional>
#include <vector>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// What a specialized graph assumes about one value. Whatever is left empty is not assumed.
struct Fact {
  Value::Tag tag = Value::Tag::None;
  /// The exact value, for a plain value, a string or a list of ints.
  std::optional<Value> constant;
  /// A tensor's dtype, sizes and strides. If `tag` is Tensor and this is empty, the tensor is undefined.
  std::optional<Layout> layout;
  ViewFlags flags = ViewFlags::None;
  /// If set, only the layout's dtype is assumed, since rl::BindSizes checks the rest.
  /// This is then the number of the tensor among the sources of its first stage.
  std::optional<size_t> size_source;
  /// The type of an object, named tuple or enum member.
  TypePtr type;
  /// The length of a list or tuple, or the keys of a dict.
  std::optional<size_t> length;
  Values keys;
  /// The Freeze identity of an object, or of a tensor's storage along with the tensor's offset in it.
  std::optional<uint64_t> identity;
  int64_t offset = 0;
  /// The epoch in which the value must be frozen; see runtime/value/epoch.h.
  std::optional<uint64_t> epoch;
  /// Expires when no instance is in that epoch any more. The guard can then never pass again.
  std::weak_ptr<const void> epoch_lifetime;

  /// The source location of the first node that relies on this fact.
  LocationPtr location;

  /// A shallow fact: the kind of value, a tensor's layout, and a container's length and keys. It assumes
  /// nothing about elements or items.
  static Fact outline_of(const Value& value);
  static Fact equal_to(const Value& value);
  void pin_epoch(const Freeze& freeze);

  bool holds_for(const Value& value) const;
};

std::string to_string(const Fact& fact);

/// Describes a failed guard, for the event log.
struct GuardFailure {
  std::string value;  ///< Its name in the script, if it has one.
  std::string expected;
  std::string seen;
  LocationPtr location;
};

/// The payload of prim::TypeCheck and prim::Guard.
struct Guards final : Payload {
  /// One for each input.
  std::vector<Fact> facts;
  /// The indices of the inputs that the graph writes. Each must be plainly writable and overlap no other
  /// input, because the passes assume that a write changes only the tensor that it names.
  std::vector<size_t> written;

  bool hold_for(std::span<const Value* const> values) const { return first_broken(values) == facts.size(); }
  /// The index of the first input that fails its check, or the number of inputs if all pass.
  size_t first_broken(std::span<const Value* const> values) const;
  GuardFailure explain_failure(const Node& node, std::span<const Value* const> values) const;
  std::string summary() const override;
};

}  // namespace rushlight::core
