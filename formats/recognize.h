#pragma once

#include "formats/zip.h"

// Tells files apart by their contents. What is no model fails with one line that says what it is
// and what to do, beginning with "it".

namespace rushlight::core {

enum class FileKind : uint8_t { Zip, Script, Ir };

FileKind recognize(const Input& input);

/// Makes the root folder of the TorchScript archive in `zip` the current one.
void enter_torchscript_root(ZipReader& zip);

/// A text file's contents without a byte order mark and carriage returns.
std::string read_plain_text(const Input& input);

}  // namespace rushlight::core
