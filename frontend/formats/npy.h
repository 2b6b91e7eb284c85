#pragma once

#include <vector>

#include "frontend/formats/input.h"
#include "runtime/value/tensor.h"

namespace rushlight::core {

/// Reads a NumPy array of format 1, 2 or 3. One in Fortran order keeps its strides.
TensorRef read_npy(const Input& input);

using NamedTensors = std::vector<std::pair<std::string, TensorRef>>;

/// Whether the file is a zip archive, as an .npz is.
bool is_npz(const Input& input);
/// The arrays of an .npz, in the order in which they were written.
NamedTensors read_npz(const Input& input);
/// One of them, without reading the others.
TensorRef read_npz(const Input& input, std::string_view name);

/// These write what `numpy.load` reads. The tensors are contiguous and not bfloat16, which NumPy lacks.
void write_npy(const std::string& path, const Tensor& tensor);
void write_npz(const std::string& path, const NamedTensors& tensors);

}  // namespace rushlight::core
