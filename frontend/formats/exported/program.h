#pragma once

#include "frontend/formats/exported/json.h"
#include "frontend/program/program.h"

namespace rushlight::core::exported {

/// Gives a parameter, buffer or constant by its dotted name. A subclass of Tensor that wraps other tensors
/// is a dict of those.
using TensorFinder = std::function<Value(const std::string& name)>;

/// Makes a module whose `forward` is the exported program. Its attributes have dotted names.
Model model_from_program(const Json& program, const TensorFinder& find_tensor);

}  // namespace rushlight::core::exported
