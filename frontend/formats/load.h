#pragma once

#include "frontend/formats/torch_pickle.h"

namespace rushlight::core {

/// Loads a TorchScript or torch.export archive, script source or IR text, whichever the contents are.
Model load_model(const Input& input, const RunMethod& run_method);

/// The arguments for `forward` that a torch.export archive keeps as an example.
std::optional<Values> load_sample_arguments(const Input& input);

}  // namespace rushlight::core
