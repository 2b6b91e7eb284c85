#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace rushlight::core {

inline constexpr int64_t least_usual_slice_bytes = 256 << 10;
/// A quarter of a core's second-level cache, if that is more.
int64_t slice_bytes_for_this_processor();

/// The thresholds of the executor and the passes. `thresholds()` says what each means.
struct Tuning {
  int64_t profile_runs = 2;
  int64_t hot_loop_trips = 256;
  int64_t static_versions = 3;
  int64_t max_versions = 8;
  int64_t dormant_misses = 16;
  int64_t late_misses = 32;
  int64_t live_branch_runs = 2;
  int64_t unrolled_operators = 2048;
  int64_t unrolled_steps = 400'000;
  int64_t chunk_trips = 256;
  int64_t folded_elements = 4096;
  int64_t forwarded_elements = 4096;
  int64_t fusion_distance = 32;
  int64_t fused_instructions = 1024;
  int64_t slice_bytes = slice_bytes_for_this_processor();
  int64_t slice_cycles = 40'000;
  int64_t winograd = 0;
  int64_t bfloat16_products = 0;
  int64_t tf32_products = 0;
};

struct Threshold {
  std::string_view name;
  int64_t Tuning::*member;
  int64_t least;
  int64_t most;
  std::string_view meaning;
};

std::span<const Threshold> thresholds();

/// Fails for an unknown name, listing the known ones, and for a value out of range.
void set_threshold(Tuning& tuning, std::string_view name, int64_t value);

}  // namespace rushlight::core
