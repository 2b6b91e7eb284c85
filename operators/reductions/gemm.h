#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/value/dtype.h"

namespace rushlight::core {

/// Rows that are dense, `row_stride` elements apart.
struct MatrixRef {
  const std::byte* first;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
};

/// Writes the row-major product of `a` and `b`, or of `a` and `b`'s transpose. For I64, F32 and F64.
void gemm(DType dtype, std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b);

}  // namespace rushlight::core
