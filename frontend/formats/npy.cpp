#include "frontend/formats/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <numeric>
#include <system_error>

#include "frontend/formats/byte_order.h"
#include "frontend/formats/zip.h"

namespace rushlight::core {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view npy_suffix = ".npy";
constexpr uint64_t longest_header = 1 << 20;

constexpr std::pair<DType, std::string_view> type_codes[] = {
    {DType::Bool, "b1"}, {DType::U8, "u1"},    {DType::I8, "i1"},  {DType::I16, "i2"}, {DType::I32, "i4"},
    {DType::I64, "i8"},  {DType::F16, "f2"},   {DType::F32, "f4"}, {DType::F64, "f8"}, {DType::U64, "u8"},
    {DType::C64, "c8"},  {DType::C128, "c16"}, {DType::U16, "u2"}, {DType::U32, "u4"}};

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The rest of the header, which is a Python dict, from the value of `key` on.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t found = header.find(key);
  if (found == std::string_view::npos) fail("its header has no {}", key);
  return without_leading(header.substr(found + key.size()), "'\": ");
}

DType dtype_in(std::string_view description) {
  const std::string_view given = description.substr(0, description.find_first_of("'\""));
  for (const auto& [dtype, code] : type_codes) {
    if (without_leading(given, "<>|=") == code) return dtype;
  }
  refuse("its dtype {:?} is not supported; convert it to bool, uint8, a signed integer or a float", given);
}

Shape shape_in(std::string_view text) {
  Shape shape;
  for (text = without_leading(text, "( "); !text.starts_with(')'); text = without_leading(text, "L, ")) {
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (parsed.ec != std::errc()) fail("its shape is no tuple of sizes");
    text.remove_prefix(parsed.ptr - text.data());
  }
  return shape;
}

Layout layout_in(std::string_view header) {
  const DType dtype = dtype_in(field(header, "descr"));
  const Shape sizes = shape_in(field(header, "shape"));
  if (!field(header, "fortran_order").starts_with("True")) return Layout::contiguous(dtype, sizes);
  Shape order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  return Layout::dense(dtype, sizes, order);
}

TensorRef read_array(const Input& input) {
  if (input.text(0, magic.size()) != magic) fail("it is no .npy file; write one with numpy.save");
  const uint64_t version = little_endian(input.text(magic.size(), 1));
  if (version < 1 || version > 3) refuse("its format is {}, and only 1 to 3 are known", version);
  const uint64_t length_at = magic.size() + 2;
  const uint64_t header_at = length_at + (version == 1 ? 2 : 4);
  const uint64_t length = little_endian(input.text(length_at, header_at - length_at));
  if (length > longest_header) fail("its header is longer than {} bytes", longest_header);
  const std::string header = input.text(header_at, length);

  const Layout layout = layout_in(header);
  const uint64_t bytes = static_cast<uint64_t>(layout.numel()) * element_size(layout.dtype);
  const uint64_t data_at = header_at + length;
  if (data_at + bytes > input.size()) fail("it ends before its {} does; write it again", to_string(layout));
  TensorRef tensor = Tensor::empty(layout);
  if (input.read(data_at, tensor->edit(), bytes) != bytes) fail("its data could not be read");
  if (field(header, "descr").starts_with('>'))
    swap_bytes(tensor->storage(), element_size(part_dtype(layout.dtype)));
  return tensor;
}

std::string to_npy(const Tensor& tensor) {
  const auto* type =
      std::ranges::find(type_codes, tensor.dtype(), [](const auto& entry) { return entry.first; });
  ensure(type != std::end(type_codes) && tensor.layout().is_contiguous(), "a tensor has no .npy form");
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", type->second);
  for (const int64_t size : tensor.sizes()) header += fmt::format("{},", size);
  header += ")}";
  // The data begins at a multiple of 64 bytes, after the magic, the version, the length and a newline.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string file(magic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file.append(header).append(tensor.data<char>(), tensor.numel() * element_size(tensor.dtype()));
}

/// Without their suffix, and in the order of the archive.
std::vector<std::string> array_names(const ZipReader& zip) {
  std::multimap<uint64_t, std::string> by_offset;
  for (const auto& [name, entry] : zip.entries()) {
    if (!name.ends_with(npy_suffix))
      fail("its entry {:?} is no array; write the file with numpy.savez", name);
    by_offset.emplace(entry.header_offset, name.substr(0, name.size() - npy_suffix.size()));
  }
  std::vector<std::string> names;
  for (const auto& [offset, name] : by_offset) names.push_back(name);
  return names;
}

TensorRef read_member(ZipReader& zip, std::string_view name) {
  const std::string entry = std::string(name).append(npy_suffix);
  if (!zip.contains(entry))
    fail("it has no array {:?}, but only {}", name, fmt::join(array_names(zip), ", "));
  std::string bytes(zip.size_of(entry), '\0');
  zip.read(entry, bytes.data());
  return read_npy(Input::over(bytes, fmt::format("its array {:?}", name)));
}

template <class Read>
auto naming_the_file(const Input& input, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail("cannot read {}: {}", input.name(), error.what());
  }
}

}  // namespace

TensorRef read_npy(const Input& input) {
  return naming_the_file(input, [&] { return read_array(input); });
}

bool is_npz(const Input& input) { return input.text(0, 2) == "PK"; }

NamedTensors read_npz(const Input& input) {
  return naming_the_file(input, [&] {
    ZipReader zip(input);
    NamedTensors arrays;
    for (const std::string& name : array_names(zip)) arrays.emplace_back(name, read_member(zip, name));
    return arrays;
  });
}

TensorRef read_npz(const Input& input, std::string_view name) {
  return naming_the_file(input, [&] {
    ZipReader zip(input);
    return read_member(zip, name);
  });
}

void write_npy(const std::string& path, const Tensor& tensor) {
  const std::string bytes = to_npy(tensor);
  const File file = open_file(path, "w");
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0)
    fail("{} cannot be written: {}", path, std::generic_category().message(errno));
}

void write_npz(const std::string& path, const NamedTensors& tensors) {
  ZipFiles files;
  for (const auto& [name, tensor] : tensors) files.emplace_back(name + ".npy", to_npy(*tensor));
  write_zip(path, files, false);
}

}  // namespace rushlight::core
