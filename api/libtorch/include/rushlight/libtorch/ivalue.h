// The values that a module takes and returns. A list or dict is a handle, which the host shares with the
// model.
#pragma once

#include <rushlight/libtorch/tensor.h>

#include <unordered_map>

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

template <class Key, class Mapped>
class Dict;
namespace ivalue {
class Tuple;
}
namespace jit {
class Module;
}
template <class T>
class intrusive_ptr;

class IValue;
std::ostream& operator<<(std::ostream& out, const IValue& value);

class IValue {
 public:
  IValue() noexcept;
  IValue(const IValue& other) noexcept;
  IValue(IValue&& other) noexcept;
  IValue& operator=(IValue other) noexcept;
  ~IValue();

  IValue(nullopt_t /*none*/) noexcept : IValue() {}
  IValue(const Tensor& tensor) noexcept;
  IValue(const Scalar& number);
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  IValue(T number) : IValue(Scalar(number)) {}
  template <class T>
  IValue(std::complex<T> number) : IValue(Scalar(number)) {}
  IValue(string_view text);
  IValue(const std::string& text) : IValue(string_view(text)) {}
  IValue(const char* text) : IValue(string_view(text)) {}
  IValue(Device device);
  IValue(ScalarType type) : IValue(static_cast<int>(type)) {}
  IValue(Layout layout) : IValue(static_cast<int>(layout)) {}
  IValue(MemoryFormat format) : IValue(static_cast<int>(format)) {}
  IValue(const jit::Module& module);
  IValue(const intrusive_ptr<ivalue::Tuple>& tuple);
  template <class T>
  IValue(const optional<T>& maybe) : IValue(maybe ? IValue(*maybe) : IValue()) {}
  template <class T>
  IValue(const List<T>& list) : IValue(list.list_) {}
  template <class Key, class Mapped>
  IValue(const Dict<Key, Mapped>& dict) : IValue(dict.dict_) {}
  template <class T>
  IValue(ArrayRef<T> items) : IValue(list_of(items)) {}
  template <class T>
  IValue(const std::vector<T>& items) : IValue(list_of(items)) {}
  template <class T, size_t N>
  IValue(const std::array<T, N>& items) : IValue(list_of(items)) {}
  template <class... Ts>
  IValue(const std::tuple<Ts...>& items)
      : IValue(std::apply(
            [](const Ts&... each) { return make_tuple(std::array<IValue, sizeof...(Ts)>{IValue(each)...}); },
            items)) {}
  template <class Key, class Mapped>
  IValue(const std::unordered_map<Key, Mapped>& items) : IValue(make_dict()) {
    for (const auto& [key, mapped] : items) assign(key, mapped);
  }

  bool isNone() const { return kind() == Kind::None; }
  bool isTensor() const { return kind() == Kind::Tensor; }
  bool isBool() const { return kind() == Kind::Bool; }
  bool isInt() const { return kind() == Kind::Int; }
  bool isDouble() const { return kind() == Kind::Float; }
  bool isComplexDouble() const { return kind() == Kind::Complex; }
  bool isScalar() const { return isBool() || isInt() || isDouble() || isComplexDouble(); }
  bool isString() const { return kind() == Kind::String; }
  bool isDevice() const { return kind() == Kind::Device; }
  bool isTuple() const { return kind() == Kind::Tuple; }
  bool isList() const { return kind() == Kind::List; }
  bool isGenericDict() const { return kind() == Kind::Dict; }
  bool isObject() const { return kind() == Kind::Object; }
  bool isModule() const;
  /// A list is judged by its items, so an empty one is of every kind.
  bool isTensorList() const { return is_list_of(Kind::Tensor); }
  bool isIntList() const { return is_list_of(Kind::Int); }
  bool isDoubleList() const { return is_list_of(Kind::Float); }
  bool isBoolList() const { return is_list_of(Kind::Bool); }
  std::string tagKind() const;

  // libtorch returns references from some of these. A const result binds to `auto&` as they do.
  const Tensor toTensor() const;
  bool toBool() const;
  int64_t toInt() const;
  double toDouble() const;
  Scalar toScalar() const;
  ScalarType toScalarType() const { return static_cast<ScalarType>(toInt()); }
  const std::string& toStringRef() const;
  string_view toStringView() const { return toStringRef(); }
  Device toDevice() const;
  jit::Module toModule() const;
  intrusive_ptr<ivalue::Tuple> toTuple() const;
  const ivalue::Tuple toTupleRef() const;
  List<IValue> toList() const;
  ArrayRef<IValue> toListRef() const { return expect(Kind::List).items(); }
  List<Tensor> toTensorList() const;
  List<int64_t> toIntList() const;
  List<double> toDoubleList() const;
  List<bool> toBoolList() const;
  std::vector<Tensor> toTensorVector() const;
  std::vector<int64_t> toIntVector() const;
  std::vector<double> toDoubleVector() const;
  Dict<IValue, IValue> toGenericDict() const;

  template <class T>
  T to() const {
    return convert(static_cast<T*>(nullptr));
  }
  template <class T>
  optional<T> toOptional() const {
    return to<optional<T>>();
  }

  friend std::ostream& operator<<(std::ostream& out, const IValue& value);

 private:
  using Kind = rushlight::Value::Kind;
  friend struct detail::Access;
  friend class ivalue::Tuple;
  template <class T>
  friend class List;
  template <class Key, class Mapped>
  friend class Dict;

  static IValue make_tuple(ArrayRef<IValue> items);
  static IValue make_list(ArrayRef<IValue> items);
  static IValue make_dict();
  template <class Items>
  static IValue list_of(const Items& items) {
    IValue list = make_list({});
    size_t size = 0;
    for (const auto& item : items) list.splice(size++, 0, IValue(item));
    return list;
  }

  Kind kind() const noexcept;
  const IValue& expect(Kind wanted) const;
  bool is_list_of(Kind wanted) const;
  ArrayRef<IValue> items() const;
  ArrayRef<IValue> keys() const;
  void splice(size_t first, size_t count, ArrayRef<IValue> items) const;
  size_t find(const IValue& key) const;
  void assign(const IValue& key, const IValue& mapped) const;
  bool erase(const IValue& key) const;
  [[noreturn]] static void fail_key(const IValue& key);

  IValue convert(IValue* /*type*/) const { return *this; }
  Tensor convert(Tensor* /*type*/) const { return toTensor(); }
  bool convert(bool* /*type*/) const { return toBool(); }
  int64_t convert(int64_t* /*type*/) const { return toInt(); }
  int convert(int* /*type*/) const { return static_cast<int>(toInt()); }
  double convert(double* /*type*/) const { return toDouble(); }
  float convert(float* /*type*/) const { return static_cast<float>(toDouble()); }
  Scalar convert(Scalar* /*type*/) const { return toScalar(); }
  ScalarType convert(ScalarType* /*type*/) const { return toScalarType(); }
  std::string convert(std::string* /*type*/) const { return toStringRef(); }
  Device convert(Device* /*type*/) const { return toDevice(); }
  template <class T>
  optional<T> convert(optional<T>* /*type*/) const {
    return isNone() ? nullopt : optional<T>(to<T>());
  }
  template <class T>
  List<T> convert(List<T>* /*type*/) const {
    return List<T>(expect(Kind::List), nullptr);
  }
  template <class T>
  std::vector<T> convert(std::vector<T>* /*type*/) const {
    return to<List<T>>().vec();
  }
  template <class Key, class Mapped>
  Dict<Key, Mapped> convert(Dict<Key, Mapped>* /*type*/) const {
    return Dict<Key, Mapped>(expect(Kind::Dict), nullptr);
  }
  template <class... Ts>
  std::tuple<Ts...> convert(std::tuple<Ts...>* /*type*/) const {
    const ArrayRef<IValue> all = expect(Kind::Tuple).items();
    if (all.size() != sizeof...(Ts))
      detail::fail(str("a tuple of ", all.size(), " was read as one of ", sizeof...(Ts)));
    return unpack<Ts...>(all, std::index_sequence_for<Ts...>());
  }
  template <class... Ts, size_t... positions>
  static std::tuple<Ts...> unpack(ArrayRef<IValue> all, std::index_sequence<positions...> /*each*/) {
    return {all[positions].template to<Ts>()...};
  }

  rushlight::Value value_;
};

/// Stands for a pointer to a tuple, which is a handle already.
template <class T>
class intrusive_ptr {
 public:
  intrusive_ptr() = default;
  explicit intrusive_ptr(T target) : target_(std::move(target)) {}

  const T* get() const { return target_ ? &*target_ : nullptr; }
  const T* operator->() const { return get(); }
  const T& operator*() const { return *target_; }
  explicit operator bool() const { return target_.has_value(); }

 private:
  optional<T> target_;
};

namespace ivalue {

class Tuple {
 public:
  /// It keeps the tuple alive.
  class Elements : public ArrayRef<IValue> {
   public:
    operator std::vector<IValue>() const { return vec(); }

   private:
    friend class Tuple;
    Elements(ArrayRef<IValue> items, IValue tuple) : ArrayRef(items), tuple_(std::move(tuple)) {}

    IValue tuple_;
  };

  static intrusive_ptr<Tuple> create(const std::vector<IValue>& items) {
    return IValue::make_tuple(items).toTuple();
  }
  static intrusive_ptr<Tuple> create(std::initializer_list<IValue> items) {
    return IValue::make_tuple(items).toTuple();
  }
  template <class... Ts>
  static intrusive_ptr<Tuple> create(const Ts&... items) {
    return create({IValue(items)...});
  }

  const Elements elements() const { return {tuple_.items(), tuple_}; }
  size_t size() const { return tuple_.items().size(); }

 private:
  friend class libtorch::IValue;
  explicit Tuple(IValue tuple) : tuple_(std::move(tuple)) {}

  IValue tuple_;
};

using TupleElements = Tuple::Elements;

}  // namespace ivalue

enum class TypeKind : uint8_t {
  AnyType,
  TensorType,
  IntType,
  FloatType,
  BoolType,
  StringType,
  NoneType,
  DeviceObjType,
  NumberType,
  ListType,
  TupleType,
  DictType,
  OptionalType,
  UnionType,
  ClassType,
};

/// The type of a method's parameter.
class Type {
 public:
  explicit Type(std::string annotation) : annotation_(std::move(annotation)) {}

  TypeKind kind() const;
  const std::string& annotation_str() const { return annotation_; }

 private:
  std::string annotation_;
};
using TypePtr = std::shared_ptr<const Type>;

template <class T>
class List {
 public:
  using value_type = T;

  class Reference {
   public:
    Reference(const Reference&) = default;
    T get() const { return list_.get(index_); }
    operator T() const { return get(); }
    const Reference& operator=(const T& item) const { return list_.set(index_, item), *this; }
    const Reference& operator=(const Reference& other) const { return *this = other.get(); }

   private:
    friend class List;
    Reference(const List& list, size_t index) : list_(list), index_(index) {}

    const List list_;
    size_t index_;
  };

  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = T;

    explicit iterator(const IValue* item) : item_(item) {}
    T operator*() const { return item_->to<T>(); }
    iterator& operator++() { return ++item_, *this; }
    iterator operator++(int) { return iterator(item_++); }
    bool operator==(iterator other) const { return item_ == other.item_; }
    bool operator!=(iterator other) const { return item_ != other.item_; }

   private:
    const IValue* item_;
  };

  List() : list_(IValue::make_list({})) {}
  List(std::initializer_list<T> items) : list_(IValue::list_of(items)) {}
  explicit List(ArrayRef<T> items) : list_(IValue::list_of(items)) {}
  // Moving copies the handle, so that the source stays a list.
  List(const List&) = default;
  List& operator=(const List&) = default;

  size_t size() const { return list_.items().size(); }
  bool empty() const { return size() == 0; }
  T get(size_t index) const { return list_.items().at(index).template to<T>(); }
  Reference operator[](size_t index) const { return {*this, index}; }
  iterator begin() const { return iterator(list_.items().begin()); }
  iterator end() const { return iterator(list_.items().end()); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
  List copy() const { return List(IValue::make_list(list_.items()), nullptr); }

  void set(size_t index, const T& item) const { list_.splice(index, 1, IValue(item)); }
  void push_back(const T& item) const { list_.splice(size(), 0, IValue(item)); }
  template <class... Ts>
  void emplace_back(Ts&&... parts) const {
    push_back(T(std::forward<Ts>(parts)...));
  }
  void append(const List& other) const { list_.splice(size(), 0, other.list_.items()); }
  void pop_back() const { list_.splice(size() - 1, 1, {}); }
  void clear() const { list_.splice(0, size(), {}); }
  void reserve(size_t /*count*/) const {}

 private:
  friend class IValue;
  List(IValue list, std::nullptr_t /*shares*/) : list_(std::move(list)) {}

  IValue list_;
};

/// It keeps the order of insertion.
template <class Key, class Mapped>
class Dict {
 public:
  using key_type = Key;
  using mapped_type = Mapped;

  class iterator;
  class Entry {
   public:
    Key key() const { return dict_.keys().at(index_).template to<Key>(); }
    Mapped value() const { return dict_.items().at(index_).template to<Mapped>(); }
    void setValue(const Mapped& mapped) const { dict_.assign(dict_.keys().at(index_), mapped); }

   private:
    friend class iterator;
    Entry(IValue dict, size_t index) : dict_(std::move(dict)), index_(index) {}

    IValue dict_;
    size_t index_;
  };

  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry*;
    using reference = const Entry&;

    iterator(const IValue& dict, size_t index) : entry_(dict, index) {}
    const Entry& operator*() const { return entry_; }
    const Entry* operator->() const { return &entry_; }
    iterator& operator++() { return ++entry_.index_, *this; }
    iterator operator++(int) { return {entry_.dict_, entry_.index_++}; }
    bool operator==(const iterator& other) const { return entry_.index_ == other.entry_.index_; }
    bool operator!=(const iterator& other) const { return !(*this == other); }

   private:
    Entry entry_;
  };

  Dict() : dict_(IValue::make_dict()) {}
  // Moving copies the handle, so that the source stays a dict.
  Dict(const Dict&) = default;
  Dict& operator=(const Dict&) = default;

  size_t size() const { return dict_.items().size(); }
  bool empty() const { return size() == 0; }
  iterator begin() const { return {dict_, 0}; }
  iterator end() const { return {dict_, size()}; }
  iterator find(const Key& key) const { return {dict_, dict_.find(key)}; }
  bool contains(const Key& key) const { return dict_.find(key) < size(); }
  Mapped at(const Key& key) const {
    const size_t index = dict_.find(key);
    if (index == size()) IValue::fail_key(key);
    return dict_.items()[index].template to<Mapped>();
  }
  Dict copy() const {
    Dict result;
    for (const Entry& entry : *this) result.insert(entry.key(), entry.value());
    return result;
  }

  /// Leaves an entry that is there as it is.
  std::pair<iterator, bool> insert(const Key& key, const Mapped& mapped) const {
    return contains(key) ? std::pair(find(key), false) : insert_or_assign(key, mapped);
  }
  std::pair<iterator, bool> insert_or_assign(const Key& key, const Mapped& mapped) const {
    const size_t before = size();
    dict_.assign(key, mapped);
    return {find(key), size() > before};
  }
  size_t erase(const Key& key) const { return dict_.erase(key) ? 1 : 0; }
  void clear() const {
    while (!empty()) dict_.erase(IValue(dict_.keys().back()));
  }
  void reserve(size_t /*count*/) const {}

 private:
  friend class IValue;
  Dict(IValue dict, std::nullptr_t /*shares*/) : dict_(std::move(dict)) {}

  IValue dict_;
};

namespace impl {
using GenericList = List<IValue>;
using GenericDict = Dict<IValue, IValue>;
}  // namespace impl

using Stack = std::vector<IValue>;

}  // namespace rushlight::libtorch
#pragma GCC visibility pop
