#include "passes/specialize/partial/container_log.h"

#include <algorithm>

namespace rushlight::core::partial {
namespace {

/// Evaluation replaces an unknown by what it has learned of it, even inside containers.
Value as_learned(const Value& value) {
  if (value.is(Value::Tag::Size)) return value.size().simplified();
  if (!value.is(Value::Tag::Unknown)) return value;
  const auto& unknown = *static_cast<const Unknown*>(value.counted());
  return unknown.is_pinned ? unknown.sample : unknown.size ? Value(unknown.size->simplified()) : value;
}

ContainerLog::Entry entry_for(size_t number, const Value& container) {
  return {number,
          container,
          {keys_of(container).begin(), keys_of(container).end()},
          {children_of(container).begin(), children_of(container).end()}};
}

}  // namespace

bool is_mutable_container(const Value& value) {
  return value.is(Value::Tag::List) || value.is(Value::Tag::Dict) || value.is(Value::Tag::Object);
}

std::span<const Value> keys_of(const Value& container) {
  return container.is(Value::Tag::Dict) ? span_of(container.dict().keys()) : std::span<const Value>();
}

void set_item(const Value& container, size_t position, Value item) {
  if (container.is(Value::Tag::List)) {
    container.list().edit()[position] = std::move(item);
  } else if (container.is(Value::Tag::Dict)) {
    container.dict().set(container.dict().keys()[position], std::move(item));
  } else {
    container.object().set(position, std::move(item));
  }
}

bool are_equivalent(const Value& a, const Value& b) { return identical(as_learned(a), as_learned(b)); }

std::optional<std::vector<size_t>> ContainerLog::Entry::changed_items() const {
  const std::span<const Value> now = children_of(container);
  if (now.size() != items.size() || !std::ranges::equal(keys, keys_of(container), identical))
    return std::nullopt;
  std::vector<size_t> changed;
  for (size_t position = 0; position < now.size(); ++position) {
    if (!are_equivalent(items[position], now[position])) changed.push_back(position);
  }
  return changed;
}

void ContainerLog::add(const Value& value, int depth) {
  check_nesting(depth);
  if (is_mutable_container(value)) {
    if (!positions_.try_emplace(value.counted(), entries.size()).second) return;
    entries.push_back(entry_for(entries.size(), value));
  }
  for (const Value& child : children_of(value)) add(child, depth + 1);
}

void ContainerLog::refresh() {
  for (Entry& entry : entries) entry = entry_for(entry.number, entry.container);
}

ContainerLog::Entry* ContainerLog::find(const Value& container) {
  const auto found = positions_.find(container.counted());
  return found == positions_.end() ? nullptr : &entries[found->second];
}

}  // namespace rushlight::core::partial
