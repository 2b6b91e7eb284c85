#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace rushlight::core {

/// How one call ran.
struct CallOutcome {
  std::string call{};  ///< Such as "forward(float32[8])".
  bool is_optimized = false;
  uint64_t kernel_launches = 0;
  uint64_t interpreted_ops = 0;
  std::chrono::steady_clock::duration time{};

  bool is_compiled() const { return is_optimized && interpreted_ops == 0; }
};

}  // namespace rushlight::core
