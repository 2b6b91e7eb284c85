#pragma once

#include <chrono>

#include "interpreter/bytecode.h"
#include "runtime/ir/function.h"
#include "runtime/support/context.h"

namespace rushlight::core {

/// The most buffers that one launch may take.
inline constexpr size_t most_launch_operands = 48;
/// The most launches in one sweep.
inline constexpr size_t most_sweep_stages = 12;

/// How a run ended. Only guarded code can end in the last two ways. By then, it has had no effect that the
/// undo log cannot take back.
enum class Exit : uint8_t {
  Returned,
  GuardFailed,
  KernelFailed,  ///< The caller reruns the unspecialized graph, which raises the error.
};

/// Makes guards and kernels fail on purpose, to test fallbacks.
class FaultInjector {
 public:
  /// Each guard fails with this chance.
  explicit FaultInjector(double rate = 0) : rate_(rate) {}

  /// Lets this many guards and kernels pass, and fails the next one.
  void fail_after(int64_t points) { points_left_ = points; }
  /// Whether that failure is still to come.
  bool is_armed() const { return points_left_ >= 0; }

  bool fails_guard();
  bool fails_kernel() { return is_armed() && points_left_-- == 0; }

 private:
  double rate_;
  std::atomic<uint64_t> draws_{0};
  std::atomic<int64_t> points_left_{-1};
};

/// A callback that receives the duration of each launch.
class KernelClock {
 public:
  using Time = std::chrono::steady_clock::time_point;

  virtual void count(const Node& launch, Time start, Time end) = 0;

 protected:
  ~KernelClock() = default;
};

struct GuardFailure;

/// Optional hooks for one run: fault injection, timing and profiling.
struct Supervision {
  FaultInjector* fault_injector = nullptr;
  KernelClock* clock = nullptr;
  GuardFailure* failure = nullptr;  ///< Filled in if a guard fails.
  bool records = true;              ///< Whether profile nodes record what they see.
};

enum class Inputs : bool { Keep, Consume };

/// The stack machine. Errors that pass through it gain the script's call stack.
Exit run(const Bytecode& code, std::span<Value> inputs, Inputs use, std::span<Value> outputs,
         Context& context, const Supervision& supervision = {});

}  // namespace rushlight::core
