#pragma once

#include "frontend/formats/torch_pickle.h"

namespace rushlight::core {

/// Loads a TorchScript archive whose root folder has been entered. The model keeps nothing of the zip.
Model load_torchscript(ZipReader& zip, const RunMethod& run_method);

}  // namespace rushlight::core
