#pragma once

#include <map>
#include <memory>

#include "cpu/kernels/indexed_access.h"
#include "cpu/kernels/loop_nest.h"
#include "runtime/kernel/sampler.h"

namespace rushlight::core::cpu {

using Samplers = std::map<DType, std::shared_ptr<const Sampler>>;

/// The state that all the emitters of one kernel's function share.
struct KernelFunction {
  Emitter& emitter;
  VectorUnit unit;
  LoopNest& nest;
  Label failed;
  const Samplers& samplers;  ///< One for each type that the kernel draws.
};

/// Emits one of a kernel's two bodies, as often as the loops need a copy of it.
class BodyEmitter {
 public:
  /// Sets up the pointers and computes what no loop changes, so call it outside the loops.
  BodyEmitter(const KernelFunction& function, LoopNest::Group group, const Body& body);

  /// Whether `emit` can take a count that is known only at run time, which needs masked loads and stores.
  bool can_mask(size_t axis) const;

  /// Like LoopNest::in_parts, for the loop that holds this body. It also generates random numbers, for many
  /// parts at once. Unless `masks` is set, every part's count is a constant.
  void in_parts(size_t axis, const Count& extent, int64_t part, int lanes, bool masks, int groups,
                const LoopNest::EmitPart& body);

  /// How many of the vectors to interleave, so that independent chains of instructions hide each other's
  /// latency.
  int64_t best_interleaving(int64_t vectors) const;
  /// Whether it has gathers or scatters, and each has one index for a whole row along the axis. Interleaved
  /// vectors then share the work on that index.
  bool moves_whole_rows(size_t axis) const;

  /// Prefetches what the next `count` indices of `axis` load, where that is dense and changes along
  /// `row_axis`.
  void prefetch(size_t row_axis, size_t axis, int64_t count);

  /// Emits the body for `count` consecutive indices of `axis`, interleaving the instructions if that takes
  /// several vectors. `reduced` has the reduction's result for each vector. Returns, for each vector, the
  /// operands of the Accumulate, if there is one.
  std::vector<std::array<Lanes, 2>> emit(Vectors& vectors, std::optional<size_t> axis, const Count& count,
                                         std::span<const Lanes> reduced = {});
  /// Emits the outer body for `count` indices of `axis`, whose sums of `type` lie side by side on the stack.
  /// It reads whole vectors of them, wherever in the last one it starts.
  void emit_for_sums(LoopNest::Walk sums, DType type, size_t axis, const Count& count);

 private:
  /// The state of one ScalarOp::Random, whose elements are generated ahead into a table on the stack.
  struct Draw {
    Address position;
    LoopNest::Walk table;
  };

  void add_draw(Vectors& vectors, const Instruction& instruction, const std::vector<Lanes>& values);
  void fill_tables(std::optional<size_t> axis, const Count& count);
  void emit_instruction(Vectors& vectors, size_t index, std::vector<Lanes>& values,
                        std::optional<size_t> axis, const Count& count, SharedDistance& distance);
  Lanes compute(Vectors& vectors, const Instruction& instruction, const std::vector<Lanes>& values,
                std::optional<size_t> axis, const Count& count, SharedDistance* distance = nullptr) const;
  LanePlaces places_of(size_t access, std::optional<size_t> axis) const;
  Lanes positions_of(Vectors& vectors, size_t access, std::optional<size_t> axis) const;

  const Body& body_;
  const KernelFunction& function_;
  LoopNest& nest_;
  LoopNest::Group group_;
  LoopNest::Group draw_group_;
  std::map<const Instruction*, Draw> draws_;
  std::optional<Address> spill_area_;
  bool tables_are_filled_ = false;
  std::vector<LoopNest::Walk> walks_;
  std::vector<bool> is_invariant_;
  std::vector<bool> is_direct_index_;
  std::vector<std::optional<size_t>> spent_operands_;
  // The stack slot of each loop-invariant value, from which the loops broadcast it.
  std::vector<std::optional<Address>> homes_;
};

}  // namespace rushlight::core::cpu
