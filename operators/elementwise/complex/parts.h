#pragma once

#include "runtime/kernel/expr.h"
#include "runtime/kernel/portable_map.h"
#include "runtime/value/tensor.h"

// Access to complex elements from code that handles only real numbers. The interpreter treats the real and
// the imaginary parts as two buffers. A generated kernel moves a complex64 element as one 64-bit word, so
// that its offsets count whole elements as elsewhere, and fusion can forward its stores to loads.

namespace rushlight::core {

/// A number in a kernel that is being built.
struct ComplexExpr {
  Expr re;
  Expr im = {};  ///< Absent for a real number.

  bool is_real() const { return im.id() == Instruction::absent; }
};

/// The value that a tensor of `dtype` would hold. A real dtype other than bool takes the real part.
ComplexExpr cast(ComplexExpr number, DType dtype);

/// A view of a complex tensor's real (0) or imaginary (1) parts.
TensorRef part_of(const Tensor& tensor, int part);

using StridedBuffers = SmallVector<Strided, 6>;

/// Appends one buffer for real elements, and two for complex ones.
void append_parts(StridedBuffers& buffers, const void* first, DType dtype, Shape strides);
/// These use the buffers from `append_parts`, starting at number `next`, and advance `next`.
ComplexExpr load_parts(BodyBuilder& builder, int& next, DType dtype);
void store_parts(ComplexExpr number, int& next, DType dtype);

/// No register holds a complex128 element.
constexpr bool fits_in_kernels(DType dtype) { return dtype != DType::C128; }
/// The access has the tensor's own dtype, which must fit in kernels.
ComplexExpr load_packed(BodyBuilder& builder, Access access);
/// The word for a complex64 number.
Expr packed(ComplexExpr number);

}  // namespace rushlight::core
