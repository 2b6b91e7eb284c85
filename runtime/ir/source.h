#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace rushlight::core {

/// One file of script or IR text.
struct Source {
  std::string name;
  std::string text;
  /// Where an archive has it: the "file:line" that the author wrote for an offset in `text`, or "".
  /// Called only when an error is reported, and must not throw.
  std::function<std::string(size_t offset)> find_original;
};

/// The place that a node came from, with the calls through which it was inlined.
struct Location {
  std::shared_ptr<const Source> source;
  size_t offset = 0;
  std::shared_ptr<const std::string> function;
  std::shared_ptr<const Location> caller;
};
using LocationPtr = std::shared_ptr<const Location>;

/// What a `warnings.warn` says.
struct Warning {
  LocationPtr place;
  std::string message;
};

/// "file:line in function", for this frame alone.
std::string to_string(const Location& location);

}  // namespace rushlight::core
