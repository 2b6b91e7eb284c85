#pragma once

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Makes another dimension of a temporary the innermost where the kernels that use it then cost less, as
/// channels do between convolutions. Run after fuse_kernels and before pack_weights.
void choose_layouts(Graph& graph, const Backend& backend);

}  // namespace rushlight::core
