#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

constexpr size_t longest_unindexed_dict = 16;

/// 0.0 and -0.0 are one key, though they are not identical.
Value as_key(const Value& key) { return key.is(Value::Tag::Float) ? Value(key.real() + 0.0) : key; }

}  // namespace

size_t Dict::position_of(const Value& key) const {
  const Value wanted = as_key(key);
  if (positions_by_hash_.empty()) {
    size_t position = 0;
    while (position < keys_.size() && !identical(as_key(keys_[position]), wanted)) ++position;
    return position;
  }
  for (auto [entry, end] = positions_by_hash_.equal_range(hash_of(wanted)); entry != end; ++entry) {
    if (identical(as_key(keys_[entry->second]), wanted)) return entry->second;
  }
  return keys_.size();
}

void Dict::index_from(size_t first) {
  if (keys_.size() <= longest_unindexed_dict) return;
  for (; first < keys_.size(); ++first) positions_by_hash_.emplace(hash_of(as_key(keys_[first])), first);
}

const Value* Dict::find(const Value& key) const {
  const size_t position = position_of(key);
  return position < keys_.size() ? &values_[position] : nullptr;
}

void Dict::set(Value key, Value value) {
  freeze.thaw();
  const size_t position = position_of(key);
  if (position < keys_.size()) {
    values_[position] = std::move(value);
    return;
  }
  keys_.push_back(std::move(key));
  values_.push_back(std::move(value));
  index_from(positions_by_hash_.size());
}

bool Dict::erase(const Value& key) {
  const size_t position = position_of(key);
  if (position == keys_.size()) return false;
  freeze.thaw();
  keys_.erase(keys_.nth(position));
  values_.erase(values_.nth(position));
  positions_by_hash_.clear();
  index_from(0);
  return true;
}

void Dict::clear() {
  freeze.thaw();
  keys_.clear();
  values_.clear();
  positions_by_hash_.clear();
}

void Object::expect_assignment(size_t slot) {
  if (!is_frozen(checked(slot))) return;
  freeze.epoch->thaw(freeze.identity, slot);
  uses_[slot] = SlotUse::Expected;
}

void Object::set(size_t slot, Value value) {
  expect_assignment(slot);
  if (freeze) uses_[slot] = SlotUse::Assigned;
  slots_[slot] = std::move(value);
}

Value make_int_list(const Sizes& sizes) { return make_list({sizes.begin(), sizes.end()}); }

Value make_int_list(const Shape& ints) { return make_list(Values(ints.begin(), ints.end())); }

std::span<const Value> children_of(const Value& value) {
  switch (value.tag()) {
    case Value::Tag::Tuple: return span_of(value.tuple().items());
    case Value::Tag::List: return span_of(value.list().items());
    case Value::Tag::Dict: return span_of(value.dict().values());
    case Value::Tag::Object: return span_of(value.object().slots());
    default: return {};
  }
}

}  // namespace rushlight::core
