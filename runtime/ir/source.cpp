#include "runtime/ir/source.h"

#include <fmt/core.h>

#include <algorithm>

namespace rushlight::core {

std::string to_string(const Location& location) {
  const Source& source = *location.source;
  const std::string_view before = std::string_view(source.text).substr(0, location.offset);
  std::string text = fmt::format("{}:{}", source.name, std::ranges::count(before, '\n') + 1);
  if (location.function) text += " in " + *location.function;
  const std::string original = source.find_original ? source.find_original(location.offset) : "";
  return original.empty() ? text : fmt::format("{} (written at {})", text, original);
}

}  // namespace rushlight::core
