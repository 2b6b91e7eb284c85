#pragma once

#include "formats/torch_pickle.h"

namespace rushlight::core {

/// Loads a TorchScript archive, script source or IR text, whichever the contents are.
Model load_model(const Input& input, const RunMethod& run_method);

}  // namespace rushlight::core
