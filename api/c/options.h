#pragma once

#include "api/include/rushlight/rushlight.hpp"

namespace rushlight::c {

/// Reads "name=value" strings. A threshold goes by its own name, as in "max_versions=2".
Options parse_options(const char* const* settings);

}  // namespace rushlight::c
