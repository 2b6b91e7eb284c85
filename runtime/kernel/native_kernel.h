#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// A kernel that is written in C++, for work that a loop nest cannot express: scans, sorting, compaction and
/// elimination. It is called like generated code, on planned memory, and allocates nothing.
struct NativeKernel {
  /// The buffers are the operands, the results and the scratch memory. It may throw an Error, and should poll
  /// for interrupts.
  using Entry = void (*)(void* const* buffers, const int64_t* parameters);
  static constexpr size_t most_buffers = 6;
  static constexpr size_t most_parameters = 16;

  Entry entry = nullptr;
  /// The dense layouts in which it reads the operator's first arguments, and writes all the results. Tensors
  /// with other dtypes or strides are copied.
  SmallVector<SymbolicLayout, 2> operands{};
  SmallVector<SymbolicLayout, 2> results{};
  Sizes parameters{};
  Size scratch_bytes = 0;
  bool can_fail = true;  ///< Whether some elements make it throw.
};

/// Adapts a function of one operand and one result to NativeKernel::Entry.
template <void (*function)(const void* operand, void* result, void* scratch, const int64_t* parameters)>
void unary_entry(void* const* buffers, const int64_t* parameters) {
  function(buffers[0], buffers[1], buffers[2], parameters);
}

inline SymbolicLayout row_major(const Tensor& tensor, DType dtype) {
  return SymbolicLayout::contiguous(dtype, tensor.symbolic_layout().sizes);
}

/// Whether a tensor is proven to have its elements where the layout `wanted`, of the same sizes, has them.
inline bool lies_like(const SymbolicLayout& layout, const SymbolicLayout& wanted) {
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    if (!layout.sizes[dim].is(1) && !same(layout.strides[dim], wanted.strides[dim])) return false;
  }
  return layout.dtype == wanted.dtype;
}

/// The payload of rl::NativeLaunch.
struct NativeLaunch final : TimedKernel {
  NativeKernel kernel;

  std::string summary() const override {
    return fmt::format("kernel=\"{}\", parameters={}", label, to_string(kernel.parameters));
  }
};

}  // namespace rushlight::core
