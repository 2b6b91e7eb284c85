#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace rushlight::core {

/// Bytes in a GPU's memory. Copies take their turn among the work that is queued for them.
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
  /// Waits for the bytes.
  virtual void download(std::byte* to, size_t offset, size_t bytes) const = 0;
  virtual std::shared_ptr<DeviceBuffer> duplicate(size_t bytes) const = 0;
  /// Makes the work that is queued on `stream` from now on wait for what has been queued for this buffer.
  virtual void hand_over(uintptr_t stream) = 0;

 private:
  int device_;
  uint64_t address_;
};

/// Where one instance gets its GPU memory.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  virtual int device() const = 0;
  virtual uintptr_t stream() const = 0;
  /// Uninitialized.
  virtual std::shared_ptr<DeviceBuffer> allocate(size_t bytes) = 0;
  /// A copy that never changes, which any instance on this device may read at once.
  virtual std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes) = 0;
  /// The host's memory on this device.
  virtual std::shared_ptr<DeviceBuffer> borrow(uint64_t address) = 0;
};

}  // namespace rushlight::core
