#pragma once

#include <random>
#include <stdexcept>

#include "runtime/ir/type.h"

namespace rushlight::core {

/// A command line that makes no sense, as opposed to a model or call that fails.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads one argument of a method: a literal, a .npy file, or a backward plan such as "randn:1x47".
/// `wanted` may be null. Where it is `str`, the text needs no quotes.
Value parse_argument(std::string_view text, const Type* wanted, std::mt19937_64& random);

}  // namespace rushlight::core
