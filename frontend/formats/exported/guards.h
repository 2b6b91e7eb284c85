#pragma once

// A guard is a Python expression over the call's arguments, such as `L['x'].size()[0] % 2 == 0`.

#include "frontend/formats/exported/tree.h"

namespace rushlight::core::exported {

/// An argument of the call, or a part of one.
struct ArgumentPart {
  const Tree* tree;
  size_t first_leaf;  ///< Among the leaves of all arguments.
};

using NamedArguments = std::vector<std::pair<std::string, ArgumentPart>>;

/// A graph from the leaves of all arguments to a bool. Fails, saying why, for what it cannot evaluate.
std::unique_ptr<Graph> compile_guard(std::string_view code, const NamedArguments& arguments,
                                     const std::vector<TypePtr>& leaves);

}  // namespace rushlight::core::exported
