#pragma once

#include <optional>

#include "frontend/formats/zip.h"

// Recognizes files by their contents. A file that is not a model fails with a one-line message, beginning
// with "it", that says what the file is and what to do.

namespace rushlight::core {

enum class FileKind : uint8_t { Zip, Script, Ir };

FileKind recognize(const Input& input);

enum class ArchiveKind : uint8_t { TorchScript, Exported };

/// Makes the root folder of the model in `zip` the current one.
ArchiveKind enter_archive(ZipReader& zip);

/// The shortest folder that holds a file of this name.
std::optional<std::string> folder_with(const ZipReader& zip, std::string_view name);

/// A text file's contents without a byte order mark and carriage returns.
std::string read_plain_text(const Input& input);

}  // namespace rushlight::core
