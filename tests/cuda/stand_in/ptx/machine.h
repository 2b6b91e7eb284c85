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
  void pass_barrier() { epoch_ += thread_mask + 1; }
  void switch_to(uint32_t thread) { now_ = epoch_ | thread; }

  bool read_races(size_t offset) {
    Uses& uses = uses_[offset];
    uses.read = is_concurrent(uses.read) ? epoch_ | several_threads : now_;
    return is_concurrent(uses.write);
  }

  /// Threads may all store the same value, as they do to raise a flag.
  bool write_races(size_t offset, bool changes_value) {
    Uses& uses = uses_[offset];
    const bool is_contended = is_concurrent(uses.write);
    uses.write = is_contended ? epoch_ | several_threads : now_;
    return is_concurrent(uses.read) || (is_contended && changes_value);
  }

 private:
  // A stamp has the number of barriers passed above these bits, and a thread in them.
  static constexpr uint64_t thread_mask = 2047;
  static constexpr uint64_t several_threads = thread_mask;
  struct Uses {
    uint64_t read, write;
  };

  bool is_concurrent(uint64_t stamp) const { return stamp != now_ && (stamp & ~thread_mask) == epoch_; }

  uint64_t epoch_ = 0;
  uint64_t now_ = 0;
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
