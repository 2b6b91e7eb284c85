#pragma once

#include "cpu/emitter.h"

namespace rushlight::core::cpu {

/// Asks the system, once, to save the matrix registers for this process's threads. Linux refuses if a thread
/// has an alternate signal stack that is too small for them. Only Linux is asked.
bool claim_amx();

/// Emits sums of products in AMX's eight matrix registers. Four hold a block of sums, in an upper and a lower
/// part and in two halves. Two hold the factors for each part's rows, and two the weights for each half.
class MatrixRegisters {
 public:
  struct Block {
    Source upper_rows;
    int64_t lower_rows;  ///< 0 if there is no lower part, as there must be none if `upper_rows` varies.
    int64_t halves;
  };

  /// Rows that lie `stride` bytes apart.
  struct Rows {
    Address first;
    Word stride;
  };

  /// Each step takes `groups` groups of terms, which have 32 bits each.
  MatrixRegisters(Emitter& emitter, DType factor, int64_t groups);

  /// Gives the registers the block's shape, and clears the sums.
  void begin(const Block& block);
  void load_weights(int64_t half, const Rows& weights);
  void load_factors(int64_t part, const Rows& factors);
  void accumulate(int64_t part, int64_t half);
  void store(int64_t part, int64_t half, const Rows& sums);

  /// Says that other code may have given the registers another shape.
  void forget_shape();
  /// Otherwise the system would save the registers each time that it switches threads.
  void release();

 private:
  Emitter& emitter_;
  Compiler& cc_;
  asmjit::InstId multiply_;
  int64_t groups_;
  Address shape_;  // As ldtilecfg reads it. Its heights are those that are in force, or else 0.
};

}  // namespace rushlight::core::cpu
