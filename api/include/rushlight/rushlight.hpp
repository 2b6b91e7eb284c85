// Rushlight's C++ interface. It needs C++17.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#if defined(RUSHLIGHT_BUILDING_DLL)
#define RUSHLIGHT_API __declspec(dllexport)
#elif defined(_WIN32)
#define RUSHLIGHT_API
#else
#define RUSHLIGHT_API __attribute__((visibility("default")))
#endif

namespace rushlight {

namespace core {
class Instance;
class Entry;
class Pullback;
}  // namespace core
namespace ir {
class Pass;
}  // namespace ir
struct Bridge;

/// A refused model or a failed call. The module stays usable.
class RUSHLIGHT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An operator or feature that Rushlight lacks.
class RUSHLIGHT_API Unsupported : public Error {
 public:
  using Error::Error;
};

/// A call that `Module::interrupt` has stopped.
class RUSHLIGHT_API Interrupted : public Error {
 public:
  using Error::Error;
};

/// A view of contiguous elements, like std::span. As a parameter it takes a braced list, vector or array.
template <class T>
class Span {
 public:
  Span() = default;
  template <class Pointer, class = std::enable_if_t<std::is_convertible_v<Pointer, const T*>>>
  Span(Pointer first, size_t count) : first_(first), count_(count) {}
  Span(const std::initializer_list<T>& items) : Span(items.begin(), items.size()) {}
  Span(const std::vector<T>& items) : Span(items.data(), items.size()) {}
  template <size_t N>
  Span(const std::array<T, N>& items) : Span(items.data(), N) {}

  size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  const T* begin() const { return first_; }
  const T* end() const { return first_ + count_; }
  const T& operator[](size_t index) const { return first_[index]; }

 private:
  const T* first_ = nullptr;
  size_t count_ = 0;
};

/// Numbered as in PyTorch.
enum class DType : uint8_t {
  UInt8 = 0,
  Int8 = 1,
  Int16 = 2,
  Int32 = 3,
  Int64 = 4,
  Float16 = 5,
  Float32 = 6,
  Float64 = 7,
  Complex64 = 9,  ///< Laid out as std::complex<float>.
  Complex128 = 10,
  Bool = 11,
  BFloat16 = 15,
  Float8E5M2 = 23,
  Float8E4M3FN = 24,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,  ///< For random keys only.
};

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::Complex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::Complex128;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return DType::UInt8;
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return DType::UInt64;
  } else {
    static_assert(std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) <= 8,
                  "no dtype has this C++ type");
    constexpr DType wide = sizeof(T) == 4 ? DType::Int32 : DType::Int64;
    return sizeof(T) == 1 ? DType::Int8 : sizeof(T) == 2 ? DType::Int16 : wide;
  }
}

/// A handle on a strided array. Copies of the handle share the elements. Strides count elements.
class RUSHLIGHT_API Tensor {
 public:
  /// Undefined. Reading it fails.
  Tensor() = default;
  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}
  Tensor& operator=(Tensor other) noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  ~Tensor();

  /// Owns its memory. A model that stores it shares it with the caller, as in PyTorch.
  static Tensor zeros(Span<int64_t> sizes, DType dtype = DType::Float32);

  /// Views the caller's memory, which must outlive the tensor and any result that is a view of it.
  /// A module never keeps it past a call. No strides means row-major. Const memory is never written.
  static Tensor borrow(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides = {});
  static Tensor borrow(const void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides = {});
  template <class T>
  static Tensor borrow(T* data, Span<int64_t> sizes, Span<int64_t> strides = {}) {
    return borrow(data, dtype_of<std::remove_const_t<T>>(), sizes, strides);
  }

  /// The same for a GPU's memory, which must stay until the work queued by each call has run.
  static Tensor borrow_cuda(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides = {});
  static Tensor borrow_cuda(const void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides = {});
  template <class T>
  static Tensor borrow_cuda(T* data, Span<int64_t> sizes, Span<int64_t> strides = {}) {
    return borrow_cuda(data, dtype_of<std::remove_const_t<T>>(), sizes, strides);
  }

  bool defined() const { return impl_ != nullptr; }
  DType dtype() const;
  Span<int64_t> sizes() const;
  Span<int64_t> strides() const;
  int64_t numel() const;
  bool is_contiguous() const;

  /// As in PyTorch. For a model that differentiates by an argument, and expects the caller to have set this.
  void set_requires_grad(bool on = true);

  /// The GPU that holds the elements, if one does.
  std::optional<int> cuda_device() const;
  /// The address there of the element at index zero, for work that is queued on the module's stream.
  void* cuda_data() const;
  /// This tensor if it is on the host, or else a copy that is. It waits for the GPU.
  Tensor cpu() const;

  /// A row-major copy on the host that owns its memory.
  Tensor clone() const;
  /// This tensor if it is row-major, or else a copy that is.
  Tensor contiguous() const;
  /// This tensor if it has the dtype, or else a row-major copy on the host that has.
  Tensor to(DType dtype) const;
  /// A view if the strides allow one, or else a copy on the host. One size may be -1.
  Tensor reshape(Span<int64_t> sizes) const;
  /// A view with the dimensions in this order.
  Tensor permute(Span<int64_t> order) const;
  /// Writes the elements to a tensor on the host with the same dtype and sizes, such as a borrowed one.
  void copy_to(const Tensor& destination) const;

  /// The element at index zero. Fails unless the tensor is on the host with the given dtype. Where the tensor
  /// is a view of a module's attribute, the pointer lasts until that module is next used.
  const void* data(DType dtype) const;
  template <class T>
  const T* data() const {
    return static_cast<const T*>(data(dtype_of<T>()));
  }
  /// The same, to write to. A weight that is reached this way stops being compiled as a constant.
  void* mutable_data(DType dtype);
  template <class T>
  T* mutable_data() {
    return static_cast<T*>(mutable_data(dtype_of<T>()));
  }

 private:
  friend struct Bridge;
  void* impl_ = nullptr;
};

/// An argument, result or attribute. Each `to_` function fails on a value of another kind.
class RUSHLIGHT_API Value {
 public:
  /// A named tuple is a Tuple, and so is an enum member: its name and its value.
  enum class Kind : uint8_t {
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
    Complex
  };

  /// None.
  Value() noexcept;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number) noexcept : Value() {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    set(static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, Wide>>(number));
  }
  Value(Tensor tensor) noexcept;
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  Value(std::nullptr_t) noexcept : Value() {}
  static Value tuple(Span<Value> items);
  static Value list(Span<Value> items);
  static Value dict(Span<std::pair<Value, Value>> items);

  Value(const Value& other) noexcept;
  Value(Value&& other) noexcept;
  Value& operator=(Value other) noexcept;
  ~Value();

  Kind kind() const noexcept;
  bool is_none() const noexcept { return kind() == Kind::None; }
  bool to_bool() const;
  int64_t to_int() const;
  /// Takes any number.
  double to_double() const;
  Tensor to_tensor() const;
  /// Lasts as long as the value.
  std::string_view to_string() const;

  /// The length of a tuple, list or dict.
  size_t size() const;
  /// An item of a tuple or list, or a dict's value, by position.
  Value operator[](size_t index) const;
  /// A dict's key by position.
  Value key(size_t index) const;
  /// A dict's value by key.
  Value at(const Value& key) const;

  /// What a script's `print` would show.
  std::string text() const;

 private:
  friend struct Bridge;
  void set(bool flag) noexcept;
  void set(int64_t integer) noexcept;
  void set(double real) noexcept;

  alignas(8) std::array<std::byte, 16> impl_;
};

/// Gets one value for each argument in the schema, defaults included. Returns the result, a tuple of several,
/// or None. It must not keep an argument's tensor, or call the module that is calling it.
using OperatorFunction = std::function<Value(Span<Value> arguments)>;

/// Registers an operator for the models that are loaded from now on, by a schema such as
/// "lib::add_(Tensor(a!) total, Tensor x) -> ()". `derivative` maps an argument's name to a script expression
/// for its gradient: {{"x", "grad * 2"}}. `shape` is a script expression for tensors with the sizes and
/// dtypes of the results: "empty_like(x)".
RUSHLIGHT_API void register_operator(std::string_view schema, OperatorFunction function,
                                     const std::map<std::string, std::string>& derivative = {},
                                     std::string_view shape = {});

/// Something that the executor has done. docs/experiments.md lists the kinds and their fields.
struct Event {
  std::string kind;  ///< Such as "compile" or "guard_failure".
  std::string json;  ///< The whole event, as one line of the log.
};

struct Options {
  /// The most threads that a call may use.
  int threads = 1;
  /// Or "cuda", "cuda:1".
  std::string device = "cpu";
  /// The seed of the random stream. Without one, it comes from the system.
  std::optional<uint64_t> seed;
  /// Or "interpreter": never profile or specialize.
  std::string tier = "auto";
  /// Or "amx", "avx512", "avx2", "neon".
  std::string isa = "auto";
  /// How many calls are profiled before each version is compiled.
  int profile_runs = 2;
  /// Compiles on another thread, while calls go on interpreted. Off, the call after the profiled ones
  /// compiles.
  bool background_compile = true;
  /// The path of a saved profile, which is compiled while loading.
  std::string profile;
  /// The names of compiler passes to leave out.
  std::vector<std::string> disable_passes;
  /// Leaves random draws to the interpreter, with the same results.
  bool fallback_random = false;
  /// Dropout saves its place in the random stream for the backward pass, and not its mask.
  bool lowmem_dropout = true;
  /// The most bytes that the module's weights, state, temporaries and unreleased results may take.
  /// Loading or a call that needs more fails. Each clone may take as much again.
  std::optional<uint64_t> memory_limit;

  // For experiments, which docs/experiments.md describes.

  /// By name, such as {{"max_versions", 2}}.
  std::map<std::string, int64_t> thresholds;
  /// Makes runs repeat exactly: no other thread compiles, the seed is 0 unless given, and events have no
  /// times.
  bool deterministic = false;
  /// The chance with which each guard fails on purpose.
  double guard_failure_rate = 0;
  /// The paths of an event log in JSON Lines, and of a trace for Perfetto.
  std::string event_log, trace;
  /// Runs at the end of a call, on the caller's thread, once for each event that it has not seen yet.
  std::function<void(const Event&)> on_event;
  /// Names generated code for Linux's perf.
  bool perf_map = false;
  /// Custom passes; see <rushlight/ir.hpp>.
  std::vector<std::shared_ptr<ir::Pass>> passes;
};

/// Running totals over all methods of one module. See also Module::compiled_calls.
struct Stats {
  uint64_t calls = 0;
  uint64_t optimized_calls = 0;  ///< Passed their entry guards and ran a specialized graph.
  uint64_t guard_failures = 0;
  uint64_t versions = 0;         ///< Specialized graphs compiled.
  uint64_t kernel_launches = 0;  ///< Generated kernels run.
  uint64_t interpreted_ops = 0;  ///< Tensor operators, views apart, run by the interpreter's own kernels.
  uint64_t host_fallbacks = 0;   ///< Operators on device tensors that went through the host.
  uint64_t allocations = 0;      ///< Tensor buffers taken from the heap or the GPU's driver.
  uint64_t saved_bytes = 0;      ///< Tensor bytes kept for backward passes.
};

/// A position in the random stream. The offset counts 32-bit words.
struct RngState {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

/// Each is None where no output that was given a gradient depends on it.
struct Gradients {
  /// In the order in which they were asked for. A tuple, list or dict gets one of the same shape.
  std::vector<Value> inputs;
  /// By dotted name. One that was saved with `requires_grad=False` has None.
  std::vector<std::pair<std::string, Value>> parameters;
};

/// One recorded call, which keeps its module alive.
class RUSHLIGHT_API Recording {
 public:
  const Value& result() const { return result_; }
  /// Takes a gradient or None for each output, any number of times. The outputs are the result, or else the
  /// items of its tuples, lists and dicts in order. Fails if a parameter that it needs has been updated
  /// since.
  Gradients backward(Span<Value> gradients, bool with_parameters = true) const;

 private:
  friend class Method;
  Recording() = default;

  Value result_;
  std::shared_ptr<core::Pullback> pullback_;
};

/// One method of one module, which it keeps alive.
class RUSHLIGHT_API Method {
 public:
  /// Arguments that are left out at the end take their defaults.
  Value call(Span<Value> arguments) const;
  template <class... Ts>
  Value operator()(Ts&&... arguments) const {
    return call(std::array<Value, sizeof...(Ts)>{Value(std::forward<Ts>(arguments))...});
  }

  /// Calls the method, and copies each tensor of the result to one of `outputs`, in order. If one of them
  /// does not fit, none is written, though the call has been made.
  void call_into(Span<Value> arguments, Span<Tensor> outputs) const;

  /// Compiles now, so that the next call with such arguments is optimized. It calls the method a few times on
  /// copies: the module, its counters and the arguments stay as they are, but prints and custom operators
  /// run.
  void prepare(Span<Value> arguments) const;

  /// Calls the method, and records what is needed for gradients. `inputs` are the positions of the arguments
  /// that want one; by default those that are floating-point tensors.
  Recording vjp(Span<Value> arguments, std::optional<std::vector<int64_t>> inputs = std::nullopt) const;

  /// Such as "forward(x: Tensor, sr: int = 16000) -> Tensor".
  std::string signature() const;
  /// IR text at the stage "source", "profiled", "optimized" or "backward", or the kernels' "assembly".
  std::string graph(std::string_view stage = "optimized") const;
  /// A report for people on this method's calls so far. Given arguments, it first does what `prepare` does,
  /// and times the kernels in a few more calls on copies. `in_full` keeps every row, region and listing.
  std::string explain(Span<Value> arguments = {}, bool in_full = false) const;

 private:
  friend class Module;
  Method(std::shared_ptr<core::Instance> instance, const core::Entry& entry);

  std::shared_ptr<core::Instance> instance_;
  const core::Entry* entry_;
};

/// A handle on a loaded model and its state. Any thread may use it, and calls take turns; to run
/// them side by side, give each thread a `clone`. Results may outlive the module.
class RUSHLIGHT_API Module {
 public:
  /// Loads a TorchScript or torch.export archive, script source or IR text, known by its contents.
  static Module load(const std::string& path, const Options& options = {});
  /// The bytes are not needed afterwards.
  static Module load_from_memory(const void* bytes, size_t size, const Options& options = {});

  /// Calls `forward`.
  template <class... Ts>
  Value operator()(Ts&&... arguments) {
    return call("forward", std::array<Value, sizeof...(Ts)>{Value(std::forward<Ts>(arguments))...});
  }
  Value call(std::string_view method, Span<Value> arguments = {});
  Method method(std::string_view name) const;
  std::vector<std::string> method_names() const;

  /// For `forward`.
  void prepare(Span<Value> arguments = {}) { method("forward").prepare(arguments); }
  /// Returns when nothing is being compiled for this module or its clones.
  void wait_for_compiler() const;
  /// Writes what this module and its clones have learnt, for `Options::profile`.
  void save_profile(const std::string& path) const;

  /// Writes a TorchScript archive with the present state and the extra files, which PyTorch can load too. The
  /// file is replaced whole or not at all. Only for a module that came from such an archive.
  void save(const std::string& path) const;

  /// Makes the call in progress, if there is one, throw Interrupted within a fraction of a second.
  /// Never waits: any thread or signal handler may use it.
  void interrupt() noexcept;

  /// Shares the code and, until either side writes them, the weights. Has its own state and seed.
  Module clone() const;
  void train(bool on = true);
  void eval() { train(false); }

  /// Snapshots by dotted name: neither later calls nor writes to them affect the other side.
  std::vector<std::pair<std::string, Tensor>> parameters() const;
  /// A snapshot of an attribute such as "encoder.0.weight".
  Value get_attribute(std::string_view name) const;
  /// Checks the type and copies the data.
  void set_attribute(std::string_view name, const Value& value);
  /// What was saved with `_extra_files`. Lasts as long as the module.
  const std::map<std::string, std::string>& extra_files() const;

  RngState rng_state() const;
  void set_rng_state(RngState state);
  /// Queues later calls on this `cudaStream_t`, after the earlier ones. It must outlive the module and its
  /// results.
  void set_cuda_stream(void* stream);
  Stats stats() const;
  /// The optimized calls in which no operator was interpreted. It is not in Stats, whose size is built into
  /// hosts.
  uint64_t compiled_calls() const;
  /// A report for people: whether calls are compiled, why not, and where the time goes. Without arguments it
  /// covers all methods, and calls none. With them it is Method::explain for `forward`.
  std::string explain(Span<Value> arguments = {}, bool in_full = false) const;
  /// The operators and features that the model mentions and Rushlight lacks. Only a call that
  /// reaches one fails.
  std::vector<std::string> missing_operators() const;

 private:
  explicit Module(std::shared_ptr<core::Instance> instance);

  std::shared_ptr<core::Instance> instance_;
};

}  // namespace rushlight
