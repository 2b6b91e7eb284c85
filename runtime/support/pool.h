#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace rushlight::core {

class Budget;

/// Recycles the memory of one instance's values, so that a hot call never reaches the heap.
///
/// A block returns to the pool that it came from, whichever thread releases it and without a lock.
/// Blocks may outlive their pool.
class Pool {
 public:
  static constexpr size_t buffer_alignment = 64;
  class Shelves;

  Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// While one of these lives, the thread allocates from `pool`, or from the heap if that is null.
  class Scope {
   public:
    explicit Scope(Pool* pool);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Shelves* outer_;
  };

  /// Counts memory that comes from elsewhere, such as a long string's, against the current pool's limit.
  class Charge {
   public:
    explicit Charge(size_t bytes);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge();

   private:
    Shelves* shelves_;
    size_t bytes_;
  };

  /// While one of these lives, large idle blocks make way for new ones of any size. That suits a run that
  /// will not be repeated, whose temporaries come in many sizes.
  class Thrift {
   public:
    explicit Thrift(Pool& pool);
    Thrift(const Thrift&) = delete;
    Thrift& operator=(const Thrift&) = delete;
    ~Thrift();

   private:
    Shelves* shelves_;
    bool was_thrifty_;
  };

  /// Counts the budget's bytes against the limit too. Call it once, after `set_limit`.
  void join(std::shared_ptr<Budget> budget);
  /// Limits the bytes that the pool's blocks may take. At the limit, idle blocks are freed first, and if that
  /// is not enough, OutOfMemory is thrown.
  void set_limit(size_t bytes);
  size_t limit() const;
  /// While recycling is off, blocks get their exact size and return to the heap when freed. That suits data
  /// that is allocated once, such as weights.
  void set_recycling(bool on);
  /// From now on, any larger idle block of up to 1 MiB serves in place of a new one. What a call has left
  /// then serves smaller calls too.
  void lend_larger_blocks();
  /// Gives large idle blocks back to the heap.
  void trim();
  /// How many tensor buffers had to come from the heap.
  uint64_t heap_buffers() const;

  static void* allocate(size_t bytes);
  static void* allocate_buffer(size_t bytes);
  static void release(void* block) noexcept;

 private:
  Shelves* shelves_;
};

/// Counts the bytes that compiling has added to a model: its packed and folded weights, less the originals
/// that it has dropped. They count against the limit of each instance's pool. Any thread may use it.
class Budget {
 public:
  void add(size_t bytes) { bytes_ += static_cast<int64_t>(bytes); }
  void subtract(size_t bytes) { bytes_ -= static_cast<int64_t>(bytes); }
  int64_t bytes() const { return bytes_; }
  /// Whether every pool would stay within its limit.
  bool has_room_for(size_t bytes) const;

 private:
  friend class Pool;

  std::atomic<int64_t> bytes_{0};
  mutable std::mutex mutex_;
  std::vector<const Pool::Shelves*> limited_;
};

template <class T>
struct PoolAllocator {
  using value_type = T;
  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(Pool::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) noexcept { Pool::release(block); }
  friend bool operator==(PoolAllocator /*a*/, PoolAllocator /*b*/) { return true; }
};

}  // namespace rushlight::core
