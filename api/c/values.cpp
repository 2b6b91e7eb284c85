#include "api/c/handles.h"
#include "api/library/bridge.h"

using namespace rushlight;
using namespace rushlight::c;

static_assert(RUSHLIGHT_KIND_TENSOR == static_cast<int>(Value::Kind::Tensor) &&
              RUSHLIGHT_KIND_COMPLEX == static_cast<int>(Value::Kind::Complex));

rushlight_status rushlight_value_none(rushlight_value** value) {
  return give_handle(value, [] { return Value(); });
}

rushlight_status rushlight_value_bool(bool flag, rushlight_value** value) {
  return give_handle(value, [&] { return flag; });
}

rushlight_status rushlight_value_int(int64_t number, rushlight_value** value) {
  return give_handle(value, [&] { return number; });
}

rushlight_status rushlight_value_float(double number, rushlight_value** value) {
  return give_handle(value, [&] { return number; });
}

rushlight_status rushlight_value_string(const char* text, size_t size, rushlight_value** value) {
  return give_handle(value, [&] { return std::string_view(need_array(text, size, "text").begin(), size); });
}

rushlight_status rushlight_value_tuple(rushlight_value* const* items, size_t count, rushlight_value** value) {
  return give_handle(value, [&] { return Value::tuple(span_of(values_of(items, count, "items"))); });
}

rushlight_status rushlight_value_list(rushlight_value* const* items, size_t count, rushlight_value** value) {
  return give_handle(value, [&] { return Value::list(span_of(values_of(items, count, "items"))); });
}

rushlight_status rushlight_value_dict(rushlight_value* const* keys, rushlight_value* const* items,
                                      size_t count, rushlight_value** value) {
  return give_handle(value, [&] {
    const core::Pool::Scope scope(thread_pool());
    const Values names = values_of(keys, count, "keys");
    core::SmallVector<std::pair<Value, Value>, 8> pairs;
    for (const Value& item : values_of(items, count, "items")) pairs.emplace_back(names[pairs.size()], item);
    return Value::dict({pairs.data(), pairs.size()});
  });
}

rushlight_status rushlight_value_kind(const rushlight_value* value, rushlight_kind* kind) {
  return guarded([&] { need(kind, "kind") = static_cast<rushlight_kind>(value_of(value).kind()); });
}

rushlight_status rushlight_value_to_bool(const rushlight_value* value, bool* flag) {
  return guarded([&] { need(flag, "flag") = value_of(value).to_bool(); });
}

rushlight_status rushlight_value_to_int(const rushlight_value* value, int64_t* number) {
  return guarded([&] { need(number, "number") = value_of(value).to_int(); });
}

rushlight_status rushlight_value_to_double(const rushlight_value* value, double* number) {
  return guarded([&] { need(number, "number") = value_of(value).to_double(); });
}

rushlight_status rushlight_value_to_string(const rushlight_value* value, const char** text, size_t* size) {
  return guarded([&] {
    const std::string& string = Bridge::inside(value_of(value)).string();
    need(text, "text") = string.c_str();
    give_if_wanted(size, string.size());
  });
}

rushlight_status rushlight_value_size(const rushlight_value* value, size_t* size) {
  return guarded([&] { need(size, "size") = value_of(value).size(); });
}

rushlight_status rushlight_value_item(const rushlight_value* value, size_t index, rushlight_value** item) {
  return give_handle(item, [&] { return value_of(value)[index]; });
}

rushlight_status rushlight_value_key(const rushlight_value* value, size_t index, rushlight_value** key) {
  return give_handle(key, [&] { return value_of(value).key(index); });
}

rushlight_status rushlight_value_at(const rushlight_value* value, const char* key, rushlight_value** item) {
  return give_handle(item, [&] { return value_of(value).at(need_text(key, "key")); });
}

rushlight_status rushlight_value_text(const rushlight_value* value, rushlight_value** text) {
  return give_handle(text, [&] { return value_of(value).text(); });
}
