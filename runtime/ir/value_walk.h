#pragma once

#include "runtime/ir/type.h"

namespace rushlight::core {

/// Limits the work of one recursive walk over a value. Containers can share their items, so a walk over sixty
/// small lists could otherwise visit 2^60 items.
class ValueWalk {
 public:
  /// A container costs as much as this many items.
  static constexpr uint64_t container_cost = 8;

  explicit ValueWalk(uint64_t limit = uint64_t{1} << 26) : limit_(limit) {}

  /// Charges a container's items to the budget and returns them. Fails once the budget is spent.
  std::span<const Value> enter(std::span<const Value> items) {
    spent_ += container_cost + items.size();
    if (spent_ > limit_) refuse("a value has more than {} parts, a shared one counted each time", limit_);
    return items;
  }

 private:
  uint64_t limit_;
  uint64_t spent_ = 0;
};

/// `conforms`, as a part of a larger walk.
bool conforms(const Value& value, const Type& type, ValueWalk& walk);

}  // namespace rushlight::core
