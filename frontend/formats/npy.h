#pragma once

#include <vector>

#include "frontend/formats/input.h"
#include "runtime/value/tensor.h"

namespace rushlight::core {

/// Reads a NumPy array of format 1, 2 or 3. One in Fortran order keeps its strides.
TensorRef read_npy(const Input& input);

using NamedTensors = std::vector<std::pair<std::string, TensorRef>>;

/// Writes what `numpy.load` reads. The tensors are contiguous and not bfloat16, which NumPy lacks.
void write_npz(const std::string& path, const NamedTensors& tensors);

}  // namespace rushlight::core
