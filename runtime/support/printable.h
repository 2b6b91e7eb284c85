#pragma once

#include <string>
#include <string_view>

namespace rushlight::core {

/// The text with every byte that could steer a terminal written as `\xNN`. Newlines and tabs stay.
std::string printable(std::string_view text);

}  // namespace rushlight::core
