#pragma once

#include "runtime/value/value.h"

// Python's rules for indices and slices, which lists, strings and tensors share.

namespace rushlight::core {

/// The positions `first`, `first + step` and so on.
struct Slice {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;

  int64_t operator[](int64_t index) const { return first + index * step; }
};

/// How many numbers `range(start, stop, step)` holds.
int64_t range_length(int64_t start, int64_t stop, int64_t step);

/// Counts a negative index from the end. Fails where it is out of range.
template <class N>
N wrap_index(N index, N length);

/// Counts a negative bound from the end, and clips it to [0, length].
int64_t clip_bound(int64_t bound, int64_t length);

/// What `[start:stop:step]` picks from a sequence. The bounds may be None.
Slice slice_of(int64_t length, const Value& start, const Value& stop, int64_t step);

/// The length of `count` copies of a sequence. Refuses one so long that making it could exhaust memory.
int64_t repeated_length(int64_t length, int64_t count);

}  // namespace rushlight::core
