#pragma once

#include <string>

#include "runtime/ir/function.h"

namespace rushlight::core {

/// The function of one def, in the dialect of the operators' own script. It lasts as long as the process.
/// Errors give `title` as its file's name.
const Function& define_library_function(std::string title, std::string def);

}  // namespace rushlight::core
