#include "runtime/value/storage.h"

#include <algorithm>

#include "runtime/support/error.h"
#include "runtime/value/device_memory.h"
#include "runtime/value/weight.h"

namespace rushlight::core {

Storage::Storage(Kind kind, std::byte* data, size_t size, std::shared_ptr<const void> keeper)
    : kind_(kind), data_(data), size_(size), keeper_(std::move(keeper)) {}

Storage::~Storage() {
  if (kind_ == Kind::Owned && !keeper_) Pool::release(data_);
  if (weight_) detach();
}

void Storage::attach(std::shared_ptr<Weight> weight) {
  weight_ = std::move(weight);
  needs_hold_ = size_ >= Weight::fewest_replaced_bytes;
}

void Storage::detach() noexcept {
  if (!needs_hold_.exchange(false) && size_ >= Weight::fewest_replaced_bytes) weight_->release();
  weight_.reset();
}

void Storage::hold_weight() const {
  if (BriefReading::hold(*this)) return;
  weight_->hold(false);
  if (!needs_hold_.exchange(false)) weight_->release();  // Another thread was faster.
}

Ref<Storage> Storage::allocate(size_t size) {
  auto storage = Ref<Storage>::make(Kind::Owned, nullptr, size);
  storage->data_ = static_cast<std::byte*>(Pool::allocate_buffer(size));
  return storage;
}

Ref<Storage> Storage::share(const void* data, size_t size, std::shared_ptr<const void> keeper) {
  return Ref<Storage>::make(Kind::Shared, static_cast<std::byte*>(const_cast<void*>(data)), size,
                            std::move(keeper));
}

Ref<Storage> Storage::borrow(void* data, size_t size, bool writable, std::shared_ptr<const void> keeper) {
  return Ref<Storage>::make(writable ? Kind::Borrowed : Kind::BorrowedReadOnly, static_cast<std::byte*>(data),
                            size, std::move(keeper));
}

Ref<Storage> Storage::meta(Size size) {
  auto storage = Ref<Storage>::make(Kind::Meta, nullptr, 0);
  storage->meta_size_ = size;
  return storage;
}

void Storage::own(size_t size) {
  ensure(!is_meta(), "a meta tensor has no bytes");
  size = std::max(size, size_);
  if (lives_on_device_ && size == size_) {
    settle();
    mirror_ = mirror_->duplicate(size);
    kind_ = Kind::Owned;
    return;
  }
  const std::byte* old = data();
  auto* copy = static_cast<std::byte*>(Pool::allocate_buffer(size));
  std::fill(std::copy_n(old, size_, copy), copy + size, std::byte{0});
  if (weight_) detach();
  if (kind_ == Kind::Owned && !keeper_) Pool::release(data_);
  kind_ = Kind::Owned;
  data_ = copy;
  size_ = size;
  keeper_.reset();
  mirror_.reset();
  lives_on_device_ = false;
  freeze_.thaw();
}

void Storage::hand_to_keeper() {
  if (kind_ != Kind::Owned || keeper_) return;
  keeper_ = std::shared_ptr<void>(data_, Pool::release, PoolAllocator<char>());
}

std::shared_ptr<const void> Storage::pin() {
  edit();
  hand_to_keeper();
  return keeper_;
}

void Storage::make_writable() {
  if (kind_ == Kind::BorrowedReadOnly)
    fail("the model writes to an argument that is read-only; pass a writable copy");
  own(size_);
}

void Storage::set_freeze(Freeze freeze) {
  if (is_borrowed()) own(size_);
  if (kind_ == Kind::Owned) move_to_host();
  const bool has_its_bytes_alone = kind_ == Kind::Owned && !keeper_;
  hand_to_keeper();
  if (has_its_bytes_alone && size_ >= Weight::fewest_bytes)
    attach(std::make_shared<Weight>(data_, size_, keeper_));
  if (kind_ == Kind::Owned) kind_ = Kind::Shared;
  freeze_ = std::move(freeze);
}

Ref<Storage> Storage::outline() const {
  if (freeze_) return snapshot();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compared.
  return borrow(reinterpret_cast<void*>(home_address()), size_, is_plainly_writable());
}

Ref<Storage> Storage::snapshot() const {
  Ref<Storage> copy = kind_ == Kind::Shared ? share(data_, size_, keeper_) : allocate(size_);
  if (kind_ == Kind::Shared) {
    copy->mirror_ = mirror();
    if (weight_) copy->attach(weight_);
  } else {
    read(copy->data_, 0, size_);
  }
  return copy;
}

}  // namespace rushlight::core
