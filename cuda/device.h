#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "cuda/driver.h"

namespace rushlight::core::cuda {

class Gpu;

/// PTX with one entry point. Whoever queues its kernel must keep it alive until that has run.
class Module {
 public:
  Module(Gpu& gpu, std::string text) : gpu_(gpu), text_(std::move(text)) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const std::string& text() const { return text_; }
  /// The first call has the driver compile it, which delays only the threads that want this very kernel.
  FunctionHandle function() const;

 private:
  Gpu& gpu_;
  std::string text_;
  mutable std::mutex loading_;
  mutable ModuleHandle handle_ = nullptr;
  mutable std::atomic<FunctionHandle> function_ = nullptr;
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

  /// The newest architecture that our code tells apart and that the device and driver have, such as 80 for
  /// sm_80.
  int capability() const { return capability_; }

  /// While a module is in use, the same text gives it again.
  std::shared_ptr<const Module> module_for(const std::string& text);
  /// A kernel without parameters that does nothing.
  FunctionHandle idle_function() const { return idle_.function(); }

 private:
  explicit Gpu(int index);

  int index_;
  int capability_ = 0;
  ContextHandle context_ = nullptr;
  Module idle_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Module>> modules_;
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

/// While the host captures a graph, by default no thread may allocate, free, load or wait for a stream. This
/// scope guard lifts that for calls that have nothing to do with the captured stream. Waiting for the whole
/// device still spoils a capture.
class ApartFromCaptures {
 public:
  ApartFromCaptures() { driver().exchange_capture_mode(&mode_); }
  ApartFromCaptures(const ApartFromCaptures&) = delete;
  ApartFromCaptures& operator=(const ApartFromCaptures&) = delete;
  ~ApartFromCaptures() { driver().exchange_capture_mode.unchecked(&mode_); }

 private:
  CaptureMode mode_ = CaptureMode::Relaxed;
};

/// Runs `work` and ignores its errors, for destructors. After a fault on the device, or while the process
/// exits, the driver refuses to free things, and a destructor cannot report that.
template <class Work>
void clean_up(const Gpu& gpu, const Work& work) noexcept {
  try {
    const Current current(gpu);
    const ApartFromCaptures apart;
    work();
  } catch (const std::exception&) {
  }
}

}  // namespace rushlight::core::cuda
