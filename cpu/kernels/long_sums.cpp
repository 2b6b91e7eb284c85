#include "cpu/kernels/long_sums.h"

#include "runtime/support/error.h"

namespace rushlight::core::cpu {

LongSums::LongSums(Emitter& emitter, Vectors& vectors, DType type, int64_t period)
    : emitter_(emitter),
      vectors_(vectors),
      type_(type),
      period_(period),
      parts_(emitter.stack(int64_t{emitter.unit().registers} * part_count * emitter.unit().bytes,
                           emitter.unit().bytes)),
      has_totals_(emitter.stack(sizeof(int64_t), sizeof(int64_t))) {}

Address LongSums::place_of(const Address& first, size_t sum, Part part) const {
  return displaced(first, static_cast<int64_t>(sum * part_count + part) * emitter_.unit().bytes);
}

Lanes LongSums::load(const Address& first, size_t sum, Part part) {
  return vectors_.load(place_of(first, sum, part), type_, 1, vectors_.lanes());
}

void LongSums::store(const Address& first, size_t sum, Part part, const Lanes& value) {
  vectors_.store(place_of(first, sum, part), type_, 1, vectors_.lanes(), value);
}

/// A loop, since a tile has dozens of sums and this code rarely runs.
void LongSums::for_each_sum(size_t count, const std::function<void(const Address&)>& body) {
  const Word parts = emitter_.address_of(parts_);
  const Word left = emitter_.word(static_cast<int64_t>(count));
  const Label again = emitter_.label();
  emitter_.bind(again);
  body(at(parts));
  emitter_.add(parts, int64_t{part_count} * emitter_.unit().bytes);
  emitter_.count_down(left, again);
}

void LongSums::add_recent_to_total(const Address& parts) {
  const auto add = [&](const Lanes& a, const Lanes& b) { return vectors_.apply(ScalarOp::Add, type_, a, b); };
  const auto subtract = [&](const Lanes& a, const Lanes& b) {
    return vectors_.apply(ScalarOp::Subtract, type_, a, b);
  };
  const Lanes before = load(parts, 0, total);
  const Lanes term = add(load(parts, 0, recent), load(parts, 0, correction));
  const Lanes after = add(before, term);
  const Lanes lost = subtract(term, subtract(after, before));
  // An infinite total must not turn into NaN through its correction.
  const Lanes zero = vectors_.constant(type_, 0);
  const Lanes is_finite = vectors_.apply(ScalarOp::Equal, DType::Bool, type_, subtract(lost, lost), zero);
  store(parts, 0, total, after);
  store(parts, 0, correction, vectors_.apply(ScalarOp::Select, type_, lost, zero, is_finite));
}

void LongSums::begin() {
  steps_left_ = emitter_.word(period_);
  emitter_.store(has_totals_, 0);
}

void LongSums::count_step(std::span<const Vector> sums) {
  ensure(std::ssize(sums) <= emitter_.unit().registers, "a kernel has more sums than registers");
  const Label done = emitter_.label();
  const Label ready = emitter_.label();
  emitter_.count_down(steps_left_, done);
  emitter_.assign(steps_left_, period_);
  for (size_t sum = 0; sum < sums.size(); ++sum) store(parts_, sum, recent, sums[sum]);
  emitter_.jump_if(emitter_.word(has_totals_), Condition::NotEqual, 0, ready);
  emitter_.store(has_totals_, 1);
  for_each_sum(sums.size(), [&](const Address& parts) {
    for (const Part part : {total, correction}) store(parts, 0, part, vectors_.constant(type_, 0));
  });
  emitter_.bind(ready);
  for_each_sum(sums.size(), [&](const Address& parts) { add_recent_to_total(parts); });
  for (const Vector& sum : sums) vectors_.assign(sum, vectors_.constant(type_, 0));
  emitter_.bind(done);
}

void LongSums::finish(std::span<const Vector> sums) {
  const Label done = emitter_.label();
  emitter_.jump_if(emitter_.word(has_totals_), Condition::Equal, 0, done);
  for (size_t sum = 0; sum < sums.size(); ++sum) {
    for (const Part part : {correction, total})
      vectors_.assign(sums[sum], vectors_.apply(ScalarOp::Add, type_, sums[sum], load(parts_, sum, part)));
  }
  emitter_.bind(done);
}

}  // namespace rushlight::core::cpu
