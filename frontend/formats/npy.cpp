#include "frontend/formats/npy.h"

#include <charconv>
#include <numeric>

#include "frontend/formats/byte_order.h"
#include "frontend/formats/zip.h"

namespace rushlight::core {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr uint64_t longest_header = 1 << 20;

constexpr std::pair<DType, std::string_view> type_codes[] = {
    {DType::Bool, "b1"}, {DType::U8, "u1"},  {DType::I8, "i1"},  {DType::I16, "i2"},
    {DType::I32, "i4"},  {DType::I64, "i8"}, {DType::F16, "f2"}, {DType::F32, "f4"},
    {DType::F64, "f8"},  {DType::U64, "u8"}, {DType::C64, "c8"}, {DType::C128, "c16"}};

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

}  // namespace

TensorRef read_npy(const Input& input) {
  try {
    return read_array(input);
  } catch (const Error& error) {
    fail("cannot read {}: {}", input.name(), error.what());
  }
}

void write_npz(const std::string& path, const NamedTensors& tensors) {
  ZipFiles files;
  for (const auto& [name, tensor] : tensors) files.emplace_back(name + ".npy", to_npy(*tensor));
  write_zip(path, files, false);
}

}  // namespace rushlight::core
