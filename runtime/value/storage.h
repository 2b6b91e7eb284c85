#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/support/ref.h"
#include "runtime/value/epoch.h"

namespace rushlight::core {

class DeviceBuffer;
class DeviceMemory;

/// The bytes under a tensor and its views. Their home is the host or a GPU. The other side gets a mirror
/// when it first needs them, and whichever side is behind catches up when it is next read.
class Storage final : public Counted {
 public:
  enum class Kind : uint8_t {
    Owned,
    Shared,            ///< Other storages may read the same bytes; the first write copies them.
    Borrowed,          ///< The host's memory.
    BorrowedReadOnly,  ///< The host's memory, which a write fails on.
    Meta,              ///< No bytes: the compiler's stand-in for a tensor that does not exist yet.
  };

  Storage(Kind kind, std::byte* data, size_t size, std::shared_ptr<const void> keeper = nullptr);
  ~Storage() override;

  /// Uninitialized.
  static Ref<Storage> allocate(size_t size);
  /// `keeper` keeps `data` alive.
  static Ref<Storage> share(const void* data, size_t size, std::shared_ptr<const void> keeper);
  static Ref<Storage> borrow(void* data, size_t size, bool writable,
                             std::shared_ptr<const void> keeper = nullptr);
  /// Owned or borrowed.
  static Ref<Storage> on_device(Kind kind, std::shared_ptr<DeviceBuffer> buffer, size_t size);
  static Ref<Storage> meta(size_t size);

  size_t size() const { return size_; }
  bool is_meta() const { return kind_ == Kind::Meta; }
  bool is_borrowed() const { return kind_ == Kind::Borrowed || kind_ == Kind::BorrowedReadOnly; }
  /// Whether a write would neither copy, thaw nor fail.
  bool is_plainly_writable() const { return kind_ == Kind::Owned || kind_ == Kind::Borrowed; }
  /// For the compiler's thread: answers all questions about a storage as this one does now, except that only
  /// a frozen one has bytes to read.
  Ref<Storage> outline() const;
  /// Counts writes.
  uint64_t version() const { return version_; }
  /// For a meta storage, which cannot be edited.
  void count_write() { ++version_; }

  const std::byte* data() const {
    if (host_is_stale_) fetch();
    return data_;
  }
  /// Announces a write, which thaws the storage and may move its bytes.
  std::byte* edit() {
    if (!is_plainly_writable()) make_writable();
    if (host_is_stale_) fetch();
    mirror_is_stale_ = true;
    ++version_;
    return data_;
  }

  /// The GPU that is its home, if one is.
  std::optional<int> device() const;
  /// Needs no copy, and tells whether two storages overlap.
  uintptr_t home_address() const;
  /// Like `data` and `edit`, for work that is about to be queued on a GPU.
  uint64_t data_on(DeviceMemory& memory) const;
  uint64_t edit_on(DeviceMemory& memory);
  /// Copies a part to the host, without fetching the rest.
  void read(std::byte* to, size_t offset, size_t bytes) const;
  /// Brings the home up to date and forgets the other side's bytes, since the caller may now write there.
  void settle() const;
  /// Makes a GPU the home, or the host. Not for borrowed memory.
  void move_to(DeviceMemory& memory);
  void move_to_host();
  /// A copy whose home is a GPU.
  Ref<Storage> snapshot_on(DeviceMemory& memory) const;
  /// Gives up bytes that a failed GPU cannot deliver, for zeros of its own.
  void forget_contents();
  /// Makes later work on `stream` wait for the bytes, which are at home on a GPU.
  void hand_over(uintptr_t stream) const;
  /// Copies the bytes into memory of the storage's own, at least `size` long. Views follow.
  void own(size_t size);
  /// Announces that the host keeps a pointer to write through. The result keeps the present bytes
  /// alive, even if a resize moves the storage. It must not be frozen afterwards.
  std::shared_ptr<const void> pin();

  const Freeze& freeze() const { return freeze_; }
  void set_freeze(Freeze freeze);
  /// A storage with today's contents, whatever is written here later. Copies nothing if frozen.
  Ref<Storage> snapshot() const;

 private:
  void make_writable();
  void hand_to_keeper();
  void fetch() const;
  void update_mirror() const;
  uint64_t constant_on(DeviceMemory& memory) const;
  std::shared_ptr<DeviceBuffer> constant_mirror() const;

  Kind kind_;
  bool lives_on_device_ = false;
  mutable bool host_is_stale_ = false;
  mutable bool mirror_is_stale_ = true;
  mutable std::byte* data_;
  size_t size_;
  uint64_t version_ = 0;
  mutable std::shared_ptr<const void> keeper_;
  mutable std::shared_ptr<DeviceBuffer> mirror_;  // The GPU's side, whichever is the home.
  Freeze freeze_;
};

}  // namespace rushlight::core
