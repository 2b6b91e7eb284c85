#include "frontend/formats/zip.h"

#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "frontend/formats/byte_order.h"
#include "runtime/support/error.h"
#include "runtime/support/file.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

constexpr uint64_t mebibyte = 1 << 20;
constexpr uint64_t free_expansion = 1024 * mebibyte;
constexpr uint64_t largest_expansion_ratio = 16;
constexpr uint64_t largest_text = 256 * mebibyte;
constexpr uint64_t largest_transfer = 1024 * mebibyte;  // Minizip counts bytes in an int.

/// A position in the input, with a read-ahead buffer, because minizip reads one byte at a time.
struct Cursor {
  const Input& input;
  uint64_t position = 0;
  uint64_t window_start = 0;
  std::string window{};

  size_t read(char* into, size_t count) {
    if (position < window_start || position - window_start + count > window.size()) {
      window_start = position;
      window = input.text(position, std::max<size_t>(count, 4096));
    }
    const size_t got = window.copy(into, count, position - window_start);
    position += got;
    return got;
  }
};

/// Lets minizip read through the cursor that it is given as a file name.
zlib_filefunc64_def cursor_functions() {
  zlib_filefunc64_def functions{};
  functions.zopen64_file = [](void*, const void* cursor, int) { return const_cast<void*>(cursor); };
  functions.zread_file = [](void*, void* stream, void* into, uLong count) -> uLong {
    return static_cast<Cursor*>(stream)->read(static_cast<char*>(into), count);
  };
  functions.ztell64_file = [](void*, void* stream) -> ZPOS64_T {
    return static_cast<Cursor*>(stream)->position;
  };
  functions.zseek64_file = [](void*, void* stream, ZPOS64_T offset, int origin) -> long {
    auto& cursor = *static_cast<Cursor*>(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += cursor.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += cursor.input.size();
    cursor.position = offset;
    return 0;
  };
  functions.zclose_file = functions.zerror_file = [](void*, void*) { return 0; };
  return functions;
}

[[noreturn]] void fail_as_damaged() {
  fail("it is a zip archive whose directory is missing or damaged, as in a cut-off download; fetch it again");
}

void check_readable(std::string_view name, const unz_file_info64& info) {
  if ((info.flag & 1) != 0) fail("it is an encrypted zip archive; zip it again without a password");
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
    refuse("its entry {:?} is compressed with method {}; zip it again with deflate", name,
           info.compression_method);
  }
}

/// Reads the offset of an entry's local header, which minizip does not expose.
uint64_t header_offset_of(Cursor& cursor, const unz64_file_pos& entry) {
  constexpr uint64_t place_in_entry = 42;
  char field[4] = {};
  cursor.position = entry.pos_in_zip_directory + place_in_entry;
  return little_endian({field, cursor.read(field, sizeof field)});
}

bool is_left_by_a_file_manager(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with("/.DS_Store");
}

bool write_file(zipFile zip, const std::string& name, std::string_view bytes, bool deflate) {
  // Not every minizip checks this.
  if (name.size() > UINT16_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  const zip_fileinfo info{
      .tmz_date = {0, 0, 0, 1, 0, 1980}, .dosDate = 0, .internal_fa = 0, .external_fa = 0};
  bool fine = zipOpenNewFileInZip64(zip, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                                    deflate ? Z_DEFLATED : 0, deflate ? Z_DEFAULT_COMPRESSION : 0,
                                    bytes.size() > largest_transfer) == ZIP_OK;
  while (fine && !bytes.empty()) {
    const size_t count = std::min(bytes.size(), largest_transfer);
    fine = zipWriteInFileInZip(zip, bytes.data(), count) == ZIP_OK;
    bytes.remove_prefix(count);
  }
  return fine && zipCloseFileInZip(zip) == ZIP_OK;
}

}  // namespace

ZipReader::ZipReader(const Input& input) : input_(input) {
  Cursor cursor{input};
  zlib_filefunc64_def functions = cursor_functions();
  const std::unique_ptr<void, int (*)(void*)> zip(unzOpen2_64(&cursor, &functions), unzClose);
  if (!zip) fail_as_damaged();
  const uint64_t limit = free_expansion + largest_expansion_ratio * input.size();
  uint64_t room = limit;
  std::string names(UINT16_MAX, '\0');
  std::string extras(UINT16_MAX, '\0');

  unz_global_info64 whole{};
  unzGetGlobalInfo64(zip.get(), &whole);
  for (uint64_t number = 0; number < whole.number_entry; ++number) {
    unz_file_info64 info{};
    unz64_file_pos position{};
    if ((number == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, names.data(), names.size(), extras.data(), extras.size(),
                                nullptr, 0) != UNZ_OK ||
        unzGetFilePos64(zip.get(), &position) != UNZ_OK) {
      fail_as_damaged();
    }
    std::string name = names.substr(0, info.size_filename);
    std::ranges::replace(name, '\\', '/');
    if (is_left_by_a_file_manager(name)) continue;
    check_readable(name, info);
    ZipEntry entry{info.uncompressed_size, info.compressed_size, header_offset_of(cursor, position),
                   static_cast<uint32_t>(info.crc), info.compression_method == Z_DEFLATED};
    widen(entry, std::string_view(extras).substr(0, info.size_file_extra));
    if (entry.size > room) {
      fail(
          "it would expand to more than {} MiB, the limit for an archive of its size; zip it without "
          "compression",
          limit / mebibyte);
    }
    room -= entry.size;
    entries_[std::move(name)] = entry;
  }
}

void ZipReader::enter(std::string_view folder) {
  Entries inside;
  for (const auto& [name, entry] : entries_) {
    if (name.starts_with(folder)) inside.emplace(name.substr(folder.size()), entry);
  }
  entries_ = std::move(inside);
}

const ZipEntry& ZipReader::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("its entry {:?} is missing; fetch or save the file again", name);
  return found->second;
}

void ZipReader::read(std::string_view name, void* into) {
  if (!read_entry(input_, entry(name), into))
    fail("its entry {:?} is damaged; fetch or save the file again", name);
}

std::string ZipReader::text(std::string_view name) {
  if (size_of(name) > largest_text) {
    fail("its entry {:?} is larger than {} MiB, the limit for all but tensors", name,
         largest_text / mebibyte);
  }
  std::string bytes(size_of(name), '\0');
  read(name, bytes.data());
  return bytes;
}

std::map<std::string, std::string> ZipReader::texts_in(std::string_view folder) {
  std::map<std::string, std::string> files;
  for (const auto& [name, found] : entries_) {
    if (name.starts_with(folder)) files[name.substr(folder.size())] = text(name);
  }
  return files;
}

void write_zip(const std::string& path, const ZipFiles& files, bool deflate) {
  zlib_filefunc64_def functions{};
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, const void* name, int) -> void* {
    return open_file(*static_cast<const std::string*>(name), "w").release();
  };
  zipFile zip = zipOpen2_64(&path, APPEND_STATUS_CREATE, nullptr, &functions);
  const auto write = [&](const auto& file) { return write_file(zip, file.first, file.second, deflate); };
  const bool written = zip != nullptr && std::ranges::all_of(files, write);
  const bool closed = zip != nullptr && zipClose(zip, nullptr) == ZIP_OK;
  if (!written || !closed) fail("{} cannot be written: {}", path, std::generic_category().message(errno));
}

std::string zip_in_memory(const std::vector<std::pair<std::string, std::string_view>>& files) {
  struct Sink {
    std::string bytes;
    uint64_t position = 0;
  } sink;
  // The room is reserved here, so that nothing throws inside minizip.
  constexpr size_t most_header_bytes = 256;
  size_t room = most_header_bytes;
  for (const auto& [name, contents] : files) room += most_header_bytes + 2 * name.size() + contents.size();
  sink.bytes.reserve(room);
  zlib_filefunc64_def functions{};
  functions.opaque = &sink;
  functions.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  functions.zclose_file = functions.zerror_file = [](void*, void*) { return 0; };
  functions.ztell64_file = [](void* opaque, void*) -> ZPOS64_T {
    return static_cast<Sink*>(opaque)->position;
  };
  functions.zwrite_file = [](void* opaque, void*, const void* from, uLong count) {
    auto& [bytes, position] = *static_cast<Sink*>(opaque);
    bytes.replace(std::exchange(position, position + count), count, static_cast<const char*>(from), count);
    return count;
  };
  functions.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int origin) {
    auto& [bytes, position] = *static_cast<Sink*>(opaque);
    position = offset + (origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                         : origin == ZLIB_FILEFUNC_SEEK_CUR ? position
                                                            : bytes.size());
    return 0L;
  };
  zipFile zip = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
  const auto write = [&](const auto& file) { return write_file(zip, file.first, file.second, false); };
  const bool written = zip != nullptr && std::ranges::all_of(files, write);
  const bool closed = zip != nullptr && zipClose(zip, nullptr) == ZIP_OK;
  if (!written || !closed) fail("the archive cannot be put together");
  return std::move(sink.bytes);
}

}  // namespace rushlight::core
