// The definitions of the C interface's opaque types.
#pragma once

#include "api/c/boundary.h"
#include "runtime/support/small_vector.h"

struct rushlight_module {
  rushlight::Module module;
};

struct rushlight_method {
  rushlight::Method method;
};

struct rushlight_recording {
  rushlight::Recording recording;
};

struct rushlight_value {
  /// Allocates from the thread's pool, so that a hot call stays off the heap.
  static void* operator new(size_t bytes);
  static void operator delete(void* block) noexcept;

  rushlight::Value value;
};

namespace rushlight::c {

using OwnedValue = std::unique_ptr<rushlight_value>;
using Values = core::SmallVector<Value, 8>;

inline const Value& value_of(const rushlight_value* handle, std::string_view parameter = "value") {
  return need(handle, parameter).value;
}
Values values_of(rushlight_value* const* handles, size_t count, std::string_view parameter);

inline Span<Value> span_of(const Values& values) { return {values.data(), values.size()}; }

inline OwnedValue new_handle(Value value) { return OwnedValue(new rushlight_value{std::move(value)}); }

/// Implements a C function that returns one new handle, which wraps the result of `make`.
template <class Handle, class Make>
rushlight_status give_handle(Handle** result, const Make& make) noexcept {
  const auto work = [&] {
    Handle*& place = need(result, "result");
    place = new Handle{make()};
  };
  return guarded(work, result);
}

/// Takes pairs of a name and anything that makes a Value.
template <class Pairs>
Value dict_of(const Pairs& pairs) {
  return Value::dict(std::vector<std::pair<Value, Value>>(pairs.begin(), pairs.end()));
}

}  // namespace rushlight::c
