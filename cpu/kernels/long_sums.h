#pragma once

#include <functional>

#include "cpu/vectors.h"

namespace rushlight::core::cpu {

/// Keeps the error of floating-point sums from growing with their length. Every `period` steps, the
/// accumulator registers are added to compensated (Kahan) totals on the stack, and cleared. A sum with fewer
/// steps pays only for the counter.
class LongSums {
 public:
  LongSums(Emitter& emitter, Vectors& vectors, DType type, int64_t period);

  /// Call `begin` before the loops over the terms, `count_step` after each step in them, and `finish` after
  /// them. `finish` leaves the whole sums in the registers.
  void begin();
  void count_step(std::span<const Vector> sums);
  void finish(std::span<const Vector> sums);

 private:
  /// Each sum has these three vectors on the stack, one after another.
  enum Part : uint8_t { recent, total, correction, part_count };

  Address place_of(const Address& first, size_t sum, Part part) const;
  Lanes load(const Address& first, size_t sum, Part part);
  void store(const Address& first, size_t sum, Part part, const Lanes& value);
  void for_each_sum(size_t count, const std::function<void(const Address&)>& body);
  void add_recent_to_total(const Address& parts);

  Emitter& emitter_;
  Vectors& vectors_;
  DType type_;
  int64_t period_;
  Address parts_;
  Address has_totals_;
  Word steps_left_;
};

}  // namespace rushlight::core::cpu
