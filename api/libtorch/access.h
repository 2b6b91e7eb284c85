#pragma once

#include <rushlight/libtorch/module.h>

#include <rushlight/eager.hpp>

namespace rushlight::libtorch::detail {

/// Converts between libtorch's types and Rushlight's handles inside them.
struct Access {
  static_assert(sizeof(IValue) == sizeof(Value) && sizeof(Tensor) == sizeof(rushlight::Tensor));

  static const rushlight::Tensor& inside(const Tensor& tensor) { return tensor.handle_; }
  static const eager::Module& inside(const jit::Module& module) { return module.handle(); }
  static const Value& inside(const IValue& value) { return value.value_; }
  static Span<Value> inside(ArrayRef<IValue> values) {
    return {reinterpret_cast<const Value*>(values.data()), values.size()};
  }
  static ArrayRef<IValue> outside(Span<Value> values) {
    return ArrayRef<IValue>(reinterpret_cast<const IValue*>(values.begin()), values.size());
  }
  static Tensor& outside(rushlight::Tensor& tensor) { return reinterpret_cast<Tensor&>(tensor); }

  static Tensor wrap(rushlight::Tensor handle) {
    Tensor tensor;
    tensor.handle_ = std::move(handle);
    return tensor;
  }
  static IValue wrap(Value handle) {
    IValue value;
    value.value_ = std::move(handle);
    return value;
  }
  static jit::Module wrap(eager::Module handle) {
    jit::Module module;
    module.handle_ = std::make_shared<const eager::Module>(std::move(handle));
    return module;
  }
};

[[noreturn]] void refuse(const std::string& message);

/// Runs `work`, and turns Rushlight's exceptions into libtorch's.
template <class Thrown = Error, class Work>
decltype(auto) translated(const Work& work) {
  try {
    return work();
  } catch (const Unsupported& error) {
    throw NotImplementedError(error.what());
  } catch (const rushlight::Error& error) {
    throw Thrown(error.what());
  }
}

/// Refuses a device that is neither the CPU nor a GPU.
eager::Gpu gpu_of(Device device);

}  // namespace rushlight::libtorch::detail
