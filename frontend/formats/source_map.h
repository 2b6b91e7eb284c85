#pragma once

#include <string>

namespace rushlight::core {

/// The "file:line" that the author wrote for an offset in a saved source, according to the
/// source's `.debug_pkl`. Empty where that does not say, or is damaged.
std::string find_original_line(std::string_view debug_pickle, size_t offset);

}  // namespace rushlight::core
