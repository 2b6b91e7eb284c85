#include "api/library/bridge.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/support/float_environment.h"
#include "runtime/value/containers.h"

namespace rushlight {
namespace {

using Tag = core::Value::Tag;

constexpr bool agree(Value::Kind kind, Tag tag) { return static_cast<int>(kind) == static_cast<int>(tag); }
static_assert(agree(Value::Kind::Tensor, Tag::Tensor) && agree(Value::Kind::Object, Tag::Object));

core::Values inside_all(Span<Value> items) {
  core::Values values;
  values.reserve(items.size());
  for (const Value& item : items) values.push_back(Bridge::inside(item));
  return values;
}

std::span<const core::Value> items_of(const core::Value& value) {
  if (!value.is(Tag::Tuple) && !value.is(Tag::List) && !value.is(Tag::Dict)) {
    core::fail("expected a tuple, list or dict but got {}", describe(value));
  }
  return children_of(value);
}

Value item_at(std::span<const core::Value> items, size_t index) {
  if (index >= items.size()) core::fail("index {} is out of range for {} items", index, items.size());
  return Bridge::wrap(items[index]);
}

}  // namespace

Value::Value() noexcept { new (impl_.data()) core::Value(); }
Value::Value(Tensor tensor) noexcept { new (impl_.data()) core::Value(Bridge::release(tensor)); }
Value::Value(std::string_view text) {
  new (impl_.data()) core::Value(in_thread_pool([&] { return core::Value(std::string(text)); }));
}
Value::Value(const Value& other) noexcept { new (impl_.data()) core::Value(Bridge::inside(other)); }
Value::Value(Value&& other) noexcept { new (impl_.data()) core::Value(std::move(Bridge::inside(other))); }
Value::~Value() { std::destroy_at(&Bridge::inside(*this)); }

Value& Value::operator=(Value other) noexcept {
  Bridge::inside(*this) = std::move(Bridge::inside(other));
  return *this;
}

void Value::set(bool flag) noexcept { Bridge::inside(*this) = flag; }
void Value::set(int64_t integer) noexcept { Bridge::inside(*this) = integer; }
void Value::set(double real) noexcept { Bridge::inside(*this) = real; }

Value Value::tuple(Span<Value> items) {
  return in_thread_pool([&] { return Bridge::wrap(core::make_tuple_value(inside_all(items))); });
}

Value Value::list(Span<Value> items) {
  return in_thread_pool([&] { return Bridge::wrap(core::make_list(inside_all(items))); });
}

Value Value::dict(Span<std::pair<Value, Value>> items) {
  return in_thread_pool([&] {
    auto dict = core::Ref<core::Dict>::make();
    for (const auto& [key, value] : items) dict->set(Bridge::inside(key), Bridge::inside(value));
    return Bridge::wrap(std::move(dict));
  });
}

Value::Kind Value::kind() const noexcept { return static_cast<Kind>(Bridge::inside(*this).tag()); }

bool Value::to_bool() const {
  return in_public([&] { return Bridge::inside(*this).boolean(); });
}

int64_t Value::to_int() const {
  return in_public([&] { return Bridge::inside(*this).integer(); });
}

double Value::to_double() const {
  return in_public([&] { return Bridge::inside(*this).real(); });
}

Tensor Value::to_tensor() const {
  const core::Value& inner = Bridge::inside(*this);
  if (inner.is(Tag::Tensor) && !inner.is_tensor()) return {};
  return in_public([&] { return Bridge::wrap(core::TensorRef(&inner.tensor())); });
}

std::string_view Value::to_string() const {
  return in_public([&] { return std::string_view(Bridge::inside(*this).string()); });
}

size_t Value::size() const {
  return in_public([&] { return items_of(Bridge::inside(*this)).size(); });
}

Value Value::operator[](size_t index) const {
  return in_public([&] { return item_at(items_of(Bridge::inside(*this)), index); });
}

Value Value::key(size_t index) const {
  return in_public([&] { return item_at(core::span_of(Bridge::inside(*this).dict().keys()), index); });
}

Value Value::at(const Value& key) const {
  return in_public([&] {
    const core::Value* found = Bridge::inside(*this).dict().find(Bridge::inside(key));
    if (found == nullptr) core::fail("the dict has no key {}", describe(Bridge::inside(key)));
    return Bridge::wrap(*found);
  });
}

std::string Value::text() const {
  const core::LibraryFloatScope float_scope;
  return in_public([&] { return to_text(Bridge::inside(*this)); });
}

}  // namespace rushlight
