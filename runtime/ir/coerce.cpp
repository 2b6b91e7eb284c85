#include "runtime/ir/coerce.h"

#include <algorithm>
#include <charconv>

#include "runtime/ir/device_types.h"
#include "runtime/ir/value_walk.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;
using Fitted = std::optional<Value>;

Fitted coerce(const Value& value, const TypePtr& type, ValueWalk& walk);

/// Appends the fitted items to `fitted`. The last of `types` serves for all further items.
bool coerce_all(std::span<const Value> items, std::span<const TypePtr> types, Values& fitted,
                ValueWalk& walk) {
  fitted.reserve(items.size());
  for (const Value& item : walk.enter(items)) {
    Fitted next = coerce(item, types[std::min(fitted.size(), types.size() - 1)], walk);
    if (!next) return false;
    fitted.push_back(std::move(*next));
  }
  return true;
}

Fitted coerce_sequence(const Value& value, const TypePtr& type, ValueWalk& walk) {
  if (!value.is(Tag::Tuple) && !value.is(Tag::List)) return {};
  const bool wants_list = type->is(TypeKind::List);
  const std::span<const Value> given = children_of(value);
  Values items;
  if ((!wants_list && given.size() != type->parts.size()) || !coerce_all(given, type->parts, items, walk)) {
    return {};
  }
  const bool unchanged = std::ranges::equal(items, given, identical);
  if (wants_list) return unchanged && value.is(Tag::List) ? value : make_list(std::move(items));
  TypePtr named = type->name.empty() ? nullptr : type;
  if (unchanged && value.is(Tag::Tuple) && (!named || value.tuple().type() == named)) return value;
  return make_tuple_value(std::move(items), std::move(named));
}

Fitted coerce_dict(const Value& value, const Type& type, ValueWalk& walk) {
  if (!value.is(Tag::Dict)) return {};
  const Dict& given = value.dict();
  Values keys;
  Values values;
  if (!coerce_all(span_of(given.keys()), {&type.parts[0], 1}, keys, walk)) return {};
  if (!coerce_all(span_of(given.values()), {&type.parts[1], 1}, values, walk)) return {};
  if (std::ranges::equal(keys, given.keys(), identical) &&
      std::ranges::equal(values, given.values(), identical)) {
    return value;
  }
  auto dict = Ref<Dict>::make();
  for (size_t i = 0; i < keys.size(); ++i) dict->set(keys[i], values[i]);
  return dict;
}

Fitted coerce_union(const Value& value, const Type& type, ValueWalk& walk) {
  for (const TypePtr& member : type.parts) {
    if (conforms(value, *member, walk)) return coerce(value, member, walk);
  }
  for (const TypePtr& member : type.parts) {
    if (Fitted fitted = coerce(value, member, walk)) return fitted;
  }
  return {};
}

Fitted coerce_enum(const Value& value, const TypePtr& type) {
  if (value.is(Tag::Tuple) && value.tuple().type() == type) return value;
  const bool is_pair = value.is(Tag::Tuple) && children_of(value).size() == 2;
  const Value& wanted = is_pair ? children_of(value)[1] : value;
  for (const auto& [name, member] : type->constants) {
    if (identical(member, wanted)) return make_tuple_value({name, member}, type);
  }
  return {};
}

Fitted coerce(const Value& value, const TypePtr& type, ValueWalk& walk) {
  switch (type->kind) {
    case TypeKind::Int: return value.is(Tag::Int) || value.is(Tag::Bool) ? Fitted(value.integer()) : Fitted();
    case TypeKind::Float: return value.is_number() ? Fitted(value.real()) : Fitted();
    case TypeKind::Complex: return value.is_scalar() ? Fitted(value.complex()) : Fitted();
    case TypeKind::List:
    case TypeKind::Tuple: return coerce_sequence(value, type, walk);
    case TypeKind::Dict: return coerce_dict(value, *type, walk);
    case TypeKind::Union: return coerce_union(value, *type, walk);
    case TypeKind::Enum: return coerce_enum(value, type);
    default:
      if (type->is(TypeKind::Device) && value.is(Tag::String)) return parse_device(value.string());
      return conforms(value, *type) ? Fitted(value) : Fitted();
  }
}

}  // namespace

std::optional<Device> parse_device(std::string_view text) {
  const std::string_view kind = text.substr(0, text.find(':'));
  const auto* known = std::ranges::find(device_types, kind);
  if (known == std::end(device_types)) return {};
  Device device{static_cast<Device::Kind>(known - device_types), -1};
  if (kind.size() == text.size()) return device;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + kind.size() + 1, end, device.index);
  return parsed.ptr == end && device.index >= 0 ? std::optional(device) : std::nullopt;
}

std::optional<Value> coerce(const Value& value, const TypePtr& type) {
  ValueWalk walk;
  return coerce(value, type, walk);
}

}  // namespace rushlight::core
