#pragma once

#include <string>
#include <string_view>

namespace rushlight::core {

/// Escapes as `\xNN` every byte that could act as a terminal control code. Newlines and tabs are kept.
std::string printable(std::string_view text);

}  // namespace rushlight::core
