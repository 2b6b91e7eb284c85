#pragma once

#include <nanobind/ndarray.h>

#include "api/python/numpy_api.h"
#include "runtime/value/tensor.h"

// Conversions between tensors and NumPy arrays, buffers or DLPack objects.

namespace rushlight::core {

class Instance;

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool contains(uintptr_t address) const { return address >= begin && address < end; }
};

/// The elements of a Python object.
struct Memory {
  void* first = nullptr;
  Layout layout;
  bool writable = false;
  bool is_on_gpu = false;
  nb::object keeper;
  /// Where the elements had to be copied to be readable, the array or torch tensor that they came from.
  nb::object copied_from;
  /// The addresses of that torch tensor's storage, which other arguments may share.
  AddressRange shared_with_others;
};

/// Call it once, before anything below.
void prepare_arrays();

/// Describes an object's elements in an empty Memory. It is an output parameter because moving a layout is
/// slow compared with a small call. Returns false unless the object is a NumPy array or scalar, or supports
/// the buffer protocol or DLPack. An array on a GPU is synchronized with the instance's stream.
bool find_memory(nb::handle object, Memory& memory, const Instance& instance);

/// Overwrites a Memory's `copied_from` with the elements in its `keeper`.
void copy_back(nb::handle original, nb::handle copy);

nb::dlpack::dtype dlpack_type_of(DType dtype);

/// An array over a tensor that lies in the memory of `keeper`.
nb::object array_over(const Tensor& tensor, nb::handle keeper, bool writable);

/// An array that keeps the tensor's own storage alive. `is_shared` says that something besides the
/// caller reaches the tensor.
nb::object array_of(const Tensor& tensor, bool writable, bool is_shared);

/// If something else still holds this result of `array_of`, pins its bytes so that they stay valid even if
/// the storage is resized or freed.
void pin_if_kept(nb::handle array) noexcept;

}  // namespace rushlight::core
