#include "cuda/device.h"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/support/error.h"

namespace rushlight::core::cuda {
namespace {

constexpr int capabilities[] = {90, 80, 75, 70, 60};
/// The first driver whose PTX has sm_90.
constexpr int first_version_for_90 = 11080;

constexpr const char* idle_kernel =
    ".version 7.0\n.target sm_60\n.address_size 64\n\n.visible .entry kernel()\n{\n  ret;\n}\n";

}  // namespace

Current::~Current() {
  ContextHandle popped = nullptr;
  driver().pop_context.unchecked(&popped);
}

FunctionHandle Module::function() const {
  if (const FunctionHandle known = function_) return known;
  const std::lock_guard lock(loading_);
  if (const FunctionHandle known = function_) return known;
  const Current current(gpu_);
  const ApartFromCaptures apart;
  std::array<char, 1024> log{};
  JitOption options[] = {JitOption::ErrorLog, JitOption::ErrorLogSize};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Result loaded =
      driver().load_module.unchecked(&handle_, text_.c_str(), std::size(options), options, values);
  if (loaded != Result::Success && log[0] != '\0')
    throw DeviceError(fmt::format("the driver rejects a kernel: {}", log.data()));
  check(loaded, driver().load_module.symbol);
  FunctionHandle function = nullptr;
  const Result found = driver().get_function.unchecked(&function, handle_, "kernel");
  if (found != Result::Success) driver().unload_module(handle_);
  check(found, driver().get_function.symbol);
  return function_ = function;
}

Module::~Module() {
  if (function_ != nullptr) clean_up(gpu_, [&] { driver().unload_module(handle_); });
}

Gpu::Gpu(int index) : index_(index), idle_(*this, idle_kernel) {
  int device = 0;
  int major = 0;
  int minor = 0;
  driver().get_device(&device, index);
  driver().get_device_attribute(&major, DeviceAttribute::CapabilityMajor, device);
  driver().get_device_attribute(&minor, DeviceAttribute::CapabilityMinor, device);
  int version = 0;
  driver().get_version(&version);
  const auto* newest = std::ranges::find_if(capabilities, [&](int capability) {
    return capability <= 10 * major + minor && (capability < 90 || version >= first_version_for_90);
  });
  if (newest == std::end(capabilities))
    refuse("cuda:{} is too old: it has compute capability {}.{}, and 6.0 is needed", index, major, minor);
  capability_ = *newest;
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

std::shared_ptr<const Module> Gpu::module_for(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (modules_.size() >= next_sweep_) {
    std::erase_if(modules_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * modules_.size() + 64;
  }
  std::weak_ptr<const Module>& cached = modules_[text];
  std::shared_ptr<const Module> module = cached.lock();
  if (!module) cached = module = std::make_shared<Module>(*this, text);
  return module;
}

}  // namespace rushlight::core::cuda
