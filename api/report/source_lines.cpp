#include "api/report/source_lines.h"

#include <fmt/core.h>

#include <algorithm>

namespace rushlight::core {

std::string SourceLines::name(const LocationPtr& location) {
  if (!location) return "";
  const Location* frame = location.get();
  while (frame != nullptr && find(*frame).is_in_a_layer) frame = frame->caller.get();
  if (frame == nullptr) frame = location.get();
  return find(*frame).name + (frame->function ? " in " + *frame->function : "");
}

const SourceLines::Line& SourceLines::find(const Location& location) {
  const auto [entry, is_new] = lines_.try_emplace({location.source, location.offset});
  if (!is_new) return entry->second;
  const Source& source = *location.source;
  const std::string original = source.find_original ? source.find_original(location.offset) : "";
  const std::string_view before = std::string_view(source.text).substr(0, location.offset);
  const std::string place =
      !original.empty() ? original : fmt::format("{}:{}", source.name, std::ranges::count(before, '\n') + 1);
  return entry->second = {
             (source.find_original && original.empty() ? "saved " : "") + place.substr(place.rfind('/') + 1),
             place.find("torch/nn/") != std::string::npos};
}

}  // namespace rushlight::core
