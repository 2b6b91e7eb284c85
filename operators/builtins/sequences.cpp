#include "operators/builtins/sequences.h"

#include <algorithm>
#include <limits>

#include "operators/builtins/numbers.h"

namespace rushlight::core {

int64_t range_length(int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fail("the step of a range or slice must not be zero");
  if (step < 0) std::swap(start, stop);
  if (start >= stop) return 0;
  const auto distance = static_cast<uint64_t>(wrapping_sub(stop, start));
  return static_cast<int64_t>(
      std::min<uint64_t>((distance - 1) / magnitude_of(step) + 1, std::numeric_limits<int64_t>::max()));
}

template <class N>
N wrap_index(N index, N length) {
  if (!expect(index >= -length) || !expect(index < length))
    fail("IndexError: index {} is out of range for size {}", index, length);
  return decide(index < 0) ? index + length : index;
}
template int64_t wrap_index(int64_t index, int64_t length);
template Size wrap_index(Size index, Size length);

int64_t clip_bound(int64_t bound, int64_t length) {
  return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
}

Slice slice_of(int64_t length, const Value& start, const Value& stop, int64_t step) {
  // Going backwards, the bounds lie one lower.
  const int64_t low = step < 0 ? -1 : 0;
  const int64_t high = length + low;
  const auto clipped = [&](const Value& bound, int64_t absent) {
    if (bound.is_none()) return absent;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? length : 0), low, high);
  };
  const int64_t first = clipped(start, step < 0 ? high : low);
  return {first, range_length(first, clipped(stop, step < 0 ? low : high), step), step};
}

int64_t repeated_length(int64_t length, int64_t count) {
  constexpr int64_t longest = int64_t{1} << 26;
  if (length == 0 || count <= 0) return 0;
  if (count > longest / length) {
    refuse("{} times {} items is past the limit of {} for a list or string", count, length, longest);
  }
  return length * count;
}

}  // namespace rushlight::core
