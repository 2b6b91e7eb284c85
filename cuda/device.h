#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "cuda/driver.h"

namespace rushlight::core::cuda {

class Gpu;

/// A loaded PTX module with one entry point. Whoever queues its kernel must keep it alive until that has run.
class Module {
 public:
  Module(Gpu& gpu, const std::string& text);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  FunctionHandle function() const { return function_; }

 private:
  Gpu& gpu_;
  ModuleHandle handle_ = nullptr;
  FunctionHandle function_ = nullptr;
};

/// One device, with its primary context, which other CUDA code in the process shares. It is never closed.
class Gpu {
 public:
  /// Fails, naming the cause, unless the device exists and is new enough.
  static Gpu& open(int index);
  /// The device in whose memory the address lies.
  static Gpu& holding(uint64_t address);

  int index() const { return index_; }
  ContextHandle context() const { return context_; }

  enum class Lifetime : bool { WhileUsed, Process };
  /// Modules are cached by their text.
  std::shared_ptr<const Module> module_for(const std::string& text, Lifetime lifetime);

 private:
  explicit Gpu(int index);

  struct Cached {
    std::weak_ptr<const Module> module;
    std::shared_ptr<const Module> kept;
  };

  int index_;
  ContextHandle context_ = nullptr;
  std::mutex mutex_;
  std::unordered_map<std::string, Cached> modules_;
  size_t next_sweep_ = 0;
};

/// A scope guard that makes the device's context current, and then restores the caller's.
class Current {
 public:
  explicit Current(const Gpu& gpu) { driver().push_context(gpu.context()); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();
};

/// Runs `work` and ignores its errors, for destructors. After a fault on the device, or while the process
/// exits, the driver refuses to free things, and a destructor cannot report that.
template <class Work>
void clean_up(const Gpu& gpu, const Work& work) noexcept {
  try {
    const Current current(gpu);
    work();
  } catch (const std::exception&) {
  }
}

}  // namespace rushlight::core::cuda
