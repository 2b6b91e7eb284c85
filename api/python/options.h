#pragma once

#include <nanobind/nanobind.h>

namespace rushlight::core {

void define_options(nanobind::module_& python);

}  // namespace rushlight::core
