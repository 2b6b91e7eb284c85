#pragma once

#include <optional>

#include "api/python/numpy_api.h"
#include "runtime/value/tensor.h"

// NumPy arrays and their kin, to and from tensors.

namespace rushlight::core {

/// The elements of a Python object.
struct Memory {
  void* first;
  Layout layout;
  bool writable;
  nb::object keeper;
  /// Where the elements had to be copied to be readable, the array that they came from.
  nb::object copied_from{};
};

/// Call it once, before anything below.
void prepare_arrays();

/// Of a NumPy array or scalar, or of anything with the buffer protocol or DLPack.
std::optional<Memory> memory_of(nb::handle object);

/// An array over a tensor that lies in the memory of `keeper`.
nb::object array_over(const Tensor& tensor, nb::handle keeper, bool writable);

/// An array that keeps the tensor's own storage alive.
nb::object array_of(const Tensor& tensor, bool writable);

}  // namespace rushlight::core
