#pragma once

#include <span>
#include <string_view>

namespace rushlight::core {

/// A text file that the build has copied into the library (cmake/embed.cmake).
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace rushlight::core
