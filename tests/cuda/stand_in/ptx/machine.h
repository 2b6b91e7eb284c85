#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

/// Finds two threads that use the same shared element, one of them writing, with no barrier between them.
class RaceDetector {
 public:
  void pass_barrier() { block_barrier_ = ++time_; }
  void pass_warp_barrier(uint32_t warp) { warp_barriers_[warp] = ++time_; }
  void switch_to(uint32_t thread) { thread_ = thread; }

  bool read_races(size_t offset) {
    note(uses_[offset].read);
    return is_concurrent(uses_[offset].write);
  }

  /// Threads may all store the same value, as they do to raise a flag.
  bool write_races(size_t offset, bool changes_value) {
    const bool is_contended = is_concurrent(uses_[offset].write);
    note(uses_[offset].write);
    return is_concurrent(uses_[offset].read) || (is_contended && changes_value);
  }

 private:
  static constexpr uint32_t several = ~0u;
  /// The uses that no barrier separates from the latest.
  struct Use {
    uint64_t time;
    uint32_t warp, thread;
  };
  struct Uses {
    Use read, write;
  };

  bool is_concurrent(const Use& use) const {
    if (use.time < block_barrier_ || use.thread == thread_) return false;
    return use.warp != thread_ / warp_size || use.time >= warp_barriers_[use.warp];
  }

  void note(Use& use) const {
    const uint32_t warp = thread_ / warp_size;
    use = !is_concurrent(use) ? Use{time_, warp, thread_}
                              : Use{time_, use.warp == warp ? warp : several, several};
  }

  uint64_t time_ = 0;
  uint64_t block_barrier_ = 0;
  uint64_t warp_barriers_[1024 / warp_size] = {};
  uint32_t thread_ = 0;
  Uses uses_[max_shared_bytes] = {};
};

/// What the instructions of a launch reach beyond their thread's frame.
struct Machine {
  const Kernel& kernel;
  const AddressSpace& memory;
  CUcontext context;
  std::byte* parameters;
  std::byte* shared;
  RaceDetector& races;
  /// For each site, where its last access fell; the next nearly always falls there too.
  Window* windows;
  /// Set by a barrier or a shuffle as it stops its thread.
  const Instruction* waiting_at = nullptr;
};

struct Half {
  uint16_t bits;
};

float value_of(Half half);

template <class T>
T from_slot(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else if constexpr (std::is_same_v<T, Half>)
    return {static_cast<uint16_t>(bits)};
  else
    return static_cast<T>(bits);
}

/// Extends by the signedness of `T`, as ld and cvt do for a wider register.
template <class T>
uint64_t to_slot(T value) {
  // Single-precision arithmetic keeps neither the sign nor the payload of a NaN.
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? 0x7fff'ffff : std::bit_cast<uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(value);
  else if constexpr (std::is_same_v<T, Half>)
    return value.bits;
  else
    return static_cast<uint64_t>(value);
}

}  // namespace stand_in::ptx
