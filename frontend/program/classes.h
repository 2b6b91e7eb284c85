#pragma once

#include "frontend/script/globals.h"

namespace rushlight::core {

/// The type that a class statement defines, complete but for its methods. A named tuple keeps its
/// fields' defaults in `constants`.
std::shared_ptr<Type> evaluate_class(const Stmt& definition, std::string name, Globals& globals);

}  // namespace rushlight::core
