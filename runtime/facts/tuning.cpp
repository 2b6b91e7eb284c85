#include "runtime/facts/tuning.h"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "runtime/support/error.h"

namespace rushlight::core {

int64_t slice_bytes_for_this_processor() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  // A cache of more than 4 MB is shared by several cores.
  static const int64_t quarter = std::min<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 4 << 20) / 4;
  return std::max(quarter, least_usual_slice_bytes);
#else
  return least_usual_slice_bytes;
#endif
}

std::span<const Threshold> thresholds() {
  constexpr int64_t any = INT32_MAX;
  static constexpr Threshold table[] = {
      {"profile_runs", &Tuning::profile_runs, 0, any,
       "Runs that are profiled before each version is compiled"},
      {"hot_loop_trips", &Tuning::hot_loop_trips, 1, any,
       "Profiled trips after which a loop's body is compiled by itself"},
      {"static_versions", &Tuning::static_versions, 0, 64,
       "Versions for exact sizes, after which any size that has changed is left open"},
      {"max_versions", &Tuning::max_versions, 1, 64,
       "Versions of one region, after which the interpreter runs"},
      {"dormant_misses", &Tuning::dormant_misses, 1, any,
       "Misses in a row after which a version is tried last"},
      {"late_misses", &Tuning::late_misses, 1, any,
       "Wrong guesses at a branch after which the region is profiled again"},
      {"live_branch_runs", &Tuning::live_branch_runs, 1, any,
       "Runs of each side after which a branch on an argument is not guessed"},
      {"unrolled_operators", &Tuning::unrolled_operators, 0, any,
       "The most operators that a loop unrolls into"},
      {"unrolled_steps", &Tuning::unrolled_steps, 0, any,
       "The most nodes that are evaluated to unroll a loop"},
      {"chunk_trips", &Tuning::chunk_trips, 1, 256,
       "The most trips that a loop of kernels takes between two looks for an interruption"},
      {"folded_elements", &Tuning::folded_elements, 0, any,
       "The most elements of a constant that is much larger than what it is made from"},
      {"forwarded_elements", &Tuning::forwarded_elements, 0, any,
       "The fewest iterations of a kernel that is split, or that computes its operands again"},
      {"fusion_distance", &Tuning::fusion_distance, 0, any,
       "How many nodes back a kernel looks for another to join"},
      {"fused_instructions", &Tuning::fused_instructions, 0, 16384,
       "The most instructions in a fused kernel"},
      {"slice_bytes", &Tuning::slice_bytes, 1, any,
       "The most bytes that kernels hand to each other within one slice of their work"},
      {"slice_cycles", &Tuning::slice_cycles, 1, any,
       "The least work, in estimated cycles, that is worth giving to another thread"},
      {"winograd", &Tuning::winograd, 0, 1,
       "With 1, 3x3 convolutions may use Winograd's method, whose errors spread over a whole tile"},
      {"bfloat16_products", &Tuning::bfloat16_products, 0, 1,
       "With 1, float32 products may round their operands to bfloat16"},
      {"tf32_products", &Tuning::tf32_products, 0, 1,
       "With 1, a GPU's float32 products may round their operands to TF32"},
  };
  return table;
}

void set_threshold(Tuning& tuning, std::string_view name, int64_t value) {
  std::string names;
  for (const Threshold& threshold : thresholds()) {
    names.append(names.empty() ? "" : ", ").append(threshold.name);
    if (threshold.name != name) continue;
    if (value < threshold.least || value > threshold.most)
      fail("{} must be between {} and {}, but it is {}", name, threshold.least, threshold.most, value);
    tuning.*threshold.member = value;
    return;
  }
  fail("there is no threshold '{}'; there are {}", name, names);
}

}  // namespace rushlight::core
