#pragma once

#include <random>
#include <stdexcept>

#include "runtime/ir/schema.h"

namespace rushlight::core {

/// A command line that makes no sense, as opposed to a model or call that fails.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CallArguments {
  Values positional;
  std::vector<std::pair<std::string, Value>> keywords{};
};

/// Reads a method's arguments. Each text is a literal, a NumPy file, or a tensor to make, such as
/// "randn:1x47". For a `str` parameter it needs no quotes. A .npz gives several arguments, by name if it has
/// the parameters' names.
CallArguments parse_arguments(std::span<const std::string> texts, std::span<const Parameter> parameters,
                              std::mt19937_64& random);

}  // namespace rushlight::core
