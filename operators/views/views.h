#pragma once

#include "runtime/ir/operator.h"

namespace rushlight::core {

// The views that also have a form which changes a tensor's shape in place. That form uses N = int64_t.
template <class N>
Value transpose_view(const Args& args);
template <class N>
Value matrix_transpose_view(const Args& args);
template <class N>
Value unsqueeze_view(const Args& args);
/// Takes (self), (self, dim) and (self, dims).
template <class N>
Value squeeze_view(const Args& args);
Value strided_view(const Args& args);

Value permuted(const Tensor& self, const Shape& order);
/// The same elements under other sizes, of which one may be -1. Null where the strides do not allow it.
TensorRef try_view(const Tensor& self, const Shape& given);

}  // namespace rushlight::core
