#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/ir/schema.h"

namespace rushlight::core {

/// An operator's schema as libtorch spells it in C++.
struct CppSignature {
  struct Parameter {
    std::string type;
    std::string name;
    std::string default_value{};  ///< Empty if it has none.
  };

  /// Nothing if the operator has nothing to do with tensors, or has a type that C++ lacks.
  static std::optional<CppSignature> of(const Schema& schema);

  /// The overloads that libtorch has where a schema here makes do with defaults. It may be just this one.
  std::vector<CppSignature> overloads() const;

  std::string name;
  std::string result;
  std::vector<Parameter> parameters;
  /// An expression for each of the schema's parameters.
  std::vector<std::string> operands;
  /// The parameter that is written and returned, if there is one.
  std::string target;
  /// Whether the last few of the schema's parameters have become one TensorOptions.
  bool has_options = false;
};

}  // namespace rushlight::core
