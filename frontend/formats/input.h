#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/support/file.h"

namespace rushlight::core {

/// The bytes of a file, on disk or in memory. A file is read piece by piece rather than mapped, so that its
/// weights are in memory only once, and so that a file that shrinks meanwhile causes an error, not SIGBUS.
class Input {
 public:
  /// Fails, saying why, for anything but a readable file.
  static Input open(const std::string& path);
  /// `bytes` must outlive the input.
  static Input over(std::string_view bytes, std::string name = "<memory>");

  /// For messages.
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  /// Returns the number of bytes read.
  size_t read(uint64_t offset, void* into, size_t count) const noexcept;
  /// Shorter than `count` where the input ends first.
  std::string text(uint64_t offset, uint64_t count) const;

 private:
  Input() = default;

  std::string name_;
  uint64_t size_ = 0;
  std::string_view memory_;
  File file_;
};

}  // namespace rushlight::core
