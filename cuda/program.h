#pragma once

#include "cuda/libraries/libraries.h"
#include "cuda/ptx/writer.h"

namespace rushlight::core::cuda {

/// Queues work of NVIDIA's libraries, given the values of its parameters.
using LibraryCall = std::function<void(const Libraries&, std::span<const uint64_t> words, Stream)>;

/// One launch, with all its numbers worked out. With no blocks and no call, it does nothing.
struct Command {
  FunctionHandle function = nullptr;
  uint32_t blocks = 0;
  const LibraryCall* call = nullptr;
  std::span<const uint64_t> words{};
};

/// The GPU code for one operator, or for all of an rl::Replay. It never changes, so instances share it.
struct Program final : CompiledKernel {
  /// The words that `formulas` takes. The flag is a 32-bit zero. A failing kernel sets it, and later kernels
  /// then return early.
  enum Word : uint8_t { FlagAddress, ScratchAddress, first_input };

  struct Variant {
    std::shared_ptr<const Module> module{};
    std::vector<ptx::Parameter> parameters{};
  };
  /// A kernel has a variant with 32-bit indices, or one with 64-bit ones, or both. A call has only
  /// parameters.
  struct Stage {
    Variant narrow{}, wide{};
    Number blocks{};
    Number largest_index{};
    LibraryCall call{};
  };
  /// Stages that run in turn, several times over.
  struct Repeat {
    Number count;
    std::vector<Stage> stages{};
  };

  /// It leaves room for the last block's spare threads, and for a step past the end.
  static constexpr int64_t largest_narrow_index = (int64_t{1} << 31) - (int64_t{1} << 21);

  // These take the table that `formulas` has filled.
  int64_t count_commands(const int64_t* table) const;
  void for_each_command(const int64_t* table, const std::function<void(const Command&)>& visit) const;

  /// Has the driver compile the kernels that usual sizes need, which otherwise happens on first use.
  void load() const;
  /// Each different kernel's PTX.
  std::string listing() const;

  Formulas formulas;
  std::vector<Repeat> repeats;
  /// All the stages share the scratch memory.
  Number scratch_bytes;
  bool can_fail = false;
  /// Whether anything but addresses and numbers can change from one run to the next.
  bool has_varying_shape = false;
  Libraries::Needs needs{};
};

/// The device's context must be current for these.
void launch(const Command& command, const Libraries& libraries, Stream stream);
void launch_each(const Program& program, const int64_t* table, const Libraries& libraries, Stream stream);

}  // namespace rushlight::core::cuda
