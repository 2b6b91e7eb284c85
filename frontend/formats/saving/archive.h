#pragma once

#include "frontend/formats/saving/pickler.h"
#include "frontend/program/program.h"

namespace rushlight::core {

/// The bytes of a TorchScript archive with this code, and the present state of `root`.
std::string write_torchscript(const ArchivedCode& code, const Value& root,
                              const std::map<std::string, std::string>& extra_files,
                              const GetState& get_state);

}  // namespace rushlight::core
