#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace rushlight::core {

/// A block of GPU memory. Copies to and from it are ordered with the other work that is queued for it.
class DeviceBuffer {
 public:
  DeviceBuffer(int device, uint64_t address) : device_(device), address_(address) {}
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  virtual ~DeviceBuffer() = default;

  int device() const { return device_; }
  uint64_t address() const { return address_; }

  /// `from` may change as soon as this returns.
  virtual void upload(const std::byte* from, size_t bytes) = 0;
  /// Blocks until the bytes have arrived.
  virtual void download(std::byte* to, size_t offset, size_t bytes) const = 0;
  virtual std::shared_ptr<DeviceBuffer> duplicate(size_t bytes) const = 0;
  /// Makes the work that is queued on `stream` from now on wait for what has been queued for this buffer.
  virtual void hand_over(uintptr_t stream) = 0;

 private:
  int device_;
  uint64_t address_;
};

/// One instance's allocator of GPU memory.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  virtual int device() const = 0;
  virtual uintptr_t stream() const = 0;
  /// Uninitialized.
  virtual std::shared_ptr<DeviceBuffer> allocate(size_t bytes) = 0;
  /// Uploads a read-only copy, which every instance on this device may use immediately.
  virtual std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes) = 0;
  /// Wraps GPU memory that the embedding program owns.
  virtual std::shared_ptr<DeviceBuffer> borrow(uint64_t address) = 0;
};

}  // namespace rushlight::core
