#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/ir/type.h"

namespace rushlight::core {

struct Parameter {
  std::string name;
  TypePtr type;
  std::optional<Value> default_value{};
  bool keyword_only = false;
  bool written = false;  ///< Marked `(a!)`.
  int repeat = 0;        ///< The 2 of `int[2]`: a lone number stands for a list of this many.
};

/// The signature of an operator or a script function.
struct Schema {
  std::string name;  ///< "aten::add" for an operator; overloads share it.
  std::vector<Parameter> parameters;
  std::vector<TypePtr> results;
  bool variadic = false;  ///< Any number of further arguments may follow.
};

/// Reads PyTorch's notation: "aten::add(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor".
/// ScalarType, Layout, MemoryFormat and SymInt mean int; t, t1, k and v are type variables.
Schema parse_schema(std::string_view text);

/// As a user would write it in script: "forward(x: Tensor, sr: int = 16000) -> Tensor".
std::string to_string(const Schema& schema);

}  // namespace rushlight::core
