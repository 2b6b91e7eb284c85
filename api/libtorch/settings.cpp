#include <rushlight/libtorch/autograd.h>
#include <rushlight/libtorch/settings.h>

#include <mutex>

#include "api/libtorch/access.h"

namespace rushlight::libtorch {
namespace {

thread_local DeviceIndex current_gpu = 0;

std::mutex strategy_mutex;
jit::FusionStrategy& fusion_strategy() {
  static jit::FusionStrategy strategy;
  return strategy;
}

}  // namespace

eager::Gpu detail::gpu_of(Device device) {
  if (device.is_cpu()) return nullopt;
  if (!device.is_cuda()) refuse("the device '" + device.str() + "' is not supported; use the CPU or CUDA");
  return device.has_index() ? device.index() : current_gpu;
}

bool GradMode::is_enabled() noexcept { return eager::is_grad_enabled(); }
void GradMode::set_enabled(bool on) noexcept { eager::set_grad_enabled(on); }

void set_num_threads(int count) {
  detail::translated([&] { eager::set_threads(count); });
}

int get_num_threads() { return eager::threads(); }
std::string get_parallel_info() {
  return str("Rushlight, with at most ", get_num_threads(), " threads for a call\n");
}
void manual_seed(uint64_t seed) { eager::set_seed(seed); }

size_t cuda::device_count() { return eager::count_gpus(); }
DeviceIndex cuda::current_device() { return current_gpu; }

void cuda::set_device(DeviceIndex index) {
  if (index < 0 || index >= eager::count_gpus())
    detail::fail(str("there is no GPU ", static_cast<int>(index), ", of ", eager::count_gpus()));
  current_gpu = index;
}

void cuda::synchronize(int64_t index) {
  // All work is on the default stream, so a copy to the host waits for it.
  zeros({1}, Device(kCUDA, static_cast<DeviceIndex>(index))).cpu();
}

Context& globalContext() {
  static Context context;
  return context;
}

jit::FusionStrategy jit::setFusionStrategy(const FusionStrategy& strategy) {
  const std::lock_guard lock(strategy_mutex);
  return std::exchange(fusion_strategy(), strategy);
}

jit::FusionStrategy jit::getFusionStrategy() {
  const std::lock_guard lock(strategy_mutex);
  return fusion_strategy();
}

std::atomic<bool>& jit::getExecutorMode() {
  static std::atomic<bool> mode{true};
  return mode;
}

std::atomic<bool>& jit::getProfilingMode() {
  static std::atomic<bool> mode{true};
  return mode;
}

}  // namespace rushlight::libtorch
