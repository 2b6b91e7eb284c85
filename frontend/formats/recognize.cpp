#include "frontend/formats/recognize.h"

#include <algorithm>

#include "frontend/formats/byte_order.h"
#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t largest_text_file = uint64_t{64} << 20;
constexpr std::string_view how_to_save =
    "save the model with torch.jit.script(model).save(path) or torch.export.save";
constexpr std::string_view from_weights =
    "load the weights into the model in PyTorch and save it with torch.jit.save";
constexpr std::string_view unpack = "unpack it and name the model file inside";

struct Foreign {
  std::string_view mark, what, advice;
};

/// Other file formats, recognized by their first bytes.
constexpr Foreign foreign_files[] = {
    {"version https://git-lfs", "a Git LFS pointer to a model", "fetch the file itself with `git lfs pull`"},

    {"\x80", "a Python pickle", how_to_save},
    {"\x93NUMPY", "a NumPy array (.npy), not a model", "pass it as an argument, after the model"},
    {"GGUF", "a GGUF model", how_to_save},
    {"\x89HDF", "an HDF5 file", how_to_save},
    {"\177ELF", "a compiled program or library", how_to_save},
    {"\x1f\x8b", "a gzip file", unpack},
    {"BZh", "a bzip2 file", unpack},
    {"\3757zXZ", "an xz file", unpack},
    {"\x28\xb5\x2f\xfd", "a zstd file", unpack},
    {"\xff\xfe", "text in UTF-16", "save it as UTF-8"},
    {"\xfe\xff", "text in UTF-16", "save it as UTF-8"},
};

/// Other zip formats, recognized by a part of an entry's name. The first match wins.
constexpr Foreign foreign_archives[] = {
    {"/aotinductor/", "an AOTInductor package, which holds machine code for libtorch", how_to_save},
    {"/serialized_exported_program.json", "a torch.export archive from before PyTorch 2.8",
     "export the model again with a later PyTorch"},
    {"/.data/extern_modules", "a torch.package archive, which holds Python code", how_to_save},
    {"/attributes.pkl", "a TorchScript archive from before PyTorch 1.3",
     "save it again with a later PyTorch"},
    {"/model.json", "a TorchScript archive from before PyTorch 1.3", "save it again with a later PyTorch"},
    {"/data.pkl", "a torch.save checkpoint, which holds no code", from_weights},
    {".npy", "a NumPy archive (.npz), not a model", how_to_save},
};

[[noreturn]] void reject(std::string_view what, std::string_view advice) {
  refuse("it is {}; {}", what, advice);
}

bool is_control(char byte) {
  return static_cast<uint8_t>(byte) < ' ' && "\t\n\r\f"sv.find(byte) == std::string::npos;
}

[[noreturn]] void reject_binary(std::string_view head) {
  const auto has_at = [&](size_t offset, std::string_view mark) {
    return head.size() > offset && head.substr(offset).starts_with(mark);
  };
  if (has_at(8, "{\"") && little_endian(head.substr(4, 4)) == 0) {
    reject("a safetensors file, which holds no code", from_weights);
  }
  // A protobuf message that opens with a small version number and goes on with another field.
  if (head.size() > 2 && head[0] == '\x08' && static_cast<uint8_t>(head[1]) < 32 && (head[2] & 5) == 0) {
    reject("an ONNX model", how_to_save);
  }
  // The first thing that the old torch.save pickles is a magic number.
  if (head.starts_with('\x80') && head.substr(0, 32).find("\x8a\x0a\x6c\xfc\x9c\x46") != std::string::npos) {
    reject("a torch.save checkpoint, which holds no code", from_weights);
  }
  if (head.find_first_not_of('\0') == std::string::npos) {
    reject("blank at its start, as an unfinished download is", "fetch it again");
  }
  if (has_at(4, "PTMF")) reject("a mobile model in FlatBuffer form", how_to_save);
  if (has_at(4, "ET")) reject("an ExecuTorch program", how_to_save);
  if (has_at(4, "TFL3")) reject("a TensorFlow Lite model", how_to_save);
  if (has_at(257, "ustar")) reject("a tar archive", unpack);
  for (const Foreign& foreign : foreign_files) {
    if (head.starts_with(foreign.mark)) reject(foreign.what, foreign.advice);
  }
  reject("binary data of no known kind, not a TorchScript archive", how_to_save);
}

/// The text from its first character that is neither space nor in a comment.
std::string_view skip_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n\f"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

bool has_top_level_def(std::string_view text) {
  return text.starts_with("def ") || text.starts_with("def\t") || text.find("\ndef ") != std::string::npos ||
         text.find("\ndef\t") != std::string::npos;
}

FileKind recognize_text(std::string_view text) {
  const std::string_view start = skip_comments(text);
  if (start.starts_with("graph") && skip_comments(start.substr(5)).starts_with('(')) return FileKind::Ir;
  if (start.starts_with('<')) {
    reject("a web page (HTML), not a model", "download the file through its raw link");
  }
  if (has_top_level_def(start)) return FileKind::Script;
  if (start.starts_with('{') || start.starts_with('[')) {
    reject("JSON, not a model", "name the .pt file instead");
  }
  reject("text with neither a top-level `def` nor a `graph(`", how_to_save);
}

}  // namespace

std::optional<std::string> folder_with(const ZipReader& zip, std::string_view name) {
  std::optional<std::string> best;
  for (const auto& [path, entry] : zip.entries()) {
    const size_t folder_length = path.rfind('/') + 1;
    if (std::string_view(path).substr(folder_length) != name) continue;
    if (!best || folder_length < best->size()) best = path.substr(0, folder_length);
  }
  return best;
}

FileKind recognize(const Input& input) {
  const std::string head = input.text(0, 4096);
  if (head.empty()) fail("it is empty; fetch or save the file again");
  if ("PK\3\4"sv.starts_with(head.substr(0, 4)) || head.starts_with("PK\5\6")) return FileKind::Zip;
  const auto is_marked = [&](const Foreign& foreign) { return head.starts_with(foreign.mark); };
  if (std::ranges::any_of(head, is_control) || std::ranges::any_of(foreign_files, is_marked)) {
    reject_binary(head);
  }
  return recognize_text(read_plain_text(input));
}

ArchiveKind enter_archive(ZipReader& zip) {
  if (const std::optional<std::string> root = folder_with(zip, "constants.pkl")) {
    zip.enter(*root);
    return ArchiveKind::TorchScript;
  }
  if (const std::optional<std::string> root = folder_with(zip, "archive_format")) {
    const auto is_compiled = [](const auto& entry) {
      return entry.first.find("/aotinductor/") != std::string::npos;
    };
    if (zip.contains(*root + "models/model.json") || std::ranges::none_of(zip.entries(), is_compiled)) {
      zip.enter(*root);
      return ArchiveKind::Exported;
    }
  }
  for (const Foreign& foreign : foreign_archives) {
    for (const auto& [name, entry] : zip.entries()) {
      if (("/" + name).find(foreign.mark) != std::string::npos) reject(foreign.what, foreign.advice);
    }
  }
  reject("a zip archive that is no model itself", unpack);
}

std::string read_plain_text(const Input& input) {
  if (input.size() > largest_text_file) {
    fail("it is text of more than {} MiB, the limit", largest_text_file >> 20);
  }
  std::string text = input.text(0, input.size());
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  // A line ends in LF, CRLF or, as it does for Python too, a lone CR.
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  std::erase(text, '\r');
  return text;
}

}  // namespace rushlight::core
