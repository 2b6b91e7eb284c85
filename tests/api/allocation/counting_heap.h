#pragma once

#include <cstdint>

namespace rushlight::fixtures {

/// How often the process has asked the heap for memory, by `new` or by any of malloc's family.
uint64_t heap_requests();

}  // namespace rushlight::fixtures
