#pragma once

#include <functional>

#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// Where a draw starts: `word` words after the start of block number `block`.
struct StreamPosition {
  uint64_t seed;
  uint64_t block;
  uint64_t word;
};

/// Makes the elements of ScalarOp::Random, a run at a time, so that all four words of each block are
/// used and each pair of normals is computed once. The type decides what an element is:
///   I32  a word                                 F32  a normal number, two from two words
///   I64  two words, the first the high half     F64  a normal number, two from four words
/// A run is held as four planes, one for each word of a block, until it is interleaved at the end.
class Sampler {
 public:
  /// The stages work on multiples of this many blocks.
  static constexpr size_t batch = 16;
  static constexpr size_t most_blocks = 8 * batch;
  /// With a batch to spare, for a run that starts inside a block.
  static constexpr size_t plane_size = most_blocks + batch;

  /// Fills four planes, `plane_size` words apart, with `count` blocks.
  using Generate = void (*)(uint32_t* planes, uint64_t seed, uint64_t first_block, size_t count);
  /// Runs `transform_of` over `count` blocks.
  using Transform = std::function<void(std::array<void*, 8> planes, size_t count)>;

  /// A map over `count` blocks from planes 0 to 3 to planes 4 to 7, for the types that need one.
  static std::optional<Kernel> transform_of(DType type, size_t count);
  /// Needs no generated code.
  static const Sampler& portable(DType type);

  Sampler(DType type, Generate generate, Transform transform)
      : words_per_element_(element_size(type) / 4), generate_(generate), transform_(std::move(transform)) {}

  /// Writes the draw's elements number `first`, `first + step` and so on. Does not allocate if the stages do
  /// not.
  void fill(void* elements, const StreamPosition& start, int64_t first, int64_t step, int64_t count) const;

 private:
  void fill_words(uint32_t* words, const StreamPosition& start, uint64_t first, size_t count) const;

  size_t words_per_element_;
  Generate generate_;
  Transform transform_;
};

}  // namespace rushlight::core
