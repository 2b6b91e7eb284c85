#pragma once

// The JSON's "arguments": each is a literal, the name of a value in the graph, or a list of these.

#include "frontend/formats/exported/json.h"
#include "runtime/ir/type.h"

namespace rushlight::core::exported {

struct Argument {
  enum class Kind : uint8_t { Literal, Name, List, WideInteger };

  Kind kind;
  TypePtr type;
  Value literal{};  ///< For an integer that no int can hold, the nearest float.
  std::string name{};
  std::vector<Argument> items{};
  std::optional<uint64_t> bits{};  ///< The bits of such an integer, if it fits in 64.
};

/// Fails for graphs, operators and native objects, which cannot be values.
Argument read_argument(const Json& json);
std::vector<Argument> read_arguments(const Json& list);

DType read_dtype(const Json& code);

}  // namespace rushlight::core::exported
