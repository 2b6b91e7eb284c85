#pragma once

#include "api/python/numpy_api.h"

namespace rushlight::core {

/// Adds `register_operator` to the module.
void define_operators(nb::module_& python);

}  // namespace rushlight::core
