#pragma once

#include <cstdint>

namespace rushlight::core {

/// The kinds of thing that end a partial evaluation.
enum class Obstacle : uint8_t {
  Lasting,
  Passing,         ///< It may belong to this call alone, which is likely to fail.
  FirstWrite,      ///< To a constant. The first call of every cold clone meets it again.
  ChangingNumber,  ///< It would have to assume a number that is new in every call.
  LongLoop,        ///< The barrier is a loop with too many trips, or with a number that changes.
};

}  // namespace rushlight::core
