#pragma once

#include <atomic>
#include <map>

#include "cuda/device.h"
#include "runtime/value/device_memory.h"

namespace rushlight::core::cuda {

/// A stream and its caching allocator. A released block can be reused at once, because the stream orders the
/// new user's work after the old one's. Buffers keep this object alive, and any thread may release them.
class StreamMemory : public std::enable_shared_from_this<StreamMemory> {
 public:
  explicit StreamMemory(Gpu& gpu) : gpu_(gpu) {}
  StreamMemory(const StreamMemory&) = delete;
  StreamMemory& operator=(const StreamMemory&) = delete;
  ~StreamMemory();

  Gpu& gpu() const { return gpu_; }
  Stream stream() const { return stream_; }
  void set_stream(Stream stream);
  /// Makes `other` wait for all that is queued here so far.
  void precede(Stream other) const;
  void synchronize() const;

  std::shared_ptr<DeviceBuffer> allocate(size_t bytes);
  std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes);
  std::shared_ptr<DeviceBuffer> borrow(uint64_t address);
  uint64_t driver_allocations() const { return driver_allocations_; }

 private:
  class Buffer;

  Address take_from_driver(size_t bytes);
  void release_idle();

  Gpu& gpu_;
  std::atomic<Stream> stream_{nullptr};
  std::atomic<uint64_t> driver_allocations_{0};
  std::mutex mutex_;
  std::multimap<size_t, Address> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace rushlight::core::cuda
