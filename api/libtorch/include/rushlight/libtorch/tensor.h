// Tensors and their operators. The files that end in .inc are generated from the operator registry.
#pragma once

#include <rushlight/libtorch/options.h>

#include <tuple>

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

class Tensor;
template <class T>
class List;
using TensorList = ArrayRef<Tensor>;

namespace indexing {
class TensorIndex;
}
namespace detail {
struct Access;
}

namespace Reduction {
enum Reduction { None, Mean, Sum };
}

/// Reads and writes elements without any check. The tensor must outlive it.
template <class T, size_t N>
class TensorAccessor {
 public:
  TensorAccessor(T* first, const int64_t* sizes, const int64_t* strides)
      : first_(first), sizes_(sizes), strides_(strides) {}

  decltype(auto) operator[](int64_t index) const {
    if constexpr (N == 1) {
      return first_[index * strides_[0]];
    } else {
      return TensorAccessor<T, N - 1>(first_ + index * strides_[0], sizes_ + 1, strides_ + 1);
    }
  }
  int64_t size(int64_t dim) const { return sizes_[dim]; }
  int64_t stride(int64_t dim) const { return strides_[dim]; }
  IntArrayRef sizes() const { return IntArrayRef(sizes_, N); }
  IntArrayRef strides() const { return IntArrayRef(strides_, N); }
  T* data() const { return first_; }

 private:
  T* first_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

class Tensor {
 public:
  Tensor() noexcept;
  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept;
  ~Tensor();
  /// A variable becomes a handle on the other tensor.
  Tensor& operator=(const Tensor& other) & noexcept;
  Tensor& operator=(Tensor&& other) & noexcept;
  /// A temporary, such as `t[i]`, has its elements written.
  Tensor& operator=(const Tensor& other) &&;
  Tensor& operator=(const Scalar& value) &&;

  bool defined() const { return handle_.defined(); }
  void reset() { *this = Tensor(); }
  bool is_same(const Tensor& other) const noexcept;
  bool is_alias_of(const Tensor& other) const;

  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  int64_t dim() const { return static_cast<int64_t>(sizes().size()); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const;
  int64_t storage_offset() const;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;

  ScalarType scalar_type() const;
  TypeMeta dtype() const { return TypeMeta::fromScalarType(scalar_type()); }
  int64_t element_size() const { return static_cast<int64_t>(itemsize()); }
  size_t itemsize() const { return elementSize(scalar_type()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * itemsize(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_complex() const { return isComplexType(scalar_type()); }
  Device device() const;
  DeviceIndex get_device() const { return device().index(); }
  bool is_cpu() const { return device().is_cpu(); }
  bool is_cuda() const { return device().is_cuda(); }
  Layout layout() const;
  bool is_sparse() const { return layout() != kStrided; }
  TensorOptions options() const { return TensorOptions(device()).dtype(scalar_type()); }
  /// Such as "CPUFloatType".
  std::string toString() const;

  void* data_ptr() const;
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const;
  template <class T>
  T* data_ptr() const {
    expect(CppTypeToScalarType<std::remove_const_t<T>>::value);
    return static_cast<T*>(data_ptr());
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    expect(CppTypeToScalarType<std::remove_const_t<T>>::value);
    return static_cast<const T*>(const_data_ptr());
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const {
    if (sizes().size() != N)
      detail::fail(libtorch::str("an accessor of ", N, " dimensions was asked of ", sizes()));
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  Scalar item() const;
  template <class T>
  T item() const {
    return item().to<T>();
  }

  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor operator[](const Scalar& index) const;
  Tensor operator[](const Tensor& index) const;
  Tensor select(int64_t dim, int64_t index) const;
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Tensor& values) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Scalar& value) const;

  Tensor to(TensorOptions options = {}, bool non_blocking = false, bool copy = false,
            optional<MemoryFormat> format = nullopt) const;
  Tensor to(Device device, ScalarType type, bool non_blocking = false, bool copy = false,
            optional<MemoryFormat> format = nullopt) const {
    return to(TensorOptions(device).dtype(type), non_blocking, copy, format);
  }
  Tensor to(Device device, TypeMeta type, bool non_blocking = false, bool copy = false) const {
    return to(device, type.toScalarType(), non_blocking, copy);
  }
  Tensor to(const Tensor& other, bool non_blocking = false, bool copy = false) const {
    return to(other.options(), non_blocking, copy);
  }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor type_as(const Tensor& other) const { return to(other); }
  Tensor cpu() const { return to(kCPU); }
  Tensor cuda() const { return to(kCUDA); }

  // Without these, the dimension would be taken for `unbiased`.
  Tensor std(int dim) const { return std(IntArrayRef{dim}, true); }
  Tensor var(int dim) const { return var(IntArrayRef{dim}, true); }

  bool requires_grad() const;
  const Tensor& set_requires_grad(bool on) const;
  const Tensor& grad() const { return mutable_grad(); }
  Tensor& mutable_grad() const;
  void backward(const Tensor& gradient = {}, optional<bool> retain_graph = nullopt,
                bool create_graph = false) const;
  Tensor data() const { return detach(); }
  void set_data(const Tensor& source) const;

#include <rushlight/libtorch/methods.inc>

 private:
  friend struct detail::Access;
  void expect(ScalarType type) const;

  rushlight::Tensor handle_;
};

#include <rushlight/libtorch/functions.inc>

inline Tensor select(const Tensor& self, int64_t dim, int64_t index) { return self.select(dim, index); }
inline Tensor std(const Tensor& self, int dim) { return self.std(dim); }
inline Tensor var(const Tensor& self, int dim) { return self.var(dim); }
inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);
void print(const Tensor& tensor, int64_t line_length = 80);

// `a` and `b` are the operands. `reflected` serves a number on the left.
#define RUSHLIGHT_OPERATOR(symbol, name, reflected)                                     \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return a.name(b); } \
  inline Tensor operator symbol(const Tensor& a, const Scalar& b) { return a.name(b); } \
  inline Tensor operator symbol(const Scalar& a, const Tensor& b) { return reflected; }
#define RUSHLIGHT_ARITHMETIC(symbol, name, reflected)                                          \
  RUSHLIGHT_OPERATOR(symbol, name, reflected)                                                  \
  inline Tensor& operator symbol##=(const Tensor& a, const Tensor& b) { return a.name##_(b); } \
  inline Tensor& operator symbol##=(const Tensor& a, const Scalar& b) { return a.name##_(b); }
RUSHLIGHT_ARITHMETIC(+, add, b.add(a))
RUSHLIGHT_ARITHMETIC(-, sub, full_like(b, a).sub(b))
RUSHLIGHT_ARITHMETIC(*, mul, b.mul(a))
RUSHLIGHT_ARITHMETIC(/, div, full_like(b, a).div(b))
RUSHLIGHT_ARITHMETIC(%, remainder, full_like(b, a).remainder(b))
RUSHLIGHT_ARITHMETIC(&, bitwise_and, b.bitwise_and(a))
RUSHLIGHT_ARITHMETIC(|, bitwise_or, b.bitwise_or(a))
RUSHLIGHT_ARITHMETIC(^, bitwise_xor, b.bitwise_xor(a))
RUSHLIGHT_OPERATOR(==, eq, b.eq(a))
RUSHLIGHT_OPERATOR(!=, ne, b.ne(a))
RUSHLIGHT_OPERATOR(<, lt, b.gt(a))
RUSHLIGHT_OPERATOR(<=, le, b.ge(a))
RUSHLIGHT_OPERATOR(>, gt, b.lt(a))
RUSHLIGHT_OPERATOR(>=, ge, b.le(a))
#undef RUSHLIGHT_ARITHMETIC
#undef RUSHLIGHT_OPERATOR
inline Tensor operator-(const Tensor& a) { return a.neg(); }
inline Tensor operator~(const Tensor& a) { return a.bitwise_not(); }

namespace indexing {

inline constexpr nullopt_t None = nullopt;
struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis{};

struct Slice {
  Slice(optional<int64_t> first = nullopt, optional<int64_t> last = nullopt,
        optional<int64_t> stride = nullopt)
      : start(first), stop(last), step(stride.value_or(1)) {}

  optional<int64_t> start;
  optional<int64_t> stop;
  int64_t step;
};

/// One position between the brackets of Python's `t[...]`.
class TensorIndex {
 public:
  enum class Kind : uint8_t { NewAxis, Rest, Integer, Boolean, Range, Positions };

  TensorIndex(nullopt_t /*none*/) : kind(Kind::NewAxis) {}
  TensorIndex(EllipsisIndexType /*dots*/) : kind(Kind::Rest) {}
  TensorIndex(const char* dots) : kind(Kind::Rest) {
    if (string_view(dots) != "...") detail::fail("the only string that is an index is \"...\"");
  }
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  TensorIndex(T number)
      : kind(std::is_same_v<T, bool> ? Kind::Boolean : Kind::Integer),
        integer(static_cast<int64_t>(number)) {}
  TensorIndex(Slice range) : kind(Kind::Range), slice(range) {}
  TensorIndex(Tensor positions) : kind(Kind::Positions), tensor(std::move(positions)) {}

  Kind kind;
  int64_t integer = 0;
  Slice slice;
  Tensor tensor;
};

}  // namespace indexing

using Deleter = std::function<void(void*)>;

/// Views the caller's memory, which must outlive the tensor and its views.
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const Deleter& deleter,
                 const TensorOptions& options = {});
inline Tensor from_blob(void* data, IntArrayRef sizes, const Deleter& deleter,
                        const TensorOptions& options = {}) {
  return from_blob(data, sizes, IntArrayRef(), deleter, options);
}
inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                        const TensorOptions& options = {}) {
  return from_blob(data, sizes, strides, Deleter(), options);
}
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {}) {
  return from_blob(data, sizes, IntArrayRef(), Deleter(), options);
}

namespace detail {

/// What `tensor` takes: a number, an array of numbers, or nested braces. It lasts for one expression.
struct Literal {
  Literal() = default;
  template <class T, class = std::enable_if_t<std::is_convertible_v<T, Scalar>>>
  Literal(T value) : form(Form::Number), type(type_of<T>()), number(value) {}
  Literal(const std::initializer_list<Literal>& nested)
      : Literal(Form::Nested, kFloat, nested.begin(), nested.size()) {}
  template <class T>
  Literal(ArrayRef<T> numbers) : Literal(Form::Array, type_of<T>(), numbers.data(), numbers.size()) {}
  template <class T>
  Literal(const std::vector<T>& numbers) : Literal(ArrayRef<T>(numbers)) {}

  enum class Form : uint8_t { Number, Array, Nested } form = Form::Nested;
  ScalarType type = kFloat;
  Scalar number;
  const void* items = nullptr;
  size_t size = 0;

 private:
  Literal(Form own_form, ScalarType own_type, const void* first, size_t count)
      : form(own_form), type(own_type), items(first), size(count) {}

  template <class T>
  static constexpr ScalarType type_of() {
    static_assert(!std::is_unsigned_v<T> || sizeof(T) == 1, "no dtype has this unsigned type");
    return CppTypeToScalarType<T>::value;
  }
};

}  // namespace detail

/// Copies the numbers. By default `int` becomes int64, and `double` becomes float32.
Tensor tensor(const detail::Literal& numbers, const TensorOptions& options = {});

}  // namespace rushlight::libtorch
#pragma GCC visibility pop
