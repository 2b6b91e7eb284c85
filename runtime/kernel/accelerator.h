#pragma once

// The interface through which the interpreter runs kernels on a GPU. cuda/ implements it.

#include "runtime/kernel/backend.h"
#include "runtime/value/device_memory.h"

namespace rushlight::core {

/// One buffer of a kernel on a GPU.
struct DeviceOperand {
  enum class Kind : uint8_t {
    Address,
    StableAddress,  ///< Seldom differs from one replay to the next.
    Number,         ///< The word is the buffer's only element.
  };
  Kind kind;
  uint64_t word;
};

/// The payload of rl::Replay: launches that go to the GPU as one. The node's inputs are those of
/// each launch in turn.
struct Replay final : Payload, std::enable_shared_from_this<Replay> {
  std::vector<std::shared_ptr<const Launch>> launches;

  std::string summary() const override;
  std::string details() const override;
};

/// One instance's connection to a GPU. Work is queued on a stream, and the host waits only for kernels that
/// can fail.
class Accelerator : public DeviceMemory {
 public:
  /// `run` launches one kernel, with code that takes its sizes as parameters. `replay` launches a compiled
  /// group. Both return false if a Check failed.
  virtual bool run(const Kernel& kernel, std::span<const DeviceOperand> operands) = 0;
  virtual bool replay(const Replay& launches, std::span<const DeviceOperand> operands) = 0;

  /// The address of scratch memory, like Arena's.
  virtual uint64_t arena(size_t bytes) = 0;

  /// Later work goes to this stream of the host's, and waits for the earlier work.
  virtual void set_stream(uintptr_t stream) = 0;
  /// How many buffers have been allocated from the driver, as opposed to reused.
  virtual uint64_t driver_allocations() const = 0;
};

}  // namespace rushlight::core
