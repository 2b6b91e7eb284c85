#include "operators/fourier/passes.h"

#include <cmath>
#include <cstring>
#include <numbers>

#include "runtime/kernel/wide_target.h"

// A vector is only ever passed to what is inlined, so its calling convention does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"
#define INLINED [[gnu::always_inline]] inline

namespace rushlight::core {
namespace {

/// `V` is a number or a vector of them.
template <class V>
struct Pair {
  V re, im;

  INLINED Pair operator+(const Pair& other) const { return {re + other.re, im + other.im}; }
  INLINED Pair operator-(const Pair& other) const { return {re - other.re, im - other.im}; }
  template <class T>
  INLINED Pair times(T factor) const {
    return {re * factor, im * factor};
  }
  template <class T>
  INLINED Pair times(T x, T y) const {
    return {re * x - im * y, re * y + im * x};
  }
  INLINED Pair over_i() const { return {im, -re}; }

  template <class T>
  INLINED static Pair load(Lines<T> lines, int64_t at) {
    V re;
    V im;
    std::memcpy(&re, lines.re + at, sizeof re);
    std::memcpy(&im, lines.im + at, sizeof im);
    return {re, im};
  }
  template <class T>
  INLINED void store(Lines<T> lines, int64_t at) const {
    const V parts[] = {re, im};
    std::memcpy(lines.re + at, &parts[0], sizeof re);
    std::memcpy(lines.im + at, &parts[1], sizeof im);
  }
};

template <class T, class Loop>
RUSHLIGHT_WIDE_TARGET void run_with_vectors(const Loop& loop) {
  using Vector [[gnu::vector_size(32)]] = T;
  Loop(loop).template run<Vector>();
}

/// Calls `loop.run<V>()` with a vector type if that divides `run`, and else with T.
template <class T, class Loop>
void run_widest(int64_t run, Loop loop) {
  if (run * sizeof(T) % 32 == 0 && has_wide_target()) return run_with_vectors<T>(loop);
  loop.template run<T>();
}

template <class T, int radix>
struct Roots {
  T cosines[radix], sines[radix];

  Roots() {
    for (int k = 0; k < radix; ++k) {
      cosines[k] = static_cast<T>(std::cos(2 * std::numbers::pi * k / radix));
      sines[k] = static_cast<T>(std::sin(2 * std::numbers::pi * k / radix));
    }
  }
};

template <class T, int radix>
struct Butterflies {
  Lines<T> from, to;
  Lines<const T> twiddles;
  int64_t groups, length;
  Roots<T, radix> roots;

  template <class P>
  INLINED void transform(const P (&x)[radix], P (&y)[radix]) const {
    if constexpr (radix == 2) {
      y[0] = x[0] + x[1];
      y[1] = x[0] - x[1];
    } else if constexpr (radix == 4) {
      const P turned = (x[1] - x[3]).over_i();
      y[0] = (x[0] + x[2]) + (x[1] + x[3]);
      y[1] = (x[0] - x[2]) + turned;
      y[2] = (x[0] + x[2]) - (x[1] + x[3]);
      y[3] = (x[0] - x[2]) - turned;
    } else {
      // Inputs j and radix - j meet the same cosine and opposite sines.
      y[0] = x[0];
#pragma GCC unroll 3
      for (int k = 1; k <= radix / 2; ++k) {
        P even = x[0] + (x[1] + x[radix - 1]).times(roots.cosines[k]);
        P odd = (x[1] - x[radix - 1]).times(roots.sines[k]);
#pragma GCC unroll 2
        for (int j = 2; j <= radix / 2; ++j) {
          even = even + (x[j] + x[radix - j]).times(roots.cosines[j * k % radix]);
          odd = odd + (x[j] - x[radix - j]).times(roots.sines[j * k % radix]);
        }
        y[0] = y[0] + (x[k] + x[radix - k]);
        y[k] = even + odd.over_i();
        y[radix - k] = even - odd.over_i();
      }
    }
  }

  template <class V>
  INLINED void run() const {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t at = 0; at < length; at += sizeof(V) / sizeof(T)) {
        Pair<V> x[radix];
        Pair<V> y[radix];
#pragma GCC unroll 7
        for (int k = 0; k < radix; ++k) x[k] = Pair<V>::load(from, (k * groups + group) * length + at);
        transform(x, y);
#pragma GCC unroll 7
        for (int k = 0; k < radix; ++k) {
          const int64_t twiddle = group * (radix - 1) + k - 1;
          if (k > 0 && group > 0) y[k] = y[k].times(twiddles.re[twiddle], twiddles.im[twiddle]);
          y[k].store(to, (group * radix + k) * length + at);
        }
      }
    }
  }
};

template <int radix, class T>
void run_butterflies(Lines<T> from, Lines<T> to, Lines<const T> twiddles, int64_t groups, int64_t run) {
  static const Roots<T, radix> roots;
  run_widest<T>(run, Butterflies<T, radix>{from, to, twiddles, groups, run, roots});
}

template <class T>
struct Scaling {
  Lines<T> lines;
  Lines<const T> factors;
  int64_t length, lanes;

  template <class V>
  INLINED void run() const {
    for (int64_t k = 0; k < length; ++k) {
      for (int64_t at = k * lanes; at < (k + 1) * lanes; at += sizeof(V) / sizeof(T))
        Pair<V>::load(lines, at).times(factors.re[k], factors.im[k]).store(lines, at);
    }
  }
};

template <class T>
struct Mixing {
  Lines<T> from, to;
  Lines<const T> half_turns;
  int64_t n, lanes;
  bool forwards;

  template <class V>
  INLINED void run() const {
    const T scale = forwards ? 0.5 : 1;
    for (int64_t k = 0; k <= n; ++k) {
      const T cosine = forwards ? half_turns.re[k] : -half_turns.re[k];
      const T sine = half_turns.im[k];
      for (int64_t lane = 0; lane < lanes; lane += sizeof(V) / sizeof(T)) {
        const auto own = Pair<V>::load(from, k * lanes + lane);
        auto mirrored = Pair<V>::load(from, (n - k) * lanes + lane);
        mirrored.im = -mirrored.im;
        (own + mirrored + (own - mirrored).over_i().times(cosine, sine))
            .times(scale)
            .store(to, k * lanes + lane);
      }
    }
  }
};

}  // namespace

template <class T>
void butterfly_pass(int radix, Lines<T> from, Lines<T> to, Lines<const T> twiddles, int64_t groups,
                    int64_t run) {
  switch (radix) {
    case 2: return run_butterflies<2>(from, to, twiddles, groups, run);
    case 3: return run_butterflies<3>(from, to, twiddles, groups, run);
    case 4: return run_butterflies<4>(from, to, twiddles, groups, run);
    case 5: return run_butterflies<5>(from, to, twiddles, groups, run);
    default: return run_butterflies<7>(from, to, twiddles, groups, run);
  }
}

template <class T>
void scale_elements(Lines<T> lines, Lines<const T> factors, int64_t length, int64_t lanes) {
  run_widest<T>(lanes, Scaling<T>{lines, factors, length, lanes});
}

template <class T>
void mix_mirrored(Lines<T> from, Lines<T> to, Lines<const T> half_turns, int64_t n, int64_t lanes,
                  bool forwards) {
  run_widest<T>(lanes, Mixing<T>{from, to, half_turns, n, lanes, forwards});
}

#define INSTANTIATE(T)                                                                     \
  template void butterfly_pass(int, Lines<T>, Lines<T>, Lines<const T>, int64_t, int64_t); \
  template void scale_elements(Lines<T>, Lines<const T>, int64_t, int64_t);                \
  template void mix_mirrored(Lines<T>, Lines<T>, Lines<const T>, int64_t, int64_t, bool)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace rushlight::core
