#pragma once

#include <new>

#include "api/include/rushlight/rushlight.hpp"
#include "runtime/value/value.h"

namespace rushlight {

/// Converts between the public handles and the core's types inside them.
struct Bridge {
  static_assert(sizeof(core::Value) <= sizeof(Value) && alignof(Value) % alignof(core::Value) == 0);

  static const core::Value& inside(const Value& value) {
    return *std::launder(reinterpret_cast<const core::Value*>(value.impl_.data()));
  }
  static core::Value& inside(Value& value) { return const_cast<core::Value&>(inside(std::as_const(value))); }
  /// Throws the public Error for an undefined tensor.
  static core::Tensor& inside(const Tensor& tensor);
  static core::Value release(Tensor& tensor) {
    return {core::Value::Tag::Tensor, static_cast<core::Tensor*>(std::exchange(tensor.impl_, nullptr))};
  }

  // A handle holds the core's value and nothing else, so either can be seen in place as the other.
  static_assert(sizeof(core::Value) == sizeof(Value) && sizeof(core::TensorRef) == sizeof(Tensor));
  static std::span<const core::Value> inside(Span<Value> values) {
    return {reinterpret_cast<const core::Value*>(values.begin()), values.size()};
  }
  static Span<Value> outside(std::span<const core::Value> values) {
    return {reinterpret_cast<const Value*>(values.data()), values.size()};
  }
  static Tensor& outside(core::TensorRef& tensor) { return reinterpret_cast<Tensor&>(tensor); }

  static Value wrap(core::Value inner) {
    Value value;
    inside(value) = std::move(inner);
    return value;
  }
  static Tensor wrap(core::TensorRef inner) {
    Tensor tensor;
    tensor.impl_ = inner.leak();
    return tensor;
  }
};

/// Rethrows the exception being handled as one of the public exception types.
[[noreturn]] void rethrow_in_public();

template <class Work>
decltype(auto) in_public(const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_in_public();
  }
}

/// The pool for the handles that this thread makes between calls, so that making them anew for
/// each call stays off the heap. Null once the thread is ending.
core::Pool* thread_pool();

template <class Work>
decltype(auto) in_thread_pool(const Work& work) {
  const core::Pool::Scope scope(thread_pool());
  return in_public(work);
}

}  // namespace rushlight
