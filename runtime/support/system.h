#pragma once

#include <cstddef>
#include <memory>

namespace rushlight::core {

/// Zeroed memory for data that every call reads from end to end. A large block is asked for in huge
/// pages: scattered small ones collide in the cache long before it is full.
std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes);

}  // namespace rushlight::core
