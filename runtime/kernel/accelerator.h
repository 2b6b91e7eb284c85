#pragma once

// The interface through which the interpreter runs kernels on a GPU. cuda/ implements it.

#include "runtime/kernel/native_kernel.h"
#include "runtime/value/device_memory.h"

namespace rushlight::core {

/// One buffer of a kernel on a GPU.
struct DeviceOperand {
  uint64_t word;
  bool is_number = false;  ///< The word is then the buffer's only element, and not its address.
};

/// The payload of rl::Replay: work that goes to the GPU as one.
struct Replay final : Payload, std::enable_shared_from_this<Replay> {
  /// What one node has asked for.
  struct Task {
    enum class Kind : uint8_t { Launch, Native, Sweep, Loop };

    Kind kind;
    std::vector<std::shared_ptr<const Launch>> launches{};
    std::shared_ptr<const NativeLaunch> native{};
    /// For each buffer of each launch in turn, its position among the rl::Replay's inputs.
    std::vector<std::vector<size_t>> operands{};
    Size count = 0;  ///< A sweep's cells, or a loop's trips unless an input has those.
    std::optional<size_t> trips_input{};
  };
  struct Input {
    bool is_number = false;
    bool is_written = false;
  };

  std::vector<Task> tasks;
  std::vector<Input> inputs;

  // Backend::compile_replay sets these.
  std::shared_ptr<const CompiledKernel> code;
  Sizes sizes;                  ///< Those that vary, and whose values `code` needs.
  size_t launch_count = 0;      ///< A loop's kernels count once.
  std::string missing_library;  ///< One that would have been used, had it loaded.

  std::string summary() const override;
  std::string details() const override;
};

/// Throws a DeviceError. `action` says what the call does that a captured graph could not.
[[noreturn]] void refuse_capture(std::string_view action);

/// One instance's connection to a GPU. Work is queued on a stream, and the host waits only for kernels that
/// can fail.
class Accelerator : public DeviceMemory {
 public:
  /// `run` launches one kernel of exact sizes, with code that takes those as parameters. `replay` launches
  /// compiled work, given its inputs and the values of its sizes. They return false if a Check failed.
  virtual bool run(const Kernel& kernel, std::span<const DeviceOperand> operands) = 0;
  virtual bool run(const NativeKernel& kernel, std::span<const DeviceOperand> operands) = 0;
  virtual bool replay(const Replay& work, std::span<const uint64_t> inputs,
                      std::span<const int64_t> sizes) = 0;

  /// The address of one of the arena's blocks, which has at least this length.
  virtual uint64_t arena(size_t block, size_t bytes) = 0;

  /// Later work goes to this stream of the host's, and waits for the earlier work.
  virtual void set_stream(uintptr_t stream) = 0;
  /// Whether the host is capturing the stream into a graph of its own. That graph will use the memory of the
  /// work that is queued meanwhile, so `keep` must be given it, which holds it for the accelerator's life.
  virtual bool is_captured() const = 0;
  virtual void keep(std::shared_ptr<const void> used) = 0;
  /// How many buffers have been allocated from the driver, as opposed to reused.
  virtual uint64_t driver_allocations() const = 0;
};

}  // namespace rushlight::core
