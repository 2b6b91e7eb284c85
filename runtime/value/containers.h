#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/value/value.h"

namespace rushlight::core {

class Tuple final : public Counted {
 public:
  /// `type` is given for a named tuple or an enum member.
  explicit Tuple(Values items, TypePtr type = nullptr) : items_(std::move(items)), type_(std::move(type)) {}
  const Values& items() const { return items_; }
  const TypePtr& type() const { return type_; }

 private:
  Values items_;
  TypePtr type_;
};

class List final : public Counted {
 public:
  explicit List(Values items = {}) : items_(std::move(items)) {}
  const Values& items() const { return items_; }
  /// The items, for writing. Thaws the list if it is frozen.
  Values& edit() {
    freeze.thaw();
    return items_;
  }

  Freeze freeze;

 private:
  Values items_;
};

/// A dict that keeps the order of insertion. Tensor keys are compared by identity.
class Dict final : public Counted {
 public:
  const Values& keys() const { return keys_; }
  const Values& values() const { return values_; }
  /// Null where the key is missing.
  const Value* find(const Value& key) const;
  void set(Value key, Value value);
  /// Says whether the key was there.
  bool erase(const Value& key);
  void clear();

  Freeze freeze;

 private:
  size_t position_of(const Value& key) const;
  void index_from(size_t first);

  Values keys_;
  Values values_;
  std::unordered_multimap<size_t, size_t> positions_by_hash_;  // Only for dicts too long to search.
};

/// An instance of a module or script class. The attributes of a frozen one thaw one at a time.
class Object final : public Counted {
 public:
  Object(TypePtr type, size_t slot_count) : type_(std::move(type)), slots_(slot_count), uses_(slot_count) {}

  const TypePtr& type() const { return type_; }
  const Values& slots() const { return slots_; }
  const Value& get(size_t slot) const { return slots_[checked(slot)]; }
  void set(size_t slot, Value value);
  /// Sets a slot without thawing it. If the object is frozen, the caller must advance the epoch.
  void initialize(size_t slot, Value value) { slots_[checked(slot)] = std::move(value); }
  bool is_frozen(size_t slot) const { return freeze && uses_[slot] == SlotUse::Constant; }
  bool was_assigned(size_t slot) const { return uses_[slot] == SlotUse::Assigned; }
  /// Thaws a slot ahead of the first assignment to it.
  void expect_assignment(size_t slot);
  void thaw_like(const Object& original) { uses_ = original.uses_; }

  Freeze freeze;

 private:
  enum class SlotUse : uint8_t { Constant, Expected, Assigned };

  size_t checked(size_t slot) const {
    if (slot >= slots_.size()) fail("an object lacks an attribute that its class should have");
    return slot;
  }

  TypePtr type_;
  Values slots_;
  SmallVector<SlotUse, 8> uses_;
};

inline Value make_tuple_value(Values items, TypePtr type = nullptr) {
  return Ref<Tuple>::make(std::move(items), std::move(type));
}
inline Value make_list(Values items = {}) { return Ref<List>::make(std::move(items)); }
Value make_int_list(const Shape& ints);
Value make_int_list(const Sizes& sizes);

/// What a tuple, list, dict or object holds; for a dict, its values. Empty for anything else.
std::span<const Value> children_of(const Value& value);

}  // namespace rushlight::core
