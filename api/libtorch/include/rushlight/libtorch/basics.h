// The small types of libtorch's interface: errors, views of arrays, dtypes and scalars.
//
// Everything lives in rushlight::libtorch, so no symbol can meet one of the real libtorch's. `torch`, `at`
// and `c10` all see that one namespace.
#pragma once

#if __cplusplus < 201703L
#error "Rushlight's libtorch headers need C++17 or later"
#endif

#include <algorithm>
#include <cstring>
#include <limits>
#include <ostream>
#include <rushlight/rushlight.hpp>
#include <sstream>

#if defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#error "Rushlight is built with the C++11 ABI; remove -D_GLIBCXX_USE_CXX11_ABI=0"
#endif

#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 14
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.14.0"
/// Defined only where Rushlight stands in for libtorch.
#define RUSHLIGHT_LIBTORCH 1

namespace rushlight::libtorch {}
namespace torch {
using namespace rushlight::libtorch;
}
namespace at {
using namespace rushlight::libtorch;
}
namespace c10 {
using namespace rushlight::libtorch;
}

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message), message_(message) {}
  ~Error() override;

  const std::string& msg() const { return message_; }
  const char* what_without_backtrace() const noexcept { return what(); }

 private:
  std::string message_;
};

/// Something that libtorch has and Rushlight lacks.
class NotImplementedError : public Error {
 public:
  using Error::Error;
};

template <class... Ts>
std::string str(const Ts&... parts) {
  std::ostringstream text;
  static_cast<void>((text << ... << parts));
  return text.str();
}

#define AT_ERROR(...) throw ::c10::Error(::c10::str(__VA_ARGS__))
#define TORCH_CHECK(condition, ...)                                                   \
  do {                                                                                \
    if (!(condition)) ::c10::detail::fail_check(#condition, ::c10::str(__VA_ARGS__)); \
  } while (false)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERT(...) TORCH_CHECK(__VA_ARGS__)

namespace detail {
[[noreturn]] void fail(const std::string& message);
[[noreturn]] void fail_check(const char* condition, const std::string& message);
[[noreturn]] void fail_index(size_t index, size_t size);
}  // namespace detail

/// A view of contiguous elements.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : first_(&one), size_(1) {}
  // As templates, these do not take the zero of `{0, 1}` for a pointer.
  template <class U, class = std::enable_if_t<std::is_convertible_v<U*, const T*>>>
  constexpr ArrayRef(U* first, size_t size) : first_(first), size_(size) {}
  template <class U, class = std::enable_if_t<std::is_convertible_v<U*, const T*>>>
  constexpr ArrayRef(U* first, U* last) : first_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& items) : ArrayRef(items.begin(), items.size()) {}
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<const Container&>().data()), const T*>>>
  ArrayRef(const Container& items) : first_(items.data()), size_(items.size()) {}
  template <size_t N>
  constexpr ArrayRef(const T (&items)[N]) : first_(items), size_(N) {}

  constexpr const T* data() const { return first_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }
  constexpr const T* cbegin() const { return begin(); }
  constexpr const T* cend() const { return end(); }
  auto rbegin() const { return std::make_reverse_iterator(end()); }
  auto rend() const { return std::make_reverse_iterator(begin()); }
  constexpr const T& operator[](size_t index) const { return first_[index]; }
  const T& at(size_t index) const {
    if (index >= size_) detail::fail_index(index, size_);
    return first_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }
  ArrayRef slice(size_t first, size_t count) const {
    if (first > size_ || count > size_ - first) detail::fail_index(first + count, size_);
    return ArrayRef(first_ + first, count);
  }
  ArrayRef slice(size_t first) const { return slice(first, size_ - first); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
  bool equals(ArrayRef other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }

 private:
  const T* first_ = nullptr;
  size_t size_ = 0;
};

template <class T>
std::ostream& operator<<(std::ostream& out, ArrayRef<T> items) {
  out << '[';
  for (const T& item : items) out << (&item == items.begin() ? "" : ", ") << item;
  return out << ']';
}

using IntArrayRef = ArrayRef<int64_t>;

/// Unlike an optional ArrayRef, it takes a braced list.
template <class T>
class OptionalArrayRef : public optional<ArrayRef<T>> {
 public:
  OptionalArrayRef() = default;
  OptionalArrayRef(nullopt_t /*none*/) {}
  OptionalArrayRef(const T& one) : optional<ArrayRef<T>>(ArrayRef<T>(one)) {}
  OptionalArrayRef(const std::initializer_list<T>& items) : optional<ArrayRef<T>>(ArrayRef<T>(items)) {}
  OptionalArrayRef(const std::vector<T>& items) : optional<ArrayRef<T>>(ArrayRef<T>(items)) {}
  OptionalArrayRef(ArrayRef<T> items) : optional<ArrayRef<T>>(items) {}
  OptionalArrayRef(const optional<ArrayRef<T>>& items) : optional<ArrayRef<T>>(items) {}
};
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

enum class ScalarType : int8_t {
  Byte = 0,
  Char = 1,
  Short = 2,
  Int = 3,
  Long = 4,
  Half = 5,
  Float = 6,
  Double = 7,
  ComplexFloat = 9,
  ComplexDouble = 10,
  Bool = 11,
  BFloat16 = 15,
  Float8_e5m2 = 23,
  Float8_e4m3fn = 24,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,
  Undefined = -1,
};
using Dtype = ScalarType;

inline constexpr ScalarType kByte = ScalarType::Byte, kChar = ScalarType::Char, kShort = ScalarType::Short,
                            kInt = ScalarType::Int, kLong = ScalarType::Long, kHalf = ScalarType::Half,
                            kFloat = ScalarType::Float, kDouble = ScalarType::Double,
                            kComplexFloat = ScalarType::ComplexFloat,
                            kComplexDouble = ScalarType::ComplexDouble, kBool = ScalarType::Bool,
                            kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong,
                            kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
inline constexpr ScalarType kFloat8_e5m2 = ScalarType::Float8_e5m2,
                            kFloat8_e4m3fn = ScalarType::Float8_e4m3fn, kUInt16 = ScalarType::UInt16,
                            kUInt32 = ScalarType::UInt32, kUInt64 = ScalarType::UInt64;
inline constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong, kF16 = kHalf,
                            kF32 = kFloat, kF64 = kDouble;

const char* toString(ScalarType type);
size_t elementSize(ScalarType type);
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || type == kHalf || type == kBFloat16 || type == kFloat8_e5m2 ||
         type == kFloat8_e4m3fn;
}
constexpr bool isComplexType(ScalarType type) { return type == kComplexFloat || type == kComplexDouble; }
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return (type >= kByte && type <= kLong) || (type >= kUInt16 && type <= kUInt64) ||
         (include_bool && type == kBool);
}
std::ostream& operator<<(std::ostream& out, ScalarType type);

namespace detail {
uint16_t narrow_float(float number, ScalarType type);
float widen_float(uint16_t bits, ScalarType type);

/// Arithmetic happens in float.
template <ScalarType type>
struct ShortFloat {
  ShortFloat() = default;
  ShortFloat(float number) : x(narrow_float(number, type)) {}
  operator float() const { return widen_float(x, type); }

  uint16_t x;
};
}  // namespace detail

using Half = detail::ShortFloat<kHalf>;
using BFloat16 = detail::ShortFloat<kBFloat16>;

template <class T>
struct CppTypeToScalarType : std::integral_constant<ScalarType, static_cast<ScalarType>(dtype_of<T>())> {};
template <ScalarType type>
struct CppTypeToScalarType<detail::ShortFloat<type>> : std::integral_constant<ScalarType, type> {};

/// What `Tensor::dtype` returns.
class TypeMeta {
 public:
  constexpr TypeMeta() = default;
  template <class T>
  static constexpr TypeMeta Make() {
    return fromScalarType(CppTypeToScalarType<T>::value);
  }
  static constexpr TypeMeta fromScalarType(ScalarType type) {
    TypeMeta meta;
    meta.type_ = type;
    return meta;
  }

  constexpr ScalarType toScalarType() const { return type_; }
  template <class T>
  constexpr bool Match() const {
    return *this == Make<T>();
  }
  size_t itemsize() const { return elementSize(type_); }
  string_view name() const;

  friend constexpr bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend constexpr bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend constexpr bool operator==(TypeMeta a, ScalarType b) { return a.type_ == b; }
  friend constexpr bool operator!=(TypeMeta a, ScalarType b) { return a.type_ != b; }
  friend constexpr bool operator==(ScalarType a, TypeMeta b) { return a == b.type_; }
  friend constexpr bool operator!=(ScalarType a, TypeMeta b) { return a != b.type_; }
  friend std::ostream& operator<<(std::ostream& out, TypeMeta meta) { return out << meta.name(); }

 private:
  ScalarType type_ = ScalarType::Undefined;
};

constexpr ScalarType typeMetaToScalarType(TypeMeta meta) { return meta.toScalarType(); }
constexpr TypeMeta scalarTypeToTypeMeta(ScalarType type) { return TypeMeta::fromScalarType(type); }
constexpr TypeMeta get_default_dtype() { return TypeMeta::Make<float>(); }

/// A bool, an integer, a real or a complex number.
class Scalar {
 public:
  Scalar() = default;
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T number) : type_(std::is_same_v<T, bool> ? kBool : kLong), integer_(static_cast<int64_t>(number)) {}
  template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  Scalar(T number) : type_(kDouble), real_(number) {}
  template <ScalarType type>
  Scalar(detail::ShortFloat<type> number) : Scalar(static_cast<float>(number)) {}
  template <class T>
  Scalar(std::complex<T> number) : type_(kComplexDouble), real_(number.real()), imag_(number.imag()) {}

  ScalarType type() const { return type_; }
  bool isBoolean() const { return type_ == kBool; }
  bool isIntegral(bool include_bool = false) const { return isIntegralType(type_, include_bool); }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isComplex() const { return type_ == kComplexDouble; }

  /// Fails if the number is out of the type's range.
  template <class T>
  T to() const {
    constexpr ScalarType wanted = CppTypeToScalarType<T>::value;
    if (wanted != type_ && !(wanted == kDouble && !isComplex())) check_fits(wanted);
    if constexpr (isComplexType(wanted)) {
      return isIntegral(true) ? T(static_cast<double>(integer_)) : T(std::complex<double>(real_, imag_));
    } else if constexpr (wanted == kBool) {
      return integer_ != 0 || real_ != 0 || imag_ != 0;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(isIntegral(true) ? integer_ : static_cast<int64_t>(real_));
    } else {
      return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(real_);
    }
  }
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }

 private:
  void check_fits(ScalarType wanted) const;

  ScalarType type_ = kLong;
  int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Scalar& scalar);

}  // namespace rushlight::libtorch
#pragma GCC visibility pop

// libtorch's headers make vectors printable anywhere, and hosts have come to rely on that.
namespace std {
template <class T>
ostream& operator<<(ostream& out, const vector<T>& items) {
  for (size_t index = 0; index < items.size(); ++index) out << (index == 0 ? "" : " ") << items[index];
  return out;
}
}  // namespace std

namespace caffe2 {
using rushlight::libtorch::TypeMeta;
}
