#include "frontend/formats/input.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "runtime/support/error.h"

namespace rushlight::core {

Input Input::open(const std::string& path) {
  namespace fs = std::filesystem;
  if (path.find('\0') != std::string::npos) fail("the path {:?} holds a null character", path);
  std::error_code error;
  const fs::file_status status = fs::status(native_path(path), error);
  if (status.type() == fs::file_type::not_found) fail("{} does not exist; check the path", path);
  if (error) fail("{} cannot be opened: {}", path, error.message());
  if (fs::is_directory(status)) {
    fail("{} is a folder; name a file in it, or zip it if it is an unpacked model", path);
  }
  if (!fs::is_regular_file(status)) fail("{} is a pipe or a device; save its contents to a file first", path);

  Input input;
  input.name_ = path;
  input.file_ = open_file(path, "r");
  if (!input.file_) fail("{} cannot be opened: {}", path, std::generic_category().message(errno));
  input.size_ = fs::file_size(native_path(path), error);
  if (error) fail("{} cannot be read: {}", path, error.message());
  return input;
}

Input Input::over(std::string_view bytes, std::string name) {
  Input input;
  input.name_ = std::move(name);
  input.size_ = bytes.size();
  input.memory_ = bytes;
  return input;
}

size_t Input::read(uint64_t offset, void* into, size_t count) const noexcept {
  if (offset >= size_) return 0;
  if (!file_) return memory_.copy(static_cast<char*>(into), count, offset);
  return read_at(file_.get(), offset, into, count);
}

std::string Input::text(uint64_t offset, uint64_t count) const {
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  bytes.resize(read(offset, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace rushlight::core
