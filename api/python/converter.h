#pragma once

#include "api/instance/call.h"
#include "api/python/arrays.h"

namespace rushlight::core {

/// An object of a script class, which Python can only pass back.
struct ScriptObject {
  std::shared_ptr<Instance> instance;  ///< Keeps the class's methods alive.
  Value value;
};

/// Converts values between Python and an instance, for one call or one access. The caller must hold the
/// instance's lock.
class Converter {
 public:
  /// With a call, arrays are lent to it and results are writable. Without, results are read-only snapshots.
  explicit Converter(const std::shared_ptr<Instance>& instance, Call* call = nullptr)
      : instance_(instance),
        call_(call),
        outer_(call != nullptr ? std::exchange(of_running_call_, this) : nullptr) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    if (call_ != nullptr) of_running_call_ = outer_;
  }

  /// The converter of this thread's innermost call, if there is one.
  static const Converter* of_running_call() { return of_running_call_; }
  const std::shared_ptr<Instance>& instance() const { return instance_; }
  /// What keeps the memory of a lent array alive.
  nb::handle keeper_of(const Storage& borrowed) const;

  /// `wanted`, if known, decides whether a NumPy scalar is a number or a tensor.
  Value from_python(nb::handle object, const Type* wanted = nullptr);
  /// `is_shared` says that the value lies in a container which something else holds too.
  nb::object to_python(const Value& value, bool is_shared = false) const;

  /// For arguments that had to be copied, copies the model's writes back to the original arrays. Fails if the
  /// copying hid a write that the model should have seen through another argument.
  void write_back() const;
  /// A rough measure of the work that the arguments ask for: their elements, lengths and magnitudes.
  uint64_t bulk() const { return bulk_; }

 private:
  struct Borrowed {
    nb::object source;
    Tensor* tensor;  ///< The call keeps it alive. A reference here would make it look stored.
    nb::object keeper;
    nb::object copied_from{};
    AddressRange shared_with_others{};
    uintptr_t address = 0;  ///< In the caller's own memory.

    bool was_written() const { return tensor->storage().version() != 0; }
  };

  Value tensor_from(nb::handle object);
  Value device_tensor_from(nb::handle source, nb::object array);
  Value integer_from(nb::handle object);
  Value string_from(nb::handle object);
  Value container_from(nb::handle object);
  nb::object tensor_to_python(const Tensor& tensor, bool is_shared) const;
  nb::object container_to_python(const Value& value, bool is_shared) const;

  const std::shared_ptr<Instance>& instance_;
  static inline thread_local const Converter* of_running_call_ = nullptr;
  Call* call_;
  const Converter* outer_;
  SmallVector<Borrowed, 4> borrowed_;
  uint64_t bulk_ = 0;
};

/// Text from a model need not be valid UTF-8.
nb::object to_python_text(std::string_view text);

}  // namespace rushlight::core
