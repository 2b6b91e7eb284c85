#include "runtime/support/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace rushlight::core {
namespace {

/// The length of the harmless UTF-8 character that the text starts with, or zero.
size_t harmless_length(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return (first >= ' ' && first != 0x7f) || first == '\n' || first == '\t' ? 1 : 0;
  const size_t length = std::countl_one(first);
  if (first < 0xc2 || length > std::min<size_t>(4, text.size())) return 0;
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  const bool is_control = first == 0xc2 && static_cast<uint8_t>(text[1]) < 0xa0;
  return !is_control && std::ranges::all_of(text.substr(1, length - 1), continues) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = harmless_length(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    shown += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

}  // namespace rushlight::core
