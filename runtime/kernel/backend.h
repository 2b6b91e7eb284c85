#pragma once

#include <atomic>
#include <memory>

#include "runtime/ir/graph.h"
#include "runtime/kernel/cost_model.h"

namespace rushlight::core {

struct Replay;

/// Takes the address of each buffer. Returns false if a Check failed.
using KernelEntry = bool (*)(void* const* buffers);

/// Owns a kernel's machine code.
struct CompiledKernel {
  virtual ~CompiledKernel() = default;
  KernelEntry entry = nullptr;  ///< Null for a GPU.
  size_t size = 0;              ///< Of the code at `entry`.
};

/// The highest buffer number that the kernel uses, that of its parameters included, plus one.
size_t buffer_count(const Kernel& kernel);

/// Turns kernels into code. Knows nothing of graphs or profiles. Any thread may call it.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The interpreter runs any operator whose kernel is declined. Fusing accepted kernels must give an
  /// accepted one, because fusion does not ask again.
  bool accepts(const Kernel& kernel) const { return why_declined(kernel).empty(); }
  /// Empty if it is accepted.
  std::string_view why_declined(const Kernel& kernel) const;
  /// Null if the back end wants its kernels as they are: not rearranged, tiled or sliced.
  virtual const CostModel* cost_model() const { return nullptr; }
  /// Null for an accelerator.
  virtual std::shared_ptr<const CompiledKernel> compile(const Kernel& kernel) = 0;
  /// The assembly of a kernel that it accepts. Empty for an accelerator.
  virtual std::string listing(const Kernel& kernel) = 0;

  /// One function that runs accepted kernels in order, for a number of trips; null if the back end has no
  /// such loops. Each kernel sees all that was stored before it. The entry's three buffers are:
  ///   0. `void*[]`: the `buffer_count` addresses of each kernel, one kernel after another;
  ///   1. `const int64_t[]`: for each address, the bytes by which it moves after every trip;
  ///   2. `const int64_t`: the number of trips, which is at least 1.
  /// The addresses move in place, so another call goes on where this one ended. If a kernel fails, the entry
  /// returns false at once, with the addresses of that trip.
  virtual std::shared_ptr<const CompiledKernel> compile_loop(std::span<const Kernel* const> /*kernels*/) {
    return nullptr;
  }
  /// The assembly of that function, or nothing.
  virtual std::string loop_listing(std::span<const Kernel* const> /*kernels*/) { return {}; }

  /// Whether its code is run by an Accelerator instead of being called.
  virtual bool is_for_accelerator() const { return false; }
  /// Such a back end compiles all of an rl::Replay at once.
  virtual void compile_replay(Replay& /*work*/) {}
  /// The PTX that it has made for one.
  virtual std::string replay_listing(const Replay& /*work*/) { return {}; }

  bool declines_draws = false;

 private:
  virtual bool can_compile(const Kernel& kernel) const = 0;
};

/// What rl::Launch and rl::NativeLaunch have in common.
struct TimedKernel : Payload {
  std::string label;  ///< The names of the operators that were fused into it.
  /// Kept only while kernels are timed.
  mutable std::atomic<uint64_t> runs{0}, nanoseconds{0};
};

/// The payload of rl::Launch. Buffer i of the kernel is the node's input i. If that input is a number, the
/// buffer is one word that holds it. The parameters follow, in a buffer that is no input.
struct Launch final : TimedKernel {
  Kernel kernel;
  /// Added to each buffer's address, so that kernels which differ only in their offsets share code.
  std::vector<int64_t> byte_shifts;
  /// In a sweep or a KernelLoop, how far each buffer moves from one slice or trip to the next, or from one
  /// thread to the next.
  struct Step {
    Size bytes;
    bool is_per_thread = false;
  };
  std::vector<Step> steps;
  std::shared_ptr<const CompiledKernel> code;

  /// Whether the kernel stores to this buffer.
  bool writes(size_t buffer) const;
  std::string summary() const override;
  std::string details() const override { return to_string(kernel); }
};

/// The payload of a prim::Loop whose block has nothing but launches. Their steps move their buffers from trip
/// to trip.
struct KernelLoop final : Payload {
  /// Of all its launches together.
  static constexpr size_t most_operands = 192;

  std::string summary() const override { return "native=1"; }

  /// The trips that it takes between two polls for an interrupt, and their work.
  int64_t chunk_trips = 1;
  int64_t chunk_iterations = 0;
  std::shared_ptr<const CompiledKernel> code;  ///< From Backend::compile_loop.
};

/// The kernels of a loop with that payload. Empty for any other node.
std::vector<const Kernel*> kernels_of_loop(const Node& node);

/// Whether the launch writes one of the caller's tensors. Nothing may fail from there on, unless it lies
/// between an rl::Save and the next rl::KeepWrites.
bool commits(const Node& launch);

}  // namespace rushlight::core
