#pragma once

#include "frontend/script/globals.h"

namespace rushlight::core {

/// The type that a class statement defines, complete but for its methods. A named tuple keeps its
/// fields' defaults in `constants`.
std::shared_ptr<Type> evaluate_class(const Stmt& definition, std::string name, Globals& globals);

/// Refuses the classes that libtorch implements in C++, which no archive holds the code of.
void refuse_native_class(std::string_view path);

}  // namespace rushlight::core
