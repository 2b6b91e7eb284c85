#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/support/pool.h"

namespace rushlight::core {

/// The reference-counted base of everything that a Value can point to. Allocated from the current pool.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  static void* operator new(size_t bytes) { return Pool::allocate(bytes); }
  static void operator delete(void* block) { Pool::release(block); }

  void retain() const { count_.fetch_add(1, std::memory_order_relaxed); }
  void release() const {
    if (use_count() == 1 || count_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }
  uint32_t use_count() const { return count_.load(std::memory_order_acquire); }

 private:
  void destroy() const;

  mutable std::atomic<uint32_t> count_{1};
};

/// An owning pointer to a Counted. The count is intrusive, so a raw pointer can be turned into a Ref again.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* shared) : target_(shared) {
    if (target_ != nullptr) target_->retain();
  }
  Ref(const Ref& other) : Ref(other.target_) {}
  Ref(Ref&& other) noexcept : target_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~Ref() {
    if (target_ != nullptr) target_->release();
  }

  template <class... Ts>
  static Ref make(Ts&&... args) {
    Ref made;
    made.target_ = new T(std::forward<Ts>(args)...);
    return made;
  }

  T* get() const { return target_; }
  T* operator->() const { return target_; }
  T& operator*() const { return *target_; }
  explicit operator bool() const { return target_ != nullptr; }
  /// Hands this reference over to the caller.
  T* leak() { return std::exchange(target_, nullptr); }

 private:
  T* target_ = nullptr;
};

}  // namespace rushlight::core
