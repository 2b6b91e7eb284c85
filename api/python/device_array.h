#pragma once

#include "api/python/arrays.h"

namespace rushlight::core {

/// A tensor on a GPU, which other libraries take through DLPack.
struct DeviceArray {
  TensorRef tensor;
  nb::object keeper;  ///< Keeps the memory alive, if it is borrowed.
};

void define_device_array(nb::module_& python);

}  // namespace rushlight::core
