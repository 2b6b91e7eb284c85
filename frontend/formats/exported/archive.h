#pragma once

#include "frontend/formats/zip.h"
#include "frontend/program/program.h"

// What torch.export.save writes. The zip has been entered at the archive's root.

namespace rushlight::core::exported {

Model load_archive(ZipReader& zip);

/// The example that it was exported with: the positional arguments, and then the keywords' values.
std::optional<Values> read_sample_arguments(ZipReader& zip);

}  // namespace rushlight::core::exported
