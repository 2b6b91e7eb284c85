// Eager mode's access to lists, dicts and the values that the plain interface cannot make.

#include "api/include/rushlight/eager.hpp"
#include "api/library/bridge.h"
#include "runtime/ir/coerce.h"
#include "runtime/value/containers.h"

namespace rushlight::eager {

Value device_value(std::string_view name) {
  return in_public([&] {
    const std::optional<core::Device> device = core::parse_device(name);
    if (!device) core::fail("'{}' does not name a device", name);
    return Bridge::wrap(core::Value(*device));
  });
}

Value complex_value(std::complex<double> number) {
  return in_thread_pool([&] {
    return Bridge::wrap(core::Value(core::ComplexNumber{number.real(), number.imag()}));
  });
}

std::complex<double> to_complex(const Value& number) {
  const auto [real, imag] = in_public([&] { return Bridge::inside(number).complex(); });
  return {real, imag};
}

uint16_t float_to_bits(float number, DType dtype) noexcept {
  return dtype == DType::Float16 ? core::float_to_f16(number) : core::float_to_bf16(number);
}

float bits_to_float(uint16_t bits, DType dtype) noexcept {
  return dtype == DType::Float16 ? core::f16_to_float(bits) : core::bf16_to_float(bits);
}

const std::string& string_of(const Value& text) {
  return in_public([&]() -> const std::string& { return Bridge::inside(text).string(); });
}

Span<Value> items_of(const Value& container) {
  container.size();  // Which fails for anything else.
  return Bridge::outside(children_of(Bridge::inside(container)));
}

Span<Value> keys_of(const Value& dict) {
  return in_public([&] { return Bridge::outside(core::span_of(Bridge::inside(dict).dict().keys())); });
}

void splice(const Value& list, size_t first, size_t count, Span<Value> items) {
  in_thread_pool([&] {
    core::List& inner = Bridge::inside(list).list();
    const size_t size = inner.items().size();
    if (first > size || count > size - first)
      core::fail("index {} is out of range for {} items", first, size);
    const std::span<const core::Value> given = Bridge::inside(items);
    const core::Values added(given.begin(), given.end());  // They may lie in the list.
    core::Values& own = inner.edit();
    own.insert(own.erase(own.begin() + first, own.begin() + first + count), added.begin(), added.end());
  });
}

size_t find(const Value& dict, const Value& key) {
  return in_public([&]() -> size_t {
    const core::Dict& inner = Bridge::inside(dict).dict();
    const core::Value* found = inner.find(Bridge::inside(key));
    return found != nullptr ? found - inner.values().data() : inner.values().size();
  });
}

void insert_or_assign(const Value& dict, const Value& key, const Value& value) {
  in_thread_pool([&] { Bridge::inside(dict).dict().set(Bridge::inside(key), Bridge::inside(value)); });
}

bool erase(const Value& dict, const Value& key) {
  return in_thread_pool([&] { return Bridge::inside(dict).dict().erase(Bridge::inside(key)); });
}

}  // namespace rushlight::eager
