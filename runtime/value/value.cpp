#include "runtime/value/value.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

struct String final : Counted {
  explicit String(std::string given) : text(std::move(given)) {}
  std::string text;
  Pool::Charge charge{text.size()};
};

struct BoxedComplex final : Counted {
  explicit BoxedComplex(ComplexNumber given) : number(given) {}
  ComplexNumber number;
};

struct BoxedSize final : Counted {
  explicit BoxedSize(Size given) : size(given) {}
  Size size;
};

template <class T>
T load(const std::byte* address) {
  T element;
  std::memcpy(&element, address, sizeof element);
  return element;
}

}  // namespace

Value::Value(ComplexNumber number) : Value(Tag::Complex, Ref<BoxedComplex>::make(number).leak()) {}
Value::Value(Size size) {
  size = size.simplified();
  *this = size.is_constant() ? Value(size.exact()) : Value(Tag::Size, Ref<BoxedSize>::make(size).leak());
}
Value::Value(std::string text) : Value(Tag::String, Ref<String>::make(std::move(text)).leak()) {}
Value::Value(Ref<Tuple> tuple) : Value(Tag::Tuple, tuple.leak()) {}
Value::Value(Ref<List> list) : Value(Tag::List, list.leak()) {}
Value::Value(Ref<Dict> dict) : Value(Tag::Dict, dict.leak()) {}
Value::Value(Ref<Object> object) : Value(Tag::Object, object.leak()) {}

const std::string& Value::string() const { return static_cast<String*>(checked(Tag::String).counted)->text; }
const Tuple& Value::tuple() const { return *static_cast<Tuple*>(checked(Tag::Tuple).counted); }
List& Value::list() const { return *static_cast<List*>(checked(Tag::List).counted); }
Dict& Value::dict() const { return *static_cast<Dict*>(checked(Tag::Dict).counted); }
Object& Value::object() const { return *static_cast<Object*>(checked(Tag::Object).counted); }

ComplexNumber Value::complex() const {
  return is(Tag::Complex) ? static_cast<BoxedComplex*>(as_.counted)->number : ComplexNumber{real(), 0};
}

Shape Value::shape() const {
  Shape ints;
  for (const Value& item : list().items()) ints.push_back(item.integer());
  return ints;
}

Size Value::size() const {
  return is(Tag::Size) ? static_cast<BoxedSize*>(as_.counted)->size.simplified() : Size(integer());
}

Sizes Value::sizes() const {
  Sizes sizes;
  for (const Value& item : list().items()) sizes.push_back(item.size());
  return sizes;
}

int64_t Value::exact_size() const {
  if (!is(Tag::Size)) mismatch(Tag::Int);
  return size().exact();
}

void Value::mismatch(Tag wanted) const {
  if (is(Tag::Size)) throw InexactSize(fmt::format("it needs the value of {}, which varies", size()));
  ensure(!is(Tag::Unknown), "the compiler looked at a value that it does not know");
  fail("expected {} but got {}", name_of(wanted), tag_ == wanted ? "an undefined tensor" : name_of(tag_));
}

std::string_view name_of(Value::Tag tag) {
  constexpr std::string_view names[] = {"None",      "a bool",           "an int",  "a float",   "a device",
                                        "a tensor",  "a string",         "a tuple", "a list",    "a dict",
                                        "an object", "a complex number", "an int",  "an unknown"};
  return names[static_cast<size_t>(tag)];
}

DType dtype_of_number(const Value& number) {
  if (number.is(Value::Tag::Complex)) return DType::C128;
  if (number.is(Value::Tag::Size)) return DType::I64;
  if (!number.is_number()) fail("expected a number but got {}", name_of(number.tag()));
  if (number.is(Value::Tag::Float)) return DType::F64;
  return number.is(Value::Tag::Int) ? DType::I64 : DType::Bool;
}

Value read_element(const std::byte* address, DType dtype) {
  switch (dtype) {
    case DType::Bool: return load<uint8_t>(address) != 0;
    case DType::U8: return load<uint8_t>(address);
    case DType::I8: return load<int8_t>(address);
    case DType::I16: return load<int16_t>(address);
    case DType::I32: return load<int32_t>(address);
    case DType::U16: return load<uint16_t>(address);
    case DType::U32: return load<uint32_t>(address);
    case DType::F8E5M2:
    case DType::F8E4M3: return double{float8_to_float(load<uint8_t>(address), dtype)};
    case DType::U64:
    case DType::I64: return load<int64_t>(address);
    case DType::F16: return double{f16_to_float(load<uint16_t>(address))};
    case DType::BF16: return double{bf16_to_float(load<uint16_t>(address))};
    case DType::F32: return double{load<float>(address)};
    case DType::C64: return ComplexNumber{load<float>(address), load<float>(address + sizeof(float))};
    case DType::C128: return load<ComplexNumber>(address);
    default: return load<double>(address);
  }
}

bool identical(const Value& a, const Value& b) {
  if (a.tag() != b.tag()) return false;
  switch (a.tag()) {
    case Value::Tag::None: return true;
    case Value::Tag::Bool:
    case Value::Tag::Int: return a.integer() == b.integer();
    case Value::Tag::Float: return std::bit_cast<uint64_t>(a.real()) == std::bit_cast<uint64_t>(b.real());
    case Value::Tag::Complex:
      return identical(a.complex().real, b.complex().real) && identical(a.complex().imag, b.complex().imag);
    case Value::Tag::Device:
      return a.device().kind == b.device().kind && a.device().index == b.device().index;
    case Value::Tag::Size: return same(a.size(), b.size());
    case Value::Tag::String: return a.string() == b.string();
    case Value::Tag::Tuple:
      return a.tuple().type() == b.tuple().type() &&
             std::ranges::equal(children_of(a), children_of(b), identical);
    default: return a.counted() == b.counted();
  }
}

size_t hash_of(const Value& value) {
  switch (value.tag()) {
    case Value::Tag::Bool:
    case Value::Tag::Int: return value.integer();
    case Value::Tag::Float: return std::hash<double>{}(value.real());
    case Value::Tag::Complex: return hash_of(value.complex().real) * 1000003 + hash_of(value.complex().imag);
    case Value::Tag::Size: return hash_of(value.size());
    case Value::Tag::String: return std::hash<std::string>{}(value.string());
    case Value::Tag::Tuple: {
      size_t hash = 0;
      for (const Value& item : children_of(value)) hash = hash * 1000003 + hash_of(item);
      return hash;
    }
    default: return std::hash<const void*>{}(value.counted());
  }
}

}  // namespace rushlight::core
