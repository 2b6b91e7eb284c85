#pragma once

#include "operators/fourier/plan.h"

// The loops of a Fourier transform. They use vectors where the runs allow it, with the same result.

namespace rushlight::core {

/// One pass of Stockham's self-sorting algorithm, for a radix of 2, 3, 4, 5 or 7. The input is
/// [radix][groups][run], the output [groups][radix][run], and the twiddles are [groups][radix - 1].
template <class T>
void butterfly_pass(int radix, Lines<T> from, Lines<T> to, Lines<const T> twiddles, int64_t groups,
                    int64_t run);

/// Multiplies element k of each line by factor k.
template <class T>
void scale_elements(Lines<T> lines, Lines<const T> factors, int64_t length, int64_t lanes);

/// Combines elements k and n - k, for k up to n. Forwards, that turns the transform of n pairs of real
/// numbers into that of the 2n numbers themselves. Backwards it undoes this, but for a factor of 2.
template <class T>
void mix_mirrored(Lines<T> from, Lines<T> to, Lines<const T> half_turns, int64_t n, int64_t lanes,
                  bool forwards);

}  // namespace rushlight::core
