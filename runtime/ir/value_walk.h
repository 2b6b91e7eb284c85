#pragma once

#include "runtime/ir/type.h"

namespace rushlight::core {

/// The budget of one walk over a value. Containers can share their parts, so that sixty small lists
/// unfold into 2^60 items.
class ValueWalk {
 public:
  /// A container costs as much as this many items.
  static constexpr uint64_t container_cost = 8;

  explicit ValueWalk(uint64_t limit = uint64_t{1} << 26) : limit_(limit) {}

  /// Pays for a container's items, and gives them back.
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
