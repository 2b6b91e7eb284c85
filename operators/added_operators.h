#pragma once

// The operators that are added while the program runs. `find_operators` finds them too.

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Replaces any other with the same name and `overload`. It must never be destroyed.
void add_operator(const Operator& op, const std::string& overload);

/// Empty for a name that has not been added. What is returned never changes.
const std::vector<const Operator*>& find_added_operators(std::string_view name);

}  // namespace rushlight::core
