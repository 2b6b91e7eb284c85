#include "runtime/support/error.h"

namespace rushlight::core {

void throw_error(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

void throw_unsupported(fmt::string_view format, fmt::format_args args) {
  throw Unsupported(fmt::vformat(format, args));
}

void throw_internal(std::string_view what) {
  throw InternalError(fmt::format("a bug in Rushlight: {}", what));
}

}  // namespace rushlight::core
