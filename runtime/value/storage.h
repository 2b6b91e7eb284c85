#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/support/ref.h"
#include "runtime/value/epoch.h"

namespace rushlight::core {

/// The bytes under a tensor and its views.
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
  static Ref<Storage> borrow(void* data, size_t size, bool writable);
  static Ref<Storage> meta(size_t size);

  size_t size() const { return size_; }
  bool is_meta() const { return kind_ == Kind::Meta; }
  bool is_borrowed() const { return kind_ == Kind::Borrowed || kind_ == Kind::BorrowedReadOnly; }
  /// Whether a write would neither copy, thaw nor fail.
  bool is_plainly_writable() const { return kind_ == Kind::Owned || kind_ == Kind::Borrowed; }
  /// Counts writes.
  uint64_t version() const { return version_; }

  const std::byte* data() const { return data_; }
  /// Announces a write, which thaws the storage and may move its bytes.
  std::byte* edit() {
    if (!is_plainly_writable()) make_writable();
    ++version_;
    return data_;
  }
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

  Kind kind_;
  std::byte* data_;
  size_t size_;
  uint64_t version_ = 0;
  std::shared_ptr<const void> keeper_;
  Freeze freeze_;
};

}  // namespace rushlight::core
