#include "operators/reductions/lines.h"

namespace rushlight::core {

Sizes line_parameters(const Tensor& tensor, int64_t dim) {
  const int64_t along = wrap_dim(dim, tensor.rank());
  Sizes parameters{1, 1, 1};
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const Size size = tensor.symbolic_size(axis);
    if (size.is(0)) return {0, 0, 0};
    parameters[static_cast<size_t>(axis >= along) + static_cast<size_t>(axis > along)] *= size;
  }
  return parameters;
}

}  // namespace rushlight::core
