#pragma once

#include <map>
#include <span>
#include <vector>

#include "frontend/formats/zip_entry.h"

namespace rushlight::core {

/// Reads a zip archive. Errors do not name the archive; the caller does that.
class ZipReader {
 public:
  using Entries = std::map<std::string, ZipEntry, std::less<>>;

  /// Fails for a damaged archive, and for one whose contents would be unreasonably large (a zip bomb).
  explicit ZipReader(const Input& input);

  /// The files, by their paths with forward slashes.
  const Entries& entries() const { return entries_; }
  bool contains(std::string_view name) const { return entries_.contains(name); }
  /// Forgets what lies outside `folder`, which ends in a slash or is empty, and drops it from all names.
  void enter(std::string_view folder);

  /// Fails for a file that is not there.
  uint64_t size_of(std::string_view name) const { return entry(name).size; }
  /// `into` has room for the file's size.
  void read(std::string_view name, void* into);
  /// Reads a file into a string. It is for files other than tensor data, so it has a lower size limit.
  std::string text(std::string_view name);
  /// Each file under a folder, by its path from there.
  std::map<std::string, std::string> texts_in(std::string_view folder);

 private:
  const ZipEntry& entry(std::string_view name) const;

  const Input& input_;
  Entries entries_;
};

using ZipFiles = std::vector<std::pair<std::string, std::string>>;

/// Writes an archive of these names and contents.
void write_zip(const std::string& path, const ZipFiles& files, bool deflate);
/// The bytes of such an archive, without compression.
std::string zip_in_memory(const std::vector<std::pair<std::string, std::string_view>>& files);

}  // namespace rushlight::core
