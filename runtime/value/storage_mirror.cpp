#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/support/error.h"
#include "runtime/value/device_memory.h"
#include "runtime/value/storage.h"

// The half of Storage that keeps the bytes on the host and on a GPU in step.

namespace rushlight::core {
namespace {

/// Constants are read by many threads, and the first to need one on a GPU uploads it.
std::mutex constant_mirrors;

}  // namespace

Ref<Storage> Storage::on_device(Kind kind, std::shared_ptr<DeviceBuffer> buffer, size_t size) {
  auto storage = Ref<Storage>::make(kind, nullptr, size);
  storage->mirror_ = std::move(buffer);
  storage->lives_on_device_ = storage->host_is_stale_ = true;
  storage->mirror_is_stale_ = false;
  return storage;
}

std::optional<int> Storage::device() const {
  return lives_on_device_ ? std::optional(mirror_->device()) : std::nullopt;
}

uintptr_t Storage::home_address() const {
  return lives_on_device_ ? mirror_->address() : reinterpret_cast<uintptr_t>(data_);
}

void Storage::fetch() const {
  if (data_ == nullptr) {
    data_ = static_cast<std::byte*>(Pool::allocate_buffer(size_));
    keeper_ = std::shared_ptr<void>(data_, Pool::release, PoolAllocator<char>());
  }
  mirror_->download(data_, 0, size_);
  host_is_stale_ = false;
}

void Storage::update_mirror() const {
  if (!mirror_is_stale_) return;
  mirror_->upload(data_, size_);
  mirror_is_stale_ = false;
}

void Storage::read(std::byte* to, size_t offset, size_t bytes) const {
  if (host_is_stale_) return mirror_->download(to, offset, bytes);
  std::copy_n(data() + offset, bytes, to);
}

std::shared_ptr<DeviceBuffer> Storage::mirror() const {
  const std::lock_guard lock(constant_mirrors);
  return mirror_;
}

uint64_t Storage::constant_on(DeviceMemory& memory) const {
  const std::lock_guard lock(constant_mirrors);
  if (!mirror_) mirror_ = memory.share(data(), size_);
  if (mirror_->device() != memory.device()) {
    fail("a weight on cuda:{} was given to a module on cuda:{}; pass a clone() of it", mirror_->device(),
         memory.device());
  }
  return mirror_->address();
}

uint64_t Storage::data_on(DeviceMemory& memory) const {
  if (kind_ == Kind::Shared) return constant_on(memory);
  if (!mirror_) {
    mirror_is_stale_ = true;
    mirror_ = memory.allocate(size_);
  }
  update_mirror();
  mirror_->hand_over(memory.stream());
  return mirror_->address();
}

uint64_t Storage::edit_on(DeviceMemory& memory) {
  if (!is_plainly_writable()) make_writable();
  const uint64_t address = data_on(memory);
  ++version_;
  host_is_stale_ = true;
  return address;
}

void Storage::move_to(DeviceMemory& memory) {
  edit_on(memory);
  lives_on_device_ = true;
}

void Storage::move_to_host() {
  data();
  lives_on_device_ = false;
  mirror_.reset();
}

Ref<Storage> Storage::snapshot_on(DeviceMemory& memory) const {
  data_on(memory);
  return on_device(Kind::Owned, mirror_->duplicate(size_), size_);
}

void Storage::forget_contents() {
  lives_on_device_ = host_is_stale_ = false;
  own(std::exchange(size_, 0));
}

void Storage::hand_over(uintptr_t stream) const { mirror_->hand_over(stream); }

/// Writes a flag only if it changes, since several threads may share an argument that they only read.
void Storage::settle() const {
  if (!mirror_ || kind_ == Kind::Shared) return;
  if (!lives_on_device_) {
    data();
    mirror_is_stale_ = true;
  } else if (!host_is_stale_) {
    update_mirror();
    host_is_stale_ = true;
  }
}

}  // namespace rushlight::core
