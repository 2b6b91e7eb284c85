#pragma once

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// How a buffer may still be rearranged for the kernel that uses it.
struct Freedom {
  bool is_constant = false;  ///< It can be packed ahead of time.
  Sizes may_become_dense{};  ///< The strides of the dimensions that could be made the innermost.
};

/// The cheapest way to run a kernel.
struct Estimate {
  double cycles = 0;  ///< With its operands in the core's own caches.
  std::optional<size_t> vector_axis{};
  std::optional<Tiling> tiling{};
  /// Whether the tiles' vector operand should be copied into panels, although it is not constant.
  bool wants_panels = false;
};

/// What the passes ask a processor's back end, to choose among equivalent kernels.
class CostModel {
 public:
  static constexpr double cycles_per_byte_of_memory = 1.0 / 6;
  static constexpr double cycles_per_byte_of_shared_cache = 1.0 / 24;

  /// `freedoms` is indexed by buffer, and may be empty. A kernel that already has a tiling is priced with it.
  virtual Estimate estimate(const Kernel& kernel, std::span<const Freedom> freedoms = {}) const = 0;
  /// The Tiling::group with which the processor can multiply a broadcast operand of `factor` by a packed one.
  virtual int64_t terms_in_a_lane(DType factor, DType packed, bool has_reduced_range) const = 0;

  /// The dtype in which the broadcast operand is best held. Widening it once saves doing so for each tile.
  DType best_factor(DType factor, DType packed, bool has_reduced_range = false) const {
    if (is_floating(factor) || element_size(factor) > 2) return register_type(factor);
    if (terms_in_a_lane(factor, packed, has_reduced_range) > 1) return factor;
    return terms_in_a_lane(DType::I16, packed, false) > 1 ? DType::I16 : DType::I32;
  }

 protected:
  ~CostModel() = default;
};

}  // namespace rushlight::core
