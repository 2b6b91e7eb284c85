#pragma once

#include <gmock/gmock.h>

namespace rushlight::core {

/// Matches a text that has these parts, one after another. On Windows, no regular expression of GoogleTest's
/// spans lines.
inline auto has_in_order(std::vector<std::string> parts) {
  return testing::Truly([parts = std::move(parts)](const std::string& text) {
    size_t place = 0;
    for (const std::string& part : parts) {
      place = text.find(part, place);
      if (place == std::string::npos) return false;
      place += part.size();
    }
    return true;
  });
}

}  // namespace rushlight::core
