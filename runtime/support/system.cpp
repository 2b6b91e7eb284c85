#include "runtime/support/system.h"

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "runtime/support/error.h"

// The part that is the same for every system.

namespace rushlight::core {

std::span<std::byte> whole_pages_in(std::byte* first, size_t bytes) noexcept {
  const size_t lead = -reinterpret_cast<uintptr_t>(first) % page_size();
  if (bytes <= lead) return {};
  return {first + lead, (bytes - lead) / page_size() * page_size()};
}

void replace_file(const std::string& path, std::string_view contents) {
  static std::atomic<uint64_t> count{0};
  const std::string draft = fmt::format("{}.{}-{}.part", path, process_id(), ++count);
  File file = open_file(draft, "w");
  const bool is_whole = file &&
                        std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
                        flush_to_disk(file.get()) && std::fclose(file.release()) == 0;
  std::error_code error(errno, std::generic_category());
  file.reset();
  if (is_whole) std::filesystem::rename(native_path(draft), native_path(path), error);
  if (is_whole && !error) return;
  std::error_code ignored;
  std::filesystem::remove(native_path(draft), ignored);
  fail("cannot write {}: {}", path, error.message());
}

}  // namespace rushlight::core
