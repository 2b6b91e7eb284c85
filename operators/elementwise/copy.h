#pragma once

#include "runtime/ir/operator.h"
#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// Raises every error of `copy_` that the layouts alone decide.
template <class N>
void check_copy(const BasicLayout<N>& destination, const BasicLayout<N>& source);

/// Broadcasts and converts `source` into `destination`, as if it were read whole first.
void copy_elements(const Tensor& destination, const Tensor& source);

/// The same as a kernel, from buffer 0 to buffer 1, which must not overlap. Refuses complex128.
Kernel copy_kernel(const SymbolicLayout& destination, const SymbolicLayout& source);

/// A new row-major tensor with these elements.
TensorRef contiguous_copy(const Tensor& source, DType dtype);

/// Whether the operator only allocates, leaving its result uninitialized.
bool only_allocates(const Operator& op);

}  // namespace rushlight::core
