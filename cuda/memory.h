#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "cuda/device.h"
#include "runtime/value/device_memory.h"

namespace rushlight::core::cuda {

/// A stream and its caching allocator. A block that only this stream has used can be reused at once, because
/// the stream orders the new user's work after the old one's. Any other waits until that order has been made.
/// Buffers keep this object alive, and any thread may release them.
class StreamMemory : public std::enable_shared_from_this<StreamMemory> {
 public:
  explicit StreamMemory(Gpu& gpu) : gpu_(gpu) {}
  StreamMemory(const StreamMemory&) = delete;
  StreamMemory& operator=(const StreamMemory&) = delete;
  ~StreamMemory();

  Gpu& gpu() const { return gpu_; }
  Stream stream() const { return stream_; }
  void set_stream(Stream stream);
  void synchronize() const;

  /// Whether the host is capturing the stream.
  bool is_captured() const;
  /// Fails in that case. `action` says what the call would have to do.
  void check_is_not_captured(std::string_view action) const;
  /// Holds what a captured graph uses, until `forget_captures`. Buffers that are allocated during a capture
  /// are held unasked.
  void keep(std::shared_ptr<const void> used);
  void forget_captures();

  std::shared_ptr<DeviceBuffer> allocate(size_t bytes);
  std::shared_ptr<DeviceBuffer> share(const std::byte* from, size_t bytes);
  std::shared_ptr<DeviceBuffer> borrow(uint64_t address);
  uint64_t driver_allocations() const { return driver_allocations_; }

 private:
  class Buffer;

  struct Block {
    Address address;
    size_t size;
    uint64_t time;  // When it was last allocated or released.
  };

  void take_back(Block block, bool is_lent);
  std::optional<Block> take_idle(size_t size);
  void reclaim(bool at_any_cost);
  void make_idle(std::vector<Block>& waiting, size_t count);
  void free_idle_beyond(size_t bytes);
  Address take_from_driver(size_t bytes);

  Gpu& gpu_;
  std::atomic<Stream> stream_{nullptr};
  std::atomic<uint64_t> driver_allocations_{0};
  std::mutex mutex_;
  uint64_t time_ = 0;
  std::map<Stream, uint64_t> former_streams_;  // With the time at which each was left.
  uint64_t last_switch_ = 0;
  std::multimap<size_t, Block> idle_;
  std::vector<Block> from_former_streams_;  // Released, but the host's readers there may not have run.
  std::vector<Block> lent_;                 // Likewise on the streams of others.
  /// Whether a block has gone to a stream that is no instance's, and so may no longer exist.
  std::atomic<bool> has_met_strangers_ = false;
  size_t idle_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;
  std::unordered_map<const void*, std::shared_ptr<const void>> captured_;
};

}  // namespace rushlight::core::cuda
