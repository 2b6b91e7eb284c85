#pragma once

#include "runtime/ops/operator.h"

// The views that also have a form which changes a tensor's shape in place.

namespace rushlight::core {

Value transpose_view(const Args& args);
Value matrix_transpose_view(const Args& args);
Value unsqueeze_view(const Args& args);
/// Takes (self), (self, dim) and (self, dims).
Value squeeze_view(const Args& args);
Value strided_view(const Args& args);

}  // namespace rushlight::core
