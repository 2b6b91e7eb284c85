#include "runtime/support/pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// A block's bookkeeping, stored just before the memory that the caller gets.
struct Header {
  Pool::Shelves* home;
  Header* next;
  size_t shelf;
  size_t footprint;
  size_t lead;  // From the start of the block to the caller's memory.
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
/// With more idle bytes than this, a pool reuses or frees large blocks before it takes another.
constexpr size_t most_spare_bytes = size_t{8} << 20;
/// From this size on a block has pages of its own. They are huge, which spares most faults, and unlike the
/// heap's they always go back to the system.
constexpr size_t smallest_mapped_block = recycles ? size_t{2} << 20 : SIZE_MAX;
/// A small state could keep a larger block than this from ever being freed.
constexpr size_t largest_lent_block = size_t{1} << 20;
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

/// Blocks that all began at the start of a huge page would compete for the same sets of the caches.
size_t staggered_lead() {
  static std::atomic<size_t> count{0};
  return header_room + count++ % 16 * (4096 + 256);
}

Header* take_from_heap(size_t bytes, Pool::Shelves* home, size_t shelf) {
  const bool is_mapped = bytes + header_room >= smallest_mapped_block;
  const size_t lead = is_mapped ? staggered_lead() : header_room;
  auto* start = is_mapped ? map_pages(bytes + lead)
                          : static_cast<std::byte*>(::operator new(bytes + lead, alignment, std::nothrow));
  if (start == nullptr) fail_to_allocate(bytes);
  return new (start + lead - sizeof(Header)) Header{home, nullptr, shelf, bytes + header_room, lead};
}

/// Returns how many bytes that frees.
size_t give_to_heap(Header* header) {
  const size_t footprint = header->footprint;
  std::byte* start = reinterpret_cast<std::byte*>(header + 1) - header->lead;
  if (footprint >= smallest_mapped_block) {
    unmap_pages(start, footprint - header_room + header->lead);
  } else {
    ::operator delete(start, alignment);
  }
  return footprint;
}

thread_local Pool::Shelves* current = nullptr;

}  // namespace

class Pool::Shelves {
 public:
  uint64_t heap_buffers = 0;
  size_t limit = SIZE_MAX;
  bool is_recycling = true;
  bool is_thrifty = false;
  bool lends = false;
  std::shared_ptr<Budget> budget;

  Header* take(size_t bytes, bool is_buffer) {
    const size_t shelf = shelf_for(bytes);
    if (idle_[shelf] == nullptr) collect_returned(nullptr);
    if (is_thrifty) last_asked_[shelf] = ++requests_;
    if (idle_[shelf] != nullptr) return unshelve(shelf);
    for (size_t larger = shelf + 1; lends && !is_thrifty && larger <= shelf_for(largest_lent_block);
         ++larger) {
      if (idle_[larger] != nullptr) return unshelve(larger);
    }
    if (bytes >= smallest_trimmed_block && idle_bytes_ > most_spare_bytes) {
      if (Header* header = take_larger(shelf)) return header;
      held_.fetch_sub(is_thrifty ? free_stale(capacity_of(shelf)) : free_outgrown(shelf),
                      std::memory_order_acq_rel);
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
    idle_bytes_ += header->footprint;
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

  void begin_thrift() {
    is_thrifty = true;
    busy_at_first_ = busiest_ = busy_bytes();
  }

  void end_thrift() {
    is_thrifty = false;
    if (idle_bytes_ > most_spare_bytes) trim(shelf_for(smallest_trimmed_block));
  }

  bool has_room_for(size_t bytes) const { return limit == SIZE_MAX || bytes_held() + bytes <= limit; }

  void close() {
    collect_returned(&closed_);
    let_go(free_idle(0) + 1);
  }

 private:
  size_t bytes_held() const {
    const auto own = static_cast<int64_t>(held_.load(std::memory_order_relaxed) - 1);
    return std::max<int64_t>(own + (budget ? budget->bytes() : 0), 0);
  }

  size_t busy_bytes() const { return held_.load(std::memory_order_relaxed) - idle_bytes_; }

  Header* unshelve(size_t shelf) {
    idle_bytes_ -= idle_[shelf]->footprint;
    return std::exchange(idle_[shelf], idle_[shelf]->next);
  }

  /// An idle block of up to twice the size.
  Header* take_larger(size_t shelf) {
    for (size_t larger = shelf + 1; larger <= shelf + steps_per_doubling && larger < shelf_count; ++larger) {
      if (idle_[larger] == nullptr) continue;
      last_asked_[larger] = requests_;
      return unshelve(larger);
    }
    return nullptr;
  }

  /// Frees the idle blocks for which a new one of this shelf can stand in, such as those that a growing state
  /// has left behind. Others must stay, or calls of two sizes that take turns would never stop allocating.
  size_t free_outgrown(size_t shelf) {
    size_t freed = 0;
    for (size_t smaller = shelf - steps_per_doubling; smaller < shelf; ++smaller)
      freed += free_shelf(smaller);
    return freed;
  }

  /// Frees the large blocks that have been idle for longest, so that with a new one the pool holds little
  /// more than the run has needed at once. Without any slack, every layer would fault its pages in again.
  size_t free_stale(size_t wanted) {
    const size_t busy = busy_bytes() + wanted;
    const size_t peak = std::max(busiest_, busy);
    const size_t most_idle = peak - busy + std::max((peak - busy_at_first_) / 4, most_spare_bytes);
    size_t freed = 0;
    while (idle_bytes_ > most_idle) {
      size_t stalest = no_shelf;
      for (size_t shelf = shelf_for(smallest_trimmed_block); shelf < shelf_count; ++shelf) {
        if (idle_[shelf] != nullptr && (stalest == no_shelf || last_asked_[shelf] < last_asked_[stalest]))
          stalest = shelf;
      }
      if (stalest == no_shelf) break;
      freed += give_to_heap(unshelve(stalest));
    }
    return freed;
  }

  size_t free_shelf(size_t shelf) {
    size_t bytes = 0;
    while (idle_[shelf] != nullptr) bytes += give_to_heap(unshelve(shelf));
    return bytes;
  }

  void make_room(size_t bytes) {
    if (has_room_for(bytes)) return;
    trim(0);
    if (has_room_for(bytes)) return;
    throw OutOfMemory(
        fmt::format("the module holds {} bytes and needs {} more, which is past its memory limit of {} bytes",
                    bytes_held(), bytes, limit));
  }

  Header* take_new(size_t bytes, size_t shelf) {
    make_room(bytes + header_room);
    Header* header = take_from_heap(bytes, this, shelf);
    held_.fetch_add(header->footprint, std::memory_order_relaxed);
    busiest_ = std::max(busiest_, busy_bytes());
    return header;
  }

  void collect_returned(Header* leave) {
    for (Header* header = returned_.exchange(leave, std::memory_order_acquire); header != nullptr;) {
      shelve(std::exchange(header, header->next));
    }
  }

  size_t free_idle(size_t first_shelf) {
    size_t bytes = 0;
    for (size_t shelf = first_shelf; shelf < shelf_count; ++shelf) bytes += free_shelf(shelf);
    return bytes;
  }

  std::array<Header*, shelf_count> idle_{};
  size_t idle_bytes_ = 0;
  std::array<uint32_t, shelf_count> last_asked_{};
  uint32_t requests_ = 0;
  size_t busy_at_first_ = 0, busiest_ = 0;  // In bytes, since thrift began.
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

Pool::~Pool() {
  if (Budget* budget = shelves_->budget.get()) {
    const std::lock_guard lock(budget->mutex_);
    std::erase(budget->limited_, shelves_);
  }
  shelves_->close();
}

void Pool::join(std::shared_ptr<Budget> budget) {
  if (shelves_->limit == SIZE_MAX) return;
  const std::lock_guard lock(budget->mutex_);
  budget->limited_.push_back(shelves_);
  shelves_->budget = std::move(budget);
}

bool Budget::has_room_for(size_t bytes) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(limited_, [&](const Pool::Shelves* pool) { return pool->has_room_for(bytes); });
}

void Pool::set_limit(size_t bytes) { shelves_->limit = bytes; }
size_t Pool::limit() const { return shelves_->limit; }
void Pool::lend_larger_blocks() { shelves_->lends = true; }
void Pool::set_recycling(bool on) { shelves_->is_recycling = on; }
void Pool::trim() { shelves_->trim(shelf_for(smallest_trimmed_block)); }
uint64_t Pool::heap_buffers() const { return shelves_->heap_buffers; }

Pool::Scope::Scope(Pool* pool) : outer_(std::exchange(current, pool != nullptr ? pool->shelves_ : nullptr)) {}
Pool::Scope::~Scope() { current = outer_; }

Pool::Thrift::Thrift(Pool& pool) : shelves_(pool.shelves_), was_thrifty_(shelves_->is_thrifty) {
  if (!was_thrifty_) shelves_->begin_thrift();
}

Pool::Thrift::~Thrift() {
  if (!was_thrifty_) shelves_->end_thrift();
}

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
