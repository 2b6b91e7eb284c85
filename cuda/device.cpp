#include "cuda/device.h"

#include <array>
#include <map>

#include "runtime/support/error.h"

namespace rushlight::core::cuda {
namespace {

constexpr int oldest_capability = 6;

}  // namespace

Current::~Current() {
  ContextHandle popped = nullptr;
  driver().pop_context.unchecked(&popped);
}

Module::Module(Gpu& gpu, const std::string& text) : gpu_(gpu) {
  const Current current(gpu);
  std::array<char, 1024> log{};
  JitOption options[] = {JitOption::ErrorLog, JitOption::ErrorLogSize};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Result loaded =
      driver().load_module.unchecked(&handle_, text.c_str(), std::size(options), options, values);
  if (loaded != Result::Success && log[0] != '\0')
    throw DeviceError(fmt::format("the driver rejects a kernel: {}", log.data()));
  check(loaded, driver().load_module.symbol);
  const Result found = driver().get_function.unchecked(&function_, handle_, "kernel");
  if (found != Result::Success) driver().unload_module(handle_);
  check(found, driver().get_function.symbol);
}

Module::~Module() {
  clean_up(gpu_, [&] { driver().unload_module(handle_); });
}

Gpu::Gpu(int index) : index_(index) {
  int device = 0;
  int major = 0;
  int minor = 0;
  driver().get_device(&device, index);
  driver().get_device_attribute(&major, DeviceAttribute::CapabilityMajor, device);
  driver().get_device_attribute(&minor, DeviceAttribute::CapabilityMinor, device);
  if (major < oldest_capability) {
    refuse("cuda:{} is too old: it has compute capability {}.{}, and {}.0 is needed", index, major, minor,
           oldest_capability);
  }
  driver().retain_primary_context(&context_, device);
}

Gpu& Gpu::open(int index) {
  const int count = count_devices();
  if (index >= count) refuse("there is no device cuda:{}; the last one is cuda:{}", index, count - 1);
  static std::mutex mutex;
  // Never destroyed: tensors may outlive everything else.
  static auto* opened = new std::map<int, Gpu*>;
  const std::lock_guard lock(mutex);
  Gpu*& gpu = (*opened)[index];
  if (gpu == nullptr) gpu = new Gpu(index);
  return *gpu;
}

Gpu& Gpu::holding(uint64_t address) {
  count_devices();
  const auto ask = [&](void* answer, PointerAttribute attribute) {
    return driver().get_pointer_attribute.unchecked(answer, attribute, address) == Result::Success;
  };
  unsigned type = 0;
  int index = 0;
  if (!ask(&type, PointerAttribute::MemoryType) || type == memory_on_host ||
      !ask(&index, PointerAttribute::DeviceOrdinal)) {
    fail("the address {:#x} is not in a GPU's memory", address);
  }
  return open(index);
}

std::shared_ptr<const Module> Gpu::module_for(const std::string& text, Lifetime lifetime) {
  const std::lock_guard lock(mutex_);
  if (modules_.size() >= next_sweep_) {
    std::erase_if(modules_, [](const auto& entry) { return entry.second.module.expired(); });
    next_sweep_ = 2 * modules_.size() + 64;
  }
  Cached& cached = modules_[text];
  std::shared_ptr<const Module> module = cached.module.lock();
  if (!module) cached.module = module = std::make_shared<Module>(*this, text);
  if (lifetime == Lifetime::Process) cached.kept = module;
  return module;
}

}  // namespace rushlight::core::cuda
