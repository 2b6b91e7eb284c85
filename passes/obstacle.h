#pragma once

#include <cstdint>

namespace rushlight::core {

/// Why a partial evaluation stopped. The planner decides from it whether to retry later or to cut the graph.
enum class Obstacle : uint8_t {
  Lasting,
  Passing,     ///< Such as an error, which the next call may not raise.
  FirstWrite,  ///< A write to something frozen. The first call of every new clone meets it again.
};

}  // namespace rushlight::core
