#pragma once

#include "api/include/rushlight/rushlight.hpp"

namespace rushlight {

/// Copies the tensors in `result` to the caller's, in order: all of them, or none if one does not fit.
void write_outputs(const Value& result, Span<Tensor> outputs);

}  // namespace rushlight
