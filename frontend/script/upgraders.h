#pragma once

#include "frontend/script/overloads.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

/// The operator that does what a call of `torch.name` meant in an archive of this version, or "" if
/// its meaning has not changed since.
std::string_view find_upgrader(std::string_view name, int version, const Arguments& arguments);

}  // namespace rushlight::core
