#pragma once

#include "runtime/ir/operator.h"

// The profiled tier's way to run a heavy operator: as a generated kernel from the context's KernelCache. Each
// function returns false if the portable code must do the work, and write all of the result again. That is so
// without a cache, for small operands, and where the kernel fails, so that the portable code raises the
// error.

namespace rushlight::core {

/// Whether a pass over this many elements might repay the search for a kernel.
inline bool is_worth_a_kernel(const Context& context, int64_t elements) {
  constexpr int64_t fewest_elements = 12 << 10;
  return context.kernels != nullptr && elements >= fewest_elements;
}

/// Runs a map or an untiled reduction, whose numbers are constant and which does not scatter.
bool run_generated(Kernel kernel, std::span<const void* const> buffers, Context& context,
                   Interruption* interruption);

/// Runs the operator's lowering in that way.
bool fill_generated(const Args& args, const Tensor& result);

/// Sums the products of two operands over the dimensions that the result lacks, in its dtype, which is
/// float32, float64 or int32. They have the same sizes, none of them 0. A weight that has been packed is read
/// in that form.
/// See Kernel for `has_reduced_range`, which is about `a`.
bool multiply_generated(const Tensor& a, const Tensor& b, const Tensor& result, Context& context,
                        bool has_reduced_range = false);

}  // namespace rushlight::core
