#pragma once

#include "cuda/program.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core::cuda {

/// Launches captured as one CUDA graph. Whatever changes from call to call reaches its kernels through a
/// parameter block, whose first word is the failure flag.
class Recording {
 public:
  Recording(const Replay& launches, std::span<const DeviceOperand> operands, StreamMemory& memory,
            const Blas* blas);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// False once a stable address has changed.
  bool fits(std::span<const DeviceOperand> operands) const;
  /// Returns false if a Check failed.
  bool run(std::span<const DeviceOperand> operands);

 private:
  void capture(std::vector<Bindings>& bindings);

  StreamMemory& memory_;
  std::vector<std::shared_ptr<const Program>> programs_;
  std::vector<DeviceOperand> recorded_;
  std::vector<uint64_t> words_;
  std::shared_ptr<DeviceBuffer> block_;
  Scratch scratch_;
  bool can_fail_ = false;
  GraphExec graph_ = nullptr;
};

/// Waits for the word at the start of `buffer`, and says whether a kernel has set it.
bool has_failed(const DeviceBuffer& buffer);

}  // namespace rushlight::core::cuda
