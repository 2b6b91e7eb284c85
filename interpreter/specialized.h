#pragma once

#include <bit>

#include "interpreter/machine.h"

namespace rushlight::core {

/// What a kernel is called with. The address of a number points into `numbers`.
struct LaunchArguments {
  void* addresses[most_launch_operands];
  uint64_t numbers[most_launch_operands];
};

/// Adds to an address. It need not point into any object, since a sweep also passes positions as addresses.
inline void* moved_by(const void* address, int64_t bytes) {
  return std::bit_cast<void*>(std::bit_cast<intptr_t>(address) + bytes);
}

/// The instructions that only specialized graphs have, for one activation of the stack machine.
struct SpecializedSteps {
  const Bytecode& code;
  const Value* registers;
  Context& context;
  const Supervision& supervision;

  bool guards_hold(const Op& op) const;
  /// Exit::Returned means that the graph goes on.
  Exit bind_sizes(const Op& op) const;
  /// False if the kernel has failed.
  bool launch(const Op& op) const;
  bool sweep(const Op& op) const;
  bool kernel_loop(const Op& op, int64_t trips) const;
  void launch_native(const Op& op) const;
  /// Whether the kernel that has just run should count as failed, for a test.
  bool fails_on_purpose(const Op& op) const {
    return supervision.fault_injector != nullptr && op.y == 1 && supervision.fault_injector->fails_kernel();
  }
  /// False if an index is out of range.
  bool save(const Op& op, std::span<const Value> inputs) const;
  /// The first write to a tensor may move its bytes, so call this before finding any stage's arguments.
  void prepare_writes(std::span<const SweepStage> stages) const;
  void find_arguments(const Site& site, LaunchArguments& arguments) const;
  TensorRef view(const Op& op, const Tensor& base) const;
  TensorRef allocate(const Op& op) const;
  int64_t* table() const { return context.sizes.numbers.data(); }
};

}  // namespace rushlight::core
