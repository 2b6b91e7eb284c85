#pragma once

#include "api/python/numpy_api.h"

namespace rushlight::core {

/// Adds Error and its subclasses to the module, and has nanobind raise them.
void define_errors(nb::module_& module);

/// Makes the exception in flight Python's current error, for code that nanobind does not call.
void raise_in_python() noexcept;

}  // namespace rushlight::core
