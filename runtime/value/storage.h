#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/size/size.h"
#include "runtime/support/ref.h"
#include "runtime/value/epoch.h"

namespace rushlight::core {

class DeviceBuffer;
class DeviceMemory;
class Weight;

/// The bytes under a tensor and its views. Their *home* is the host or a GPU. The other side gets a copy, the
/// *mirror*, when it first needs them. A side that is out of date is updated when it is next read.
class Storage final : public Counted {
 public:
  enum class Kind : uint8_t {
    Owned,
    Shared,            ///< Other storages may read the same bytes; the first write copies them.
    Borrowed,          ///< The host's memory.
    BorrowedReadOnly,  ///< The host's memory, which a write fails on.
    Meta,              ///< No bytes. The compiler uses it for a tensor that does not exist yet.
  };

  Storage(Kind kind, std::byte* data, size_t size, std::shared_ptr<const void> keeper = nullptr);
  ~Storage() override;

  /// Uninitialized.
  static Ref<Storage> allocate(size_t size);
  /// `keeper` keeps `data` alive.
  static Ref<Storage> share(const void* data, size_t size, std::shared_ptr<const void> keeper);
  static Ref<Storage> borrow(void* data, size_t size, bool writable,
                             std::shared_ptr<const void> keeper = nullptr);
  /// A storage whose home is a GPU. `kind` says whether the buffer is owned or borrowed.
  static Ref<Storage> on_device(Kind kind, std::shared_ptr<DeviceBuffer> buffer, size_t size);
  static Ref<Storage> meta(Size size);

  /// In bytes. Only a meta storage's can vary, and `size` then throws InexactSize.
  size_t size() const { return is_meta() ? meta_size_.exact() : size_; }
  Size symbolic_size() const { return is_meta() ? meta_size_.simplified() : Size(size_); }
  bool is_meta() const { return kind_ == Kind::Meta; }
  bool is_borrowed() const { return kind_ == Kind::Borrowed || kind_ == Kind::BorrowedReadOnly; }
  /// Whether a write would neither copy, thaw nor fail.
  bool is_plainly_writable() const { return kind_ == Kind::Owned || kind_ == Kind::Borrowed; }
  /// A copy for the compiler's thread. It has this storage's present properties, but only the copy of a
  /// frozen storage has bytes to read.
  Ref<Storage> outline() const;
  /// The number of writes so far.
  uint64_t version() const { return version_; }
  /// Counts a write to a meta storage, on which `edit` cannot be called.
  void count_write() { ++version_; }
  /// Stops counting the writes since that version, which have been undone.
  void rewind_to(uint64_t version) { version_ = version; }

  /// The address is good while the storage lives, except within a BriefReading.
  const std::byte* data() const {
    if (host_is_stale_) fetch();
    if (needs_hold_.load(std::memory_order_acquire)) hold_weight();
    return data_;
  }
  /// The bytes, for writing. This counts a write, thaws the storage, and may move the bytes.
  std::byte* edit() {
    if (!is_plainly_writable()) make_writable();
    if (host_is_stale_) fetch();
    mirror_is_stale_ = true;
    ++version_;
    return data_;
  }

  /// Like `edit`, for threads that write different elements at once. Null unless the bytes are plainly
  /// writable and only on the host.
  std::byte* edit_concurrently() {
    if (!is_plainly_writable() || mirror_) return nullptr;
    // Writes may go uncounted, since all that matters is that the version changes.
    __atomic_store_n(&version_, __atomic_load_n(&version_, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
    return data_;
  }

  /// Whether the process's shared History knows a tensor in it. Any thread may ask.
  bool is_tracked() const { return trackers_.load(std::memory_order_relaxed) > 0; }
  void add_trackers(int32_t count) { trackers_.fetch_add(count, std::memory_order_relaxed); }

  /// The GPU that is its home, if one is.
  std::optional<int> device() const;
  /// The address of the bytes at their home, for overlap checks. It never triggers a transfer.
  uintptr_t home_address() const;
  /// Like `data` and `edit`, for work that is about to be queued on a GPU.
  uint64_t data_on(DeviceMemory& memory) const;
  uint64_t edit_on(DeviceMemory& memory);
  /// Copies a part to the host, without fetching the rest.
  void read(std::byte* to, size_t offset, size_t bytes) const;
  /// Brings the home up to date and invalidates the mirror, since the caller may now write to the home
  /// directly.
  void settle() const;
  /// The GPU's side, or null. Any thread may ask for that of a constant.
  std::shared_ptr<DeviceBuffer> mirror() const;
  /// Makes a GPU the home, or the host. Not for borrowed memory.
  void move_to(DeviceMemory& memory);
  void move_to_host();
  /// A copy whose home is a GPU.
  Ref<Storage> snapshot_on(DeviceMemory& memory) const;
  /// Replaces the contents with zeros, when a failed GPU can no longer deliver them.
  void forget_contents();
  /// Makes later work on `stream` wait until the bytes are ready. Their home must be a GPU.
  void hand_over(uintptr_t stream) const;
  /// Copies the bytes into memory of the storage's own, at least `size` long. Views follow.
  void own(size_t size);
  /// Call this when the host keeps a pointer to write through. The result keeps the present bytes alive, even
  /// if a resize moves the storage. A pinned storage must not be frozen afterwards.
  std::shared_ptr<const void> pin();

  const Freeze& freeze() const { return freeze_; }
  void set_freeze(Freeze freeze);
  /// A storage with the present contents, which later writes to this one do not affect. Copies nothing if
  /// frozen.
  Ref<Storage> snapshot() const;

  /// Null unless the bytes are shared, and enough to be worth packing once for all versions.
  const std::shared_ptr<Weight>& weight() const { return weight_; }

 private:
  friend class Weight;

  void attach(std::shared_ptr<Weight> weight);
  void detach() noexcept;
  void hold_weight() const;
  void make_writable();
  void hand_to_keeper();
  void fetch() const;
  void update_mirror() const;
  uint64_t constant_on(DeviceMemory& memory) const;

  Kind kind_;
  bool lives_on_device_ = false;
  mutable bool host_is_stale_ = false;
  mutable bool mirror_is_stale_ = true;
  mutable std::atomic<bool> needs_hold_{false};
  std::atomic<int32_t> trackers_{0};
  mutable std::byte* data_;
  size_t size_;
  Size meta_size_;
  uint64_t version_ = 0;
  mutable std::shared_ptr<const void> keeper_;
  mutable std::shared_ptr<DeviceBuffer> mirror_;  // The GPU's side, whichever is the home.
  std::shared_ptr<Weight> weight_;
  Freeze freeze_;
};

}  // namespace rushlight::core
