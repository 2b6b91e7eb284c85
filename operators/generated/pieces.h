#pragma once

#include <functional>

#include "operators/generated/kernel_cache.h"
#include "runtime/support/context.h"

namespace rushlight::core {

/// Runs one kernel of the profiled tier in pieces, which the instance's threads share. The pieces are the
/// same for any number of threads.
class Pieces {
 public:
  /// A piece's first index and its extent, along each kept axis.
  struct Piece {
    Shape first, extents;
  };
  /// May point a piece's buffers elsewhere. It runs on any thread, and must not throw.
  using Prepare = std::function<void(int thread, const Piece& piece, void** addresses)>;

  /// At first the whole kernel is one piece. Its numbers must be constant, and its extents not 0.
  explicit Pieces(const Kernel& kernel);

  /// Makes pieces span about `room` indices of these kept axes together. The first axis gets the most, in
  /// multiples of `grain`.
  void cut(const Shape& axes, int64_t room, int64_t grain);
  /// The kernel with the extents of a whole piece.
  Kernel narrowed(Kernel kernel) const;

  /// Finds code in the context's cache for the kernel, which has been narrowed. `saving` is as for
  /// KernelCache::find.
  bool find_code(const Kernel& kernel, double saving, Context& context);
  /// How many threads `run` may use.
  int threads(const Context& context) const;
  /// Returns false if a Check failed. An interrupt may stop it halfway, unless `interruption` is null.
  bool run(std::span<const void* const> buffers, Context& context, Interruption* interruption,
           const Prepare& prepare = {}) const;

 private:
  int64_t count() const;
  Piece piece(int64_t number) const;

  Shape whole_, lengths_;
  std::optional<KernelCache::Fitted> code_;
  SmallVector<Shape, 4> byte_steps_;  // By buffer and axis.
  int64_t iterations_ = 0;
};

}  // namespace rushlight::core
