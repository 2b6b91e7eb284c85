#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// The graph in TorchScript's text form. With `keep_names` off, values are numbered in order, so
/// that graphs of the same structure print alike.
std::string to_string(const Graph& graph, bool keep_names = true);

/// As IR text spells it: "int[]", "Tensor?", "Float(2, 3, strides=[3, 1])".
std::string ir_text_of(const Type& type);

}  // namespace rushlight::core
