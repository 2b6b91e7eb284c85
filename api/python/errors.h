#pragma once

#include "api/python/numpy_api.h"
#include "runtime/support/error.h"

namespace rushlight::core {

/// A Python exception on its way through the script's frames. It becomes the `__cause__`.
class CausedError : public Error {
 public:
  CausedError(const std::string& message, const std::exception_ptr& given) : Error(message), cause(given) {}
  std::exception_ptr cause;
};

/// Adds Error and its subclasses to the module, and has nanobind raise them.
void define_errors(nb::module_& module);

/// Makes the exception in flight Python's current error, for code that nanobind does not call.
void raise_in_python() noexcept;

}  // namespace rushlight::core
