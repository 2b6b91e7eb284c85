#pragma once

#include "cuda/formulas.h"
#include "runtime/kernel/native_kernel.h"

// How a kernel's iterations are dealt to threads. The samples of sizes count only in choosing that: the
// emitters write code that is right for all sizes, from a kernel's form and its schedule.

namespace rushlight::core::cuda {

inline constexpr int64_t block_threads = 256;
inline constexpr int64_t warp_threads = 32;
/// A thread that takes several neighbouring elements takes this many: 16 bytes of float32, one Philox block.
inline constexpr int64_t vector_lanes = 4;
inline constexpr int64_t tile_size = 64;
/// In words, which are elements, or groups of them in 32 bits for the tensor cores.
inline constexpr int64_t tile_depth = 16;

/// What code may count on.
struct Target {
  int capability = 60;  ///< Major times 10, plus minor.
  bool allows_tf32 = false;
};

using Axes = std::vector<size_t>;

Axes axes_between(size_t first, size_t last);
Size count_along(const Kernel& kernel, const Axes& axes);
inline Size results_of(const Kernel& kernel) { return product_of_all(kernel.kept_extents()); }

/// A Dot as a batch of matrix products.
struct Product {
  struct Factor {
    const Access* access = nullptr;
    /// The factor is zero where one of these positions is negative; see fold_padding.
    std::vector<const Access*> guards{};
  };

  /// Nothing unless the kernel is a Dot of two different loads.
  static std::optional<Product> of(const Kernel& kernel);

  /// `right` varies along the columns, which include the last kept axis if they can.
  Factor left, right;
  Axes batches, rows, columns, summed;
};

struct Schedule {
  enum class Method : int64_t { Untiled, Tiled, TensorCores, Blas, Dnn };

  Method method = Method::Untiled;
  /// Each result is computed in this many partial results, which a second kernel joins.
  int64_t parts = 1;
  // For an untiled kernel.
  int64_t threads = 1;  ///< For each partial result.
  /// Elements per thread along the last axis, which is a kept one in a map and else a reduced one. If there
  /// are several, they start a block of each draw.
  int64_t lanes = 1;
  int64_t sums_widely = 0;  ///< If 1, a thread adds float32 terms in float64.
};

/// Whether the kernel is a matrix product that cuBLAS can take, and large enough to gain from that.
bool suits_blas(const Kernel& kernel, const Target& target);
/// A schedule for code of our own.
Schedule choose_schedule(const Kernel& kernel, const Target& target);
Schedule choose_untiled(const Kernel& kernel, bool may_have_parts);
/// For a kernel that one warp or one block runs alone.
Schedule choose_in_team(const Kernel& kernel, int64_t team_threads);

/// The threads that share each row of a sweep: a warp or a block.
int64_t choose_team(Size longest_row, int64_t rows, int64_t shared_bytes);
/// Whether each thread should scan a whole line, where otherwise warps share one.
bool scans_serially(const NativeKernel& scan);

}  // namespace rushlight::core::cuda
