#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace rushlight::core {

#ifdef _WIN32
using NativePath = std::wstring;
#else
using NativePath = std::string;
#endif
/// Our paths are UTF-8 on every system. Give them to std::filesystem only in this form.
NativePath native_path(std::string_view path);

struct FileCloser {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, FileCloser>;

/// Opens a binary file, which no child process inherits. `mode` is "r", "w" or "a". Null, with errno set, if
/// that fails.
File open_file(const std::string& path, const char* mode);
bool flush_to_disk(FILE* file);

/// Reads up to `count` bytes at `offset`. It does not use the file's position, so any thread may call it.
size_t read_at(FILE* file, uint64_t offset, void* into, size_t count) noexcept;

/// Replaces a file atomically: readers see the old contents or the new, even after a crash or power failure.
void replace_file(const std::string& path, std::string_view contents);

}  // namespace rushlight::core
