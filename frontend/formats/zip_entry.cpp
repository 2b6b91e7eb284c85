#include "frontend/formats/zip_entry.h"

#include <zlib.h>

#include "frontend/formats/byte_order.h"

namespace rushlight::core {
namespace {

constexpr uint64_t zip64_tag = 1;
constexpr size_t header_size = 30;
constexpr uint64_t piece_size = 1 << 18;  // Small enough to checksum while it is still in the cache.

bool copy_pieces(const Input& archive, uint64_t offset, const ZipEntry& entry, Bytef* into, uLong& checksum) {
  for (uint64_t done = 0; done < entry.size; done += piece_size) {
    const size_t count = std::min(piece_size, entry.size - done);
    if (archive.read(offset + done, into + done, count) != count) return false;
    checksum = crc32_z(checksum, into + done, count);
  }
  return entry.stored_size == entry.size;
}

bool inflate_pieces(const Input& archive, uint64_t offset, const ZipEntry& entry, Bytef* into,
                    uLong& checksum) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return false;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string piece;
  // The stream's own totals have only 32 bits on Windows.
  uint64_t taken = 0;
  uint64_t made = 0;
  for (int status = Z_OK; made < entry.size;) {
    if (status != Z_OK) return false;
    if (stream.avail_in == 0) {
      piece = archive.text(offset + taken, std::min(piece_size, entry.stored_size - taken));
      taken += piece.size();
      stream.next_in = reinterpret_cast<Bytef*>(piece.data());
      stream.avail_in = piece.size();
    }
    Bytef* first = stream.next_out = into + made;
    stream.avail_out = std::min(piece_size, entry.size - made);
    status = inflate(&stream, Z_NO_FLUSH);
    checksum = crc32_z(checksum, first, stream.next_out - first);
    made += stream.next_out - first;
  }
  return true;
}

}  // namespace

void widen(ZipEntry& entry, std::string_view extra_fields) {
  const auto take = [](std::string_view& bytes, size_t count) {
    return std::exchange(bytes, bytes.substr(std::min(count, bytes.size()))).substr(0, count);
  };
  while (!extra_fields.empty()) {
    const uint64_t tag = little_endian(take(extra_fields, 2));
    const uint64_t length = little_endian(take(extra_fields, 2));
    std::string_view record = take(extra_fields, length);
    if (tag != zip64_tag) continue;
    for (uint64_t* field : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*field == UINT32_MAX) *field = little_endian(take(record, 8));
    }
  }
}

bool read_entry(const Input& archive, const ZipEntry& entry, void* into) {
  const std::string header = archive.text(entry.header_offset, header_size);
  if (header.size() < header_size || !header.starts_with("PK\3\4")) return false;
  const uint64_t name_and_extra_fields =
      little_endian(header.substr(26, 2)) + little_endian(header.substr(28, 2));
  const uint64_t offset = entry.header_offset + header_size + name_and_extra_fields;
  uLong checksum = 0;
  const auto read = entry.is_deflated ? inflate_pieces : copy_pieces;
  // PyTorch can be told to write no checksums.
  return read(archive, offset, entry, static_cast<Bytef*>(into), checksum) &&
         (checksum == entry.checksum || entry.checksum == 0);
}

}  // namespace rushlight::core
