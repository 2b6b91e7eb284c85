#pragma once

#include "runtime/ir/nesting.h"
#include "runtime/value/containers.h"

namespace rushlight::core {

inline bool is_container(const Value& value) {
  return value.is(Value::Tag::Tuple) || value.is(Value::Tag::List) || value.is(Value::Tag::Dict);
}

enum class Rebuild : uint8_t { IfChanged, Always };

/// Replaces the tensors and objects in a value, looking through tuples, lists and dicts.
template <class Replace>
Value map_leaves(const Value& value, Rebuild rebuild, const Replace& replace) {
  if (value.is_tensor() || value.is(Value::Tag::Object)) return replace(value);
  if (!is_container(value)) return value;
  const Nesting nesting;
  bool changed = rebuild == Rebuild::Always;
  const auto map_all = [&](std::span<const Value> items) {
    Values mapped;
    mapped.reserve(items.size());
    for (const Value& item : items) {
      changed |= mapped.emplace_back(map_leaves(item, rebuild, replace)).counted() != item.counted();
    }
    return mapped;
  };
  Values items = map_all(children_of(value));
  const Values keys = value.is(Value::Tag::Dict) ? map_all(span_of(value.dict().keys())) : Values();
  if (!changed) return value;
  if (value.is(Value::Tag::Tuple)) return make_tuple_value(std::move(items), value.tuple().type());
  if (value.is(Value::Tag::List)) return make_list(std::move(items));
  auto dict = Ref<Dict>::make();
  for (size_t i = 0; i < keys.size(); ++i) dict->set(keys[i], items[i]);
  return dict;
}

}  // namespace rushlight::core
