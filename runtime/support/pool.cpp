#include "runtime/support/pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <new>
#include <span>

#include "runtime/support/error.h"

namespace rushlight::core {
namespace {

/// A block's bookkeeping, stored just before the memory that the caller gets.
struct Header {
  Pool::Shelves* home;
  Header* next;
  size_t shelf;
  size_t footprint;
};

#ifndef __has_feature
#define __has_feature(name) 0  // NOLINT(bugprone-reserved-identifier): GCC 12 lacks it.
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool recycles = false;  // A recycled block would hide a use after free.
#else
constexpr bool recycles = true;
#endif

constexpr size_t header_room = Pool::buffer_alignment;
constexpr std::align_val_t alignment{Pool::buffer_alignment};
constexpr size_t largest_block = size_t{1} << 46;
constexpr size_t smallest_trimmed_block = size_t{1} << 16;
constexpr size_t steps_per_doubling = 4;
constexpr size_t shelf_count = 47 * steps_per_doubling;
constexpr size_t no_shelf = shelf_count;

size_t shelf_for(size_t bytes) {
  const size_t last = std::max<size_t>(bytes, 64) - 1;
  const size_t shift = std::bit_width(last) - 3;
  return shift * steps_per_doubling + ((last >> shift) & 3);
}

size_t capacity_of(size_t shelf) { return (shelf % steps_per_doubling + 5) << (shelf / steps_per_doubling); }

[[noreturn]] void fail_to_allocate(size_t bytes) {
  throw OutOfMemory(fmt::format("out of memory: {} bytes could not be allocated", bytes));
}

Header* take_from_heap(size_t bytes, Pool::Shelves* home, size_t shelf) {
  auto* start = static_cast<std::byte*>(::operator new(bytes + header_room, alignment, std::nothrow));
  if (start == nullptr) fail_to_allocate(bytes);
  return new (start + header_room - sizeof(Header)) Header{home, nullptr, shelf, bytes + header_room};
}

/// Returns how many bytes that frees.
size_t give_to_heap(Header* header) {
  const size_t footprint = header->footprint;
  ::operator delete(reinterpret_cast<std::byte*>(header + 1) - header_room, alignment);
  return footprint;
}

thread_local Pool::Shelves* current = nullptr;

}  // namespace

class Pool::Shelves {
 public:
  uint64_t heap_buffers = 0;
  size_t limit = SIZE_MAX;
  bool is_recycling = true;

  Header* take(size_t bytes, bool is_buffer) {
    const size_t shelf = shelf_for(bytes);
    if (idle_[shelf] == nullptr) collect_returned(nullptr);
    if (Header* header = idle_[shelf]) {
      idle_[shelf] = header->next;
      return header;
    }
    if (!is_recycling) return take_new(bytes, no_shelf);
    Header* header = recycles ? take_new(capacity_of(shelf), shelf) : take_new(bytes, no_shelf);
    heap_buffers += is_buffer ? 1 : 0;
    return header;
  }

  void charge(size_t bytes) {
    make_room(bytes);
    held_.fetch_add(bytes, std::memory_order_relaxed);
  }

  void let_go(size_t bytes) {
    if (held_.fetch_sub(bytes, std::memory_order_acq_rel) == bytes) delete this;
  }

  void shelve(Header* header) {
    header->next = idle_[header->shelf];
    idle_[header->shelf] = header;
  }

  void return_from_afar(Header* header) {
    header->next = returned_.load(std::memory_order_relaxed);
    while (header->next != &closed_) {
      if (returned_.compare_exchange_weak(header->next, header, std::memory_order_release)) return;
    }
    discard(header);
  }

  void discard(Header* header) { let_go(give_to_heap(header)); }

  void trim(size_t first_shelf) {
    collect_returned(nullptr);
    held_.fetch_sub(free_idle(first_shelf), std::memory_order_acq_rel);
  }

  void close() {
    collect_returned(&closed_);
    let_go(free_idle(0) + 1);
  }

 private:
  size_t bytes_held() const { return held_.load(std::memory_order_relaxed) - 1; }

  void make_room(size_t bytes) {
    if (bytes_held() + bytes <= limit) return;
    trim(0);
    if (bytes_held() + bytes <= limit) return;
    throw OutOfMemory(
        fmt::format("the module holds {} bytes and needs {} more, which is past its memory limit of {} bytes",
                    bytes_held(), bytes, limit));
  }

  Header* take_new(size_t bytes, size_t shelf) {
    make_room(bytes + header_room);
    Header* header = take_from_heap(bytes, this, shelf);
    held_.fetch_add(header->footprint, std::memory_order_relaxed);
    return header;
  }

  void collect_returned(Header* leave) {
    for (Header* header = returned_.exchange(leave, std::memory_order_acquire); header != nullptr;) {
      shelve(std::exchange(header, header->next));
    }
  }

  size_t free_idle(size_t first_shelf) {
    size_t bytes = 0;
    for (Header*& first : std::span(idle_).subspan(first_shelf)) {
      while (first != nullptr) bytes += give_to_heap(std::exchange(first, first->next));
    }
    return bytes;
  }

  std::array<Header*, shelf_count> idle_{};
  std::atomic<Header*> returned_{nullptr};
  std::atomic<size_t> held_{1};  // The bytes that are not back on the heap, and one for the pool itself.
  Header closed_{};
};

namespace {

void* take(size_t bytes, bool is_buffer) {
  if (bytes > largest_block) fail_to_allocate(bytes);
  Pool::Shelves* shelves = current;
  return (shelves != nullptr ? shelves->take(bytes, is_buffer) : take_from_heap(bytes, nullptr, no_shelf)) +
         1;
}

}  // namespace

Pool::Pool() : shelves_(new Shelves) {}
Pool::~Pool() { shelves_->close(); }
void Pool::set_limit(size_t bytes) { shelves_->limit = bytes; }
size_t Pool::limit() const { return shelves_->limit; }
void Pool::set_recycling(bool on) { shelves_->is_recycling = on; }
void Pool::trim() { shelves_->trim(shelf_for(smallest_trimmed_block)); }
uint64_t Pool::heap_buffers() const { return shelves_->heap_buffers; }

Pool::Scope::Scope(Pool* pool) : outer_(std::exchange(current, pool != nullptr ? pool->shelves_ : nullptr)) {}
Pool::Scope::~Scope() { current = outer_; }

Pool::Charge::Charge(size_t bytes) : shelves_(bytes > 0 ? current : nullptr), bytes_(bytes) {
  if (shelves_ != nullptr) shelves_->charge(bytes_);
}

Pool::Charge::~Charge() {
  if (shelves_ != nullptr) shelves_->let_go(bytes_);
}

void* Pool::allocate(size_t bytes) { return take(bytes, false); }
void* Pool::allocate_buffer(size_t bytes) { return take(bytes, true); }

void Pool::release(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = static_cast<Header*>(block) - 1;
  if (header->home == nullptr) {
    give_to_heap(header);
  } else if (header->shelf == no_shelf) {
    header->home->discard(header);
  } else if (header->home == current) {
    header->home->shelve(header);
  } else {
    header->home->return_from_afar(header);
  }
}

}  // namespace rushlight::core
