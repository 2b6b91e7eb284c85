#pragma once

#include <cstdint>
#include <memory>

#include "runtime/support/small_vector.h"

namespace rushlight::core {

/// Several lines of complex numbers side by side, with their parts apart: element `k` of line `j` lies
/// at `k * lanes + j`. So every step of a transform works on whole vectors.
template <class T>
struct Lines {
  T* re;
  T* im;

  /// The transform of the swapped parts, swapped back, is the backward transform.
  Lines swapped() const { return {im, re}; }
};

/// The unscaled forward transform of one length, in O(n log n) for every n. For float and double.
template <class T>
class FourierPlan {
 public:
  explicit FourierPlan(int64_t length);

  // A plan that is made for one call stays off the heap.
  static void* operator new(size_t bytes) { return Pool::allocate(bytes); }
  static void operator delete(void* block) { Pool::release(block); }

  /// Returns a cached plan, or else makes one and stores it in `owner`. Never blocks.
  static const FourierPlan& find(int64_t length, std::unique_ptr<FourierPlan>& owner);

  int64_t length() const { return length_; }
  /// How many elements of each line the two buffers must have room for.
  int64_t room() const { return padded_ ? padded_->length_ : length_; }

  // Each leaves its result in `data`, which may have changed places with `spare`.
  void transform(Lines<T>& data, Lines<T>& spare, int64_t lanes) const;
  /// From 2n real numbers, paired up as n complex ones, to the first n + 1 elements of their transform.
  void transform_real(Lines<T>& data, Lines<T>& spare, int64_t lanes) const;
  /// The unscaled inverse of that.
  void transform_to_real(Lines<T>& data, Lines<T>& spare, int64_t lanes) const;

 private:
  struct Table {
    SmallVector<T, 1> re, im;
    void reserve(int64_t count) {
      re.reserve(count);
      im.reserve(count);
    }
    void append(double angle);
    Lines<const T> from(size_t first) const { return {re.data() + first, im.data() + first}; }
  };

  void plan_convolution();
  void convolve(Lines<T>& data, Lines<T>& spare, int64_t lanes) const;

  int64_t length_;
  SmallVector<int, 16> radices_;
  Table twiddles_;    // Of each pass in turn.
  Table half_turns_;  // exp(-i pi k / n), for real transforms.
  // A length with a large prime factor becomes a convolution with a chirp, as Bluestein showed.
  std::unique_ptr<FourierPlan> padded_;
  Table chirp_;
  Table chirp_spectrum_;
  const FourierPlan* next_kept_ = nullptr;
};

}  // namespace rushlight::core
