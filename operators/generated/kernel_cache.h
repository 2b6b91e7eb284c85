#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// The generated kernels of one model's profiled tier. Each serves a *kind* of kernel: the same instructions
/// over the same pattern of strides, at any sizes. Any thread may use it.
class KernelCache {
 public:
  /// Code, and the numbers that fit it to one kernel.
  struct Fitted {
    KernelEntry entry;
    SmallVector<int64_t, 24> parameters;
    /// For each axis, the position of its extent among the parameters, or -1 if the code has it built in.
    SmallVector<int, 6> extent_positions;
  };

  /// `backend` must have a cost model. `budget` tells the model's packed weights from those of others.
  KernelCache(Backend& backend, const Budget& budget, int threads)
      : backend_(backend), budget_(budget), threads_(threads) {}

  /// The kernel's numbers must be constant, and its extents not 0. `open_axes` has a bit for each axis whose
  /// extent the caller may lower. A kind is compiled only once the nanoseconds that it would have saved add
  /// up to what compiling costs. Until then, and if it cannot be compiled, the result is empty.
  std::optional<Fitted> find(Kernel kernel, uint64_t open_axes, double saving);

  const CostModel& costs() const { return *backend_.cost_model(); }
  const Budget& budget() const { return budget_; }
  int threads() const { return threads_; }

 private:
  struct Kind {
    double savings = 0;
    bool was_tried = false;
    std::shared_ptr<const CompiledKernel> code;
  };

  std::shared_ptr<const CompiledKernel> compile(Kernel& kernel, uint64_t open_axes);

  Backend& backend_;
  const Budget& budget_;
  int threads_;
  std::mutex mutex_;
  std::unordered_map<std::string, Kind> kinds_;
};

}  // namespace rushlight::core
