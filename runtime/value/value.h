#pragma once

#include <bit>
#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/value/tensor.h"

namespace rushlight::core {

class Type;
using TypePtr = std::shared_ptr<const Type>;
class Tuple;
class List;
class Dict;
class Object;

struct Device {
  enum class Kind : uint8_t { Cpu, Cuda } kind;  ///< Or a later one of runtime/ir/device_types.h.
  int8_t index;                                  ///< -1 where none is given.
};

/// The parts of a complex number. <complex> is too heavy for this header.
struct ComplexNumber {
  double real;
  double imag;
};

/// Anything that a program can hold, in two words. Dtypes, layouts and memory formats are ints;
/// an enum member is a tuple of its name and value.
class Value {
 public:
  enum class Tag : uint8_t {
    None,
    Bool,
    Int,
    Float,
    Device,
    Tensor,
    String,
    Tuple,
    List,
    Dict,
    Object,
    Complex,  ///< A complex number, which is too wide to be held in place.
    Size,     ///< At compile time, an int that is an expression of sizes. Never a constant one.
    Unknown,  ///< An abstract value for something that is known only at run time.
  };

  Value() = default;
  template <std::same_as<bool> B>
  Value(B flag) : tag_(Tag::Bool), as_{.integer = flag ? 1 : 0} {}
  template <std::integral I>
  requires(!std::same_as<I, bool>) Value(I integer)
      : tag_(Tag::Int), as_{.integer = static_cast<int64_t>(integer)} {}
  Value(double real) : tag_(Tag::Float), as_{.real = real} {}
  Value(Device device) : tag_(Tag::Device), as_{.device = device} {}
  Value(ComplexNumber number);
  /// A plain int if the size is constant.
  Value(Size size);
  Value(std::string text);
  Value(const char* text) : Value(std::string(text)) {}
  /// A null reference makes an undefined tensor.
  Value(TensorRef tensor) : Value(Tag::Tensor, tensor.leak()) {}
  Value(Ref<Tuple> tuple);
  Value(Ref<List> list);
  Value(Ref<Dict> dict);
  Value(Ref<Object> object);
  /// Takes over one reference.
  Value(Tag tag, Counted* adopted) : tag_(tag), as_{.counted = adopted} {}

  Value(const Value& other) : tag_(other.tag_), as_(other.as_) {
    if (counted() != nullptr) as_.counted->retain();
  }
  Value(Value&& other) noexcept : tag_(std::exchange(other.tag_, Tag::None)), as_(other.as_) {}
  Value& operator=(Value other) noexcept {
    std::swap(tag_, other.tag_);
    std::swap(as_, other.as_);
    return *this;
  }
  ~Value() {
    if (counted() != nullptr) as_.counted->release();
  }

  Tag tag() const { return tag_; }
  bool is(Tag tag) const { return tag_ == tag; }
  bool is_none() const { return is(Tag::None); }
  /// True for a real number only.
  bool is_number() const { return is(Tag::Bool) || is(Tag::Int) || is(Tag::Float); }
  /// True for a real or complex number.
  bool is_scalar() const { return is_number() || is(Tag::Complex); }
  /// True for a defined tensor only.
  bool is_tensor() const { return is(Tag::Tensor) && as_.counted != nullptr; }
  /// What the value points to, which is its identity; null for plain values.
  Counted* counted() const { return tag_ >= Tag::Tensor ? as_.counted : nullptr; }

  // Each accessor fails on a value of another kind: a file's casts and type claims are not trusted.
  bool boolean() const { return checked(Tag::Bool).integer != 0; }
  /// Takes a bool too. Throws InexactSize for a size that varies.
  int64_t integer() const { return is(Tag::Int) || is(Tag::Bool) ? as_.integer : exact_size(); }
  /// Takes an int too.
  Size size() const;
  /// Takes any number.
  double real() const {
    return is(Tag::Bool) || is(Tag::Int) ? static_cast<double>(as_.integer) : checked(Tag::Float).real;
  }
  /// Takes any real number too.
  ComplexNumber complex() const;
  Device device() const { return checked(Tag::Device).device; }
  const std::string& string() const;
  Tensor& tensor() const {
    if (!is_tensor()) mismatch(Tag::Tensor);
    return *static_cast<Tensor*>(as_.counted);
  }
  const Tuple& tuple() const;
  List& list() const;
  Dict& dict() const;
  Object& object() const;
  /// Reads a list of ints as a shape.
  Shape shape() const;
  Sizes sizes() const;
  /// For templates: `integer` or `size`, and `shape` or `sizes`.
  template <class N>
  N number() const {
    if constexpr (std::same_as<N, Size>) {
      return size();
    } else {
      return integer();
    }
  }
  template <class N>
  Numbers<N> numbers() const {
    if constexpr (std::same_as<N, Size>) {
      return sizes();
    } else {
      return shape();
    }
  }

 private:
  union Payload {
    int64_t integer;
    double real;
    Device device;
    Counted* counted;
  };

  const Payload& checked(Tag wanted) const {
    if (tag_ != wanted) mismatch(wanted);
    return as_;
  }
  [[noreturn]] void mismatch(Tag wanted) const;
  int64_t exact_size() const;

  Tag tag_ = Tag::None;
  Payload as_{.integer = 0};
};

using Values = SmallVector<Value, 4>;

/// Lets spans of values be made from a Values.
inline std::span<const Value> span_of(const Values& values) { return {values.data(), values.size()}; }
inline std::span<Value> span_of(Values& values) { return {values.data(), values.size()}; }

/// "int", "a list": for messages.
std::string_view name_of(Value::Tag tag);
/// The dtype that holds a number as it is: bool, int64, float64 or complex128.
DType dtype_of_number(const Value& number);
/// A real number's 64 bits in that dtype, as a kernel takes it.
inline uint64_t bits_of_number(const Value& number) {
  return number.is(Value::Tag::Float) ? std::bit_cast<uint64_t>(number.real()) : number.integer();
}
/// The element at `address` as a bool, int, float or complex number.
Value read_element(const std::byte* address, DType dtype);

/// True for equal plain values (floats by their bits), equal strings, tuples of identical items, and two
/// references to the same object.
bool identical(const Value& a, const Value& b);
/// A hash that is equal for values that are `identical`.
size_t hash_of(const Value& value);

}  // namespace rushlight::core
