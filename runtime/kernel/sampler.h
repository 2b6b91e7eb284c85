#pragma once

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
class Sampler {
 public:
  static constexpr size_t most_words = 512;

  /// Writes `count` words of the stream, from the start of a block.
  using Generate = void (*)(uint32_t* words, uint64_t seed, uint64_t first_block, size_t count);
  /// Runs `transform_of` over each group among `count` words.
  using Transform = void (*)(uint32_t* results, const uint32_t* words, size_t count);

  /// What turns a group of 2 or 4 words into as many words of elements, for the types that need that.
  /// It loads from buffer 0 and stores to buffer 1. Each access's stride is the size of a group.
  static const Body* transform_of(DType type);
  /// Implementations in portable C++, for the interpreter.
  static Transform portable_transform(DType type);
  static Sampler portable(DType type);

  /// Both stages are given multiples of `batch` words, a power of two from 4 to `most_words`.
  Sampler(DType type, size_t batch, Generate generate, Transform transform)
      : words_per_element_(element_size(type) / 4),
        batch_(batch),
        generate_(generate),
        transform_(transform) {}

  /// Writes the draw's elements number `first`, `first + step` and so on. Does not allocate if the stages do
  /// not.
  void fill(void* elements, const StreamPosition& start, int64_t first, int64_t step, int64_t count) const;

 private:
  void fill_words(uint32_t* words, const StreamPosition& start, uint64_t first, size_t count) const;

  size_t words_per_element_;
  size_t batch_;
  Generate generate_;
  Transform transform_;
};

}  // namespace rushlight::core
