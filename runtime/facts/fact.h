#pragma once

#include <optional>
#include <vector>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// What a specialized graph assumes about one value. Whatever is left empty is not assumed.
struct Fact {
  Value::Tag tag = Value::Tag::None;
  /// Of a plain value, a string, or a list of ints.
  std::optional<Value> constant;
  /// Of a tensor. A tensor's fact without one means that it is undefined.
  std::optional<Layout> layout;
  /// Only the layout's dtype is assumed, since rl::BindSizes checks the rest.
  bool has_varying_sizes = false;
  /// Of an object, named tuple or enum member.
  TypePtr type;
  /// The length of a list or tuple, or the keys of a dict.
  std::optional<size_t> length;
  Values keys;
  /// The Freeze identity of an object, or of a tensor's storage along with the tensor's offset in it.
  std::optional<uint64_t> identity;
  int64_t offset = 0;
  /// The number of the epoch in which it is frozen.
  std::optional<uint64_t> epoch;
  /// Expires when nothing can be in that epoch any more.
  std::weak_ptr<const void> epoch_lifetime;

  /// Of the first node that needs it.
  LocationPtr location;

  /// The kind of value, with a tensor's layout and a container's length and keys, but not what they hold.
  static Fact outline_of(const Value& value);
  static Fact equal_to(const Value& value);
  void pin_epoch(const Freeze& freeze);

  bool holds_for(const Value& value) const;
};

std::string to_string(const Fact& fact);

/// Why a specialized graph was left, for the log.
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
  /// The inputs that get written, which must be plain memory that no other input's overlaps.
  std::vector<size_t> written;

  bool hold_for(std::span<const Value* const> values) const { return first_broken(values) == facts.size(); }
  /// The number of an input that is not as assumed, or else the number of inputs.
  size_t first_broken(std::span<const Value* const> values) const;
  GuardFailure explain_failure(const Node& node, std::span<const Value* const> values) const;
  std::string summary() const override;
};

}  // namespace rushlight::core
