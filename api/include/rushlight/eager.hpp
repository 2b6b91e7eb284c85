// Eager mode: operators on the host's tensors, results with a history, and modules that share their
// attributes with the host. The libtorch headers are built on it, and are the way to use it. It may change in
// any release.
#pragma once

#include <atomic>

#include "rushlight.hpp"

namespace rushlight {
namespace core {
class SharedModule;
}

namespace eager {

/// A GPU's number, or nothing for the host.
using Gpu = std::optional<int>;

// Settings

/// Each thread has its own mode, which starts on.
RUSHLIGHT_API bool is_grad_enabled() noexcept;
RUSHLIGHT_API void set_grad_enabled(bool on) noexcept;
/// Each thread has one random stream, for its operators and its calls. This thread's gets the seed, and the
/// others' get seeds that are derived from it.
RUSHLIGHT_API void set_seed(uint64_t seed);
/// The most threads that an operator or a call may use. It starts at 1.
RUSHLIGHT_API int threads() noexcept;
RUSHLIGHT_API void set_threads(int count);
RUSHLIGHT_API int count_gpus();

// Operators

/// One overload of a built-in operator, by its position among those of its name.
class RUSHLIGHT_API Operator {
 public:
  constexpr Operator(const char* name, size_t overload) : name_(name), overload_(overload) {}

  /// Takes a value for every parameter. It runs on a GPU if an argument is on one.
  Value operator()(Span<Value> arguments) const;

 private:
  const char* name_;
  size_t overload_;
  mutable std::atomic<const void*> found_{nullptr};
};

// Tensors

/// Views the caller's memory. A module that stores the tensor keeps the pointer. `release` runs when the last
/// view has gone.
RUSHLIGHT_API Tensor wrap(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides, Gpu gpu,
                          std::function<void()> release);
/// The element at index zero, on the tensor's own device, to read or write. Gradients do not notice such
/// writes.
RUSHLIGHT_API void* address_of(const Tensor& tensor);
RUSHLIGHT_API int64_t offset_of(const Tensor& tensor);
RUSHLIGHT_API bool is_quantized(const Tensor& tensor);
RUSHLIGHT_API bool is_sparse(const Tensor& tensor);
RUSHLIGHT_API bool is_same(const Tensor& a, const Tensor& b) noexcept;
RUSHLIGHT_API bool share_storage(const Tensor& a, const Tensor& b);
/// A copy on that device, through which gradients flow.
RUSHLIGHT_API Tensor copy_to_device(const Tensor& tensor, Gpu gpu);
RUSHLIGHT_API bool requires_grad(const Tensor& tensor);
/// The place where `backward` accumulates. It lasts as long as the tensor.
RUSHLIGHT_API Tensor& grad_of(const Tensor& tensor);
/// Gives `tensor` the elements and layout of `source`, and no history.
RUSHLIGHT_API void set_data(const Tensor& tensor, const Tensor& source);

// Shortcuts for inner loops. Any number of threads may use them on different elements. Where one declines,
// with an undefined tensor, false or None, the operator does the work or raises the error.

RUSHLIGHT_API Tensor try_select(const Tensor& tensor, int64_t dim, int64_t index);
/// The number may also be a tensor like `element`.
RUSHLIGHT_API bool try_store(const Tensor& element, const Value& number);
RUSHLIGHT_API Value try_load(const Tensor& element);

// Values. Lists and dicts are shared with a model that is given them, and either side may change them.

/// From a name such as "cuda:1", which is also what `text` gives.
RUSHLIGHT_API Value device_value(std::string_view name);
RUSHLIGHT_API Value complex_value(std::complex<double> number);
RUSHLIGHT_API std::complex<double> to_complex(const Value& number);
/// For Float16 and BFloat16.
RUSHLIGHT_API uint16_t float_to_bits(float number, DType dtype) noexcept;
RUSHLIGHT_API float bits_to_float(uint16_t bits, DType dtype) noexcept;
RUSHLIGHT_API bool is_module(const Value& value) noexcept;
RUSHLIGHT_API const std::string& string_of(const Value& text);
/// The items of a tuple or list, or the values of a dict. They last until it changes.
RUSHLIGHT_API Span<Value> items_of(const Value& container);
RUSHLIGHT_API Span<Value> keys_of(const Value& dict);
/// Replaces `count` items from `first` on.
RUSHLIGHT_API void splice(const Value& list, size_t first, size_t count, Span<Value> items);
/// The key's position, or the dict's size.
RUSHLIGHT_API size_t find(const Value& dict, const Value& key);
RUSHLIGHT_API void insert_or_assign(const Value& dict, const Value& key, const Value& value);
RUSHLIGHT_API bool erase(const Value& dict, const Value& key);

// Modules

struct Attribute {
  enum class Kind : uint8_t { Plain, Parameter, Buffer, Module };

  std::string name;
  Kind kind;
  Value value;
};

struct Parameter {
  std::string name;
  std::string type;  ///< As script spells it.
  std::optional<Value> default_value;
};

/// A handle on a loaded model or one of its submodules. Calls on one model take turns.
class RUSHLIGHT_API Module {
 public:
  static Module load(const std::string& path, Gpu gpu);
  static Module load_from_memory(std::string_view bytes, Gpu gpu);
  /// The module that a value is, if that belongs to a model that is still loaded.
  static Module of(const Value& object);

  const Value& object() const { return object_; }
  Value call(std::string_view method, Span<Value> arguments,
             Span<std::pair<std::string_view, Value>> keywords = {}) const;
  bool has_method(std::string_view name) const;
  std::vector<std::string> method_names() const;
  /// The first is `self`.
  std::vector<Parameter> parameters_of(std::string_view method) const;
  std::string graph(std::string_view method) const;

  /// Its own, without those of its submodules.
  std::vector<Attribute> attributes() const;
  /// Also finds a constant of its class.
  std::optional<Value> find_attribute(std::string_view name) const;
  void set_attribute(std::string_view name, const Value& value) const;
  Module submodule(const Value& object) const;
  void train(bool on) const;
  /// Says that the host holds the parameters, and so may want their gradients.
  void expect_gradients() const;

  /// Converts the parameters and buffers in place.
  void convert(DType dtype) const;
  /// These are for a whole model only.
  void move(Gpu gpu) const;
  Module clone() const;
  /// A clone in which nothing requires a gradient.
  Module freeze() const;
  std::string archive(const std::map<std::string, std::string>& extra_files) const;
  /// Replaces the file whole or not at all.
  void save(const std::string& path, const std::map<std::string, std::string>& extra_files) const;
  std::map<std::string, std::string> extra_files() const;

  /// The model's totals, with the backward passes that followed its calls.
  Stats stats() const;
  uint64_t compiled_calls() const;
  void wait_for_compiler() const;

 private:
  explicit Module(std::shared_ptr<core::SharedModule> model);
  Module(std::shared_ptr<core::SharedModule> model, Value object)
      : model_(std::move(model)), object_(std::move(object)) {}
  core::SharedModule& whole(const char* action) const;

  std::shared_ptr<core::SharedModule> model_;
  Value object_;
};

}  // namespace eager
}  // namespace rushlight
