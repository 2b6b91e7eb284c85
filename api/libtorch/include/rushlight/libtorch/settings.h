// The process's settings. Threads, seeds and devices act. The rest tune parts of libtorch that Rushlight does
// not have, change no result, and do nothing.
#pragma once

#include <rushlight/libtorch/options.h>

#include <atomic>

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

/// It starts at 1, and also applies to the modules that are loaded already.
void set_num_threads(int count);
int get_num_threads();
inline void set_num_interop_threads(int /*count*/) {}
inline int get_num_interop_threads() { return 1; }
inline void init_num_threads() {}
std::string get_parallel_info();

void manual_seed(uint64_t seed);

namespace cuda {

size_t device_count();
inline bool is_available() { return device_count() > 0; }
inline void manual_seed(uint64_t seed) { libtorch::manual_seed(seed); }
inline void manual_seed_all(uint64_t seed) { libtorch::manual_seed(seed); }
void synchronize(int64_t index = -1);
/// The GPU that a device without an index means on this thread.
DeviceIndex current_device();
void set_device(DeviceIndex index);

namespace CUDACachingAllocator {
inline void emptyCache() {}
}  // namespace CUDACachingAllocator

}  // namespace cuda

namespace mps {
inline bool is_available() { return false; }
}  // namespace mps

namespace xpu {
inline size_t device_count() { return 0; }
inline bool is_available() { return false; }
}  // namespace xpu

inline bool hasCUDA() { return cuda::is_available(); }
inline bool hasMPS() { return false; }

/// Makes a GPU the current one until the scope ends.
class OptionalDeviceGuard {
 public:
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(optional<Device> device) {
    if (device) reset_device(*device);
  }
  OptionalDeviceGuard(const OptionalDeviceGuard&) = delete;
  OptionalDeviceGuard& operator=(const OptionalDeviceGuard&) = delete;
  ~OptionalDeviceGuard() {
    if (before_) cuda::set_device(*before_);
  }

  void reset_device(Device device) {
    if (!device.is_cuda() || !device.has_index()) return;
    if (!before_) before_ = cuda::current_device();
    cuda::set_device(device.index());
  }

 private:
  optional<DeviceIndex> before_;
};

struct DeviceGuard : OptionalDeviceGuard {
  explicit DeviceGuard(Device device) : OptionalDeviceGuard(device) {}
};

namespace cuda {
struct CUDAGuard : DeviceGuard {
  explicit CUDAGuard(Device device) : DeviceGuard(device) {}
  explicit CUDAGuard(DeviceIndex index) : DeviceGuard(Device(kCUDA, index)) {}
};
}  // namespace cuda

/// Each of these only allows libtorch to be less exact, or to choose among its own libraries.
struct Context {
  void setAllowTF32CuBLAS(bool /*on*/) {}
  void setAllowTF32CuDNN(bool /*on*/) {}
  void setBenchmarkCuDNN(bool /*on*/) {}
  void setUserEnabledCuDNN(bool /*on*/) {}
  void setUserEnabledMkldnn(bool /*on*/) {}
  void setFloat32MatmulPrecision(const std::string& /*precision*/) {}
  static bool hasCUDA() { return libtorch::hasCUDA(); }
  static bool hasMPS() { return false; }
};
Context& globalContext();

namespace jit {

enum class FusionBehavior : uint8_t { STATIC, DYNAMIC };
using FusionStrategy = std::vector<std::pair<FusionBehavior, size_t>>;

/// It remembers the strategy, and returns the one before.
FusionStrategy setFusionStrategy(const FusionStrategy& strategy);
FusionStrategy getFusionStrategy();
inline void setGraphExecutorOptimize(bool /*on*/) {}
inline bool getGraphExecutorOptimize() { return true; }
inline void setTensorExprFuserEnabled(bool /*on*/) {}
inline void overrideCanFuseOnCPU(bool /*on*/) {}
inline void overrideCanFuseOnGPU(bool /*on*/) {}
std::atomic<bool>& getExecutorMode();
std::atomic<bool>& getProfilingMode();

struct GraphOptimizerEnabledGuard {
  explicit GraphOptimizerEnabledGuard(bool /*on*/) {}
};

}  // namespace jit
}  // namespace rushlight::libtorch
#pragma GCC visibility pop
