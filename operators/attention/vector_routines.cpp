#include "operators/attention/vector_routines.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <span>
#include <utility>

#include "runtime/kernel/math/polynomials.h"
#include "runtime/kernel/wide_target.h"

// Wide vectors pass only between the functions of this file, which all agree on how.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace rushlight::core::attention {
namespace {

template <class T, int bytes>
struct Simd {
  static constexpr int lanes = bytes / sizeof(T);
  static constexpr bool is_float = sizeof(T) == 4;
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  using Word = std::conditional_t<is_float, uint32_t, uint64_t>;
  using Vector [[gnu::vector_size(bytes)]] = T;
  using Words [[gnu::vector_size(bytes)]] = Word;
  using Lanes = std::make_index_sequence<lanes>;

  static Vector load(const T* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  }
  static void store(T* to, const Vector& vector) { std::memcpy(to, &vector, sizeof vector); }

  template <size_t distance, size_t... lane>
  static Vector swapped(const Vector& vector, std::index_sequence<lane...> /*lanes*/) {
    return __builtin_shufflevector(vector, vector, (lane ^ distance)...);
  }

  template <size_t distance = lanes / 2>
  static T sum_of(const Vector& vector) {
    const Vector sums = vector + swapped<distance>(vector, Lanes());
    if constexpr (distance > 1) return sum_of<distance / 2>(sums);
    return sums[0];
  }

  template <size_t distance = lanes / 2>
  static T largest_of(const Vector& vector) {
    const Vector other = swapped<distance>(vector, Lanes());
    const Vector larger = other > vector ? other : vector;
    if constexpr (distance > 1) return largest_of<distance / 2>(larger);
    return larger[0];
  }

  /// For x that is not above 0. Results that would be subnormal are 0.
  static Vector exp(const Vector& x) {
    constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
    // Adding this leaves a biased exponent in the lowest bits.
    constexpr T shifter = T(Word{3} << (fraction_bits - 1)) + (std::numeric_limits<T>::max_exponent - 1);
    constexpr T ln2_high = is_float ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
    constexpr T ln2_low = is_float ? 0x1.7f7d1cf79abcap-20 : 0x1.ef35793c7673p-45;
    constexpr T lowest = is_float ? -87 : -708;
    constexpr auto terms = is_float ? std::span<const double>(polynomials::exp_f32)
                                    : std::span<const double>(polynomials::exp_f64);
    const Vector shifted = x * std::numbers::log2e_v<T> + shifter;
    const Vector whole = shifted - shifter;
    const Vector r = x - whole * ln2_high - whole * ln2_low;
    constexpr int degree = terms.size() - 1;
    Vector sum = r * T(terms[degree]) + T(terms[degree - 1]);
#pragma GCC unroll 12
    for (int power = degree - 2; power >= 0; --power) sum = sum * r + T(terms[power]);
    const auto power_of_two = reinterpret_cast<Vector>(reinterpret_cast<Words>(shifted) << fraction_bits);
    return x < lowest ? Vector{} : ((sum * r + 1) * r + 1) * power_of_two;
  }

  /// A row without a visible key has weights of 0, not NaN.
  static T shift_for(T peak) { return peak == -infinity ? 0 : peak; }

  static void weigh(T* scores, int64_t count, RunningSoftmax<T>& softmax, T* sums, int64_t width) {
    // The comparisons pass over NaN, which reaches the total through its own weight.
    Vector peaks = Vector{} + softmax.peak;
    for (int64_t at = 0; at < count; at += lanes) {
      const Vector next = load(scores + at);
      peaks = next > peaks ? next : peaks;
    }
    const T peak = largest_of(peaks);
    const T shift = shift_for(peak);
    Vector totals{};
    for (int64_t at = 0; at < count; at += lanes) {
      const Vector weights = exp(load(scores + at) - shift);
      store(scores + at, weights);
      totals += weights;
    }
    if (softmax.total != 0) {
      const Vector decay = exp(Vector{} + (softmax.peak - shift));
      for (int64_t at = 0; at < width; at += lanes) store(sums + at, load(sums + at) * decay);
      softmax.total *= decay[0];
    }
    softmax = {peak, softmax.total + sum_of(totals)};
  }

  static void weigh_gradients(T* scores, T* gradients, int64_t count, RunningSoftmax<T> softmax, T mean) {
    const T shift = shift_for(softmax.peak);
    const T factor = softmax.total == 0 ? 0 : 1 / softmax.total;
    for (int64_t at = 0; at < count; at += lanes) {
      const Vector weights = exp(load(scores + at) - shift) * factor;
      store(scores + at, weights);
      store(gradients + at, weights * (load(gradients + at) - mean));
    }
  }

  static void scale(const T* from, T factor, int64_t count, T* to) {
    int64_t at = 0;
    for (; at + lanes <= count; at += lanes) store(to + at, load(from + at) * factor);
    for (; at < count; ++at) to[at] = from[at] * factor;
  }

  static void add_bias(T* scores, const T* bias, int64_t count) {
    int64_t at = 0;
    for (; at + lanes <= count; at += lanes) store(scores + at, load(scores + at) + load(bias + at));
    for (; at < count; ++at) scores[at] += bias[at];
  }

  /// Gives each lane the word that holds its byte, and then clears the word's other bytes.
  template <size_t... lane>
  static Words widened_bytes(const uint8_t* from, std::index_sequence<lane...> /*lanes*/) {
    const auto word = [&](size_t index) {
      Word value = 0;
      std::memcpy(&value, from + index * sizeof(Word), std::min<size_t>(lanes, sizeof(Word)));
      return value;
    };
    Words result{};
#pragma GCC unroll 4
    for (size_t index = 0; index * sizeof(Word) < lanes; ++index) {
      const Words own{(lane / sizeof(Word) == index ? Word{0xff} << lane % sizeof(Word) * 8 : 0)...};
      result |= own & word(index);
    }
    return result;
  }

  static void add_mask(T* scores, const uint8_t* mask, int64_t count) {
    int64_t at = 0;
    for (; at + lanes <= count; at += lanes) {
      const Vector given = load(scores + at);
      store(scores + at, widened_bytes(mask + at, Lanes()) == 0 ? given - infinity : given);
    }
    for (; at < count; ++at) scores[at] -= mask[at] == 0 ? infinity : 0;
  }

  static bool are_moderate(Matrix<const T> matrix, int64_t rows, int64_t columns) {
    Vector total{};
    for (int64_t row = 0; row < rows; ++row) {
      Vector squares{};
      for (int64_t at = 0; at < columns; at += lanes) {
        const Vector next = load(matrix.row(row) + at);
        squares += next * next;
      }
      total += squares;
    }
    return sum_of(total) < std::numeric_limits<T>::max() / 2;
  }

  /// Transposes a square by exchanging the blocks off the diagonal, for ever smaller blocks.
  template <size_t size, size_t... lane>
  static void exchange_blocks(Vector* square, std::index_sequence<lane...> all) {
#pragma GCC unroll 16
    for (size_t row = 0; row < lanes; ++row) {
      if ((row & size) != 0) continue;
      const Vector upper = square[row];
      const Vector lower = square[row + size];
      square[row] =
          __builtin_shufflevector(upper, lower, ((lane & size) != 0 ? lanes + lane - size : lane)...);
      square[row + size] =
          __builtin_shufflevector(upper, lower, ((lane & size) != 0 ? lanes + lane : lane + size)...);
    }
    if constexpr (size > 1) exchange_blocks<size / 2>(square, all);
  }

  static void transpose(Matrix<const T> from, int64_t rows, int64_t columns, Matrix<T> to) {
    for (int64_t row = 0; row < rows; row += lanes) {
      for (int64_t column = 0; column < columns; column += lanes) {
        Vector square[lanes];
#pragma GCC unroll 16
        for (int index = 0; index < lanes; ++index)
          square[index] = load(from.row(std::min(row + index, rows - 1)) + column);
        exchange_blocks<lanes / 2>(square, Lanes());
#pragma GCC unroll 16
        for (int index = 0; index < lanes; ++index) store(to.row(column + index) + row, square[index]);
      }
    }
  }

  /// Leaves the sum of the i-th vector's lanes in lane i of the first.
  template <size_t size, size_t... lane>
  static void fold_blocks(Vector* square, std::index_sequence<lane...> all) {
#pragma GCC unroll 8
    for (size_t row = 0; row < size; ++row) {
      const Vector upper = square[row];
      const Vector lower = square[row + size];
      square[row] =
          __builtin_shufflevector(upper, lower, ((lane & size) != 0 ? lanes + lane : lane)...) +
          __builtin_shufflevector(upper, lower, ((lane & size) != 0 ? lanes + lane - size : lane + size)...);
    }
    if constexpr (size > 1) fold_blocks<size / 2>(square, all);
  }

  static void dots(const T* row, Matrix<const T> others, int64_t rows, int64_t columns, T* to) {
    for (int64_t first = 0; first < rows; first += lanes) {
      Vector sums[lanes];
#pragma GCC unroll 16
      for (int index = 0; index < lanes; ++index) {
        const T* other = others.row(std::min(first + index, rows - 1));
        Vector sum = load(row) * load(other);
        for (int64_t at = lanes; at < columns; at += lanes) sum += load(row + at) * load(other + at);
        sums[index] = sum;
      }
      fold_blocks<lanes / 2>(sums, Lanes());
      store(to + first, sums[0]);
    }
  }

  template <int rows, int vectors>
  static void tile(const Product<T>& product, int64_t row, int64_t column) {
    Vector sums[rows * vectors];
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = Vector{};
    const Matrix<const T> a = product.a.from(row);
    const T* left = a.first;
    const T* right = product.b.first + column;
#pragma GCC unroll 2
    for (int64_t k = product.depth; k > 0; --k, left += a.across, right += product.b.down) {
#pragma GCC unroll 24
      for (int index = 0; index < rows * vectors; ++index)
        sums[index] += load(right + index % vectors * lanes) * left[index / vectors * a.down];
    }
    const Matrix<T> c{product.c.row(row) + column, product.c.down};
    const bool adds = product.adds;
#pragma GCC unroll 24
    for (int index = 0; index < rows * vectors; ++index) {
      T* const to = c.row(index / vectors) + index % vectors * lanes;
      store(to, adds ? load(to) + sums[index] : sums[index]);
    }
  }

  /// Covers the rows [first, end) from `column` on, with ever narrower tiles.
  template <int rows, int vectors>
  static void tiles(const Product<T>& product, int64_t first, int64_t end, int64_t column = 0) {
    for (; column + int64_t{vectors} * lanes <= product.columns; column += int64_t{vectors} * lanes) {
      for (int64_t row = first; row < end; row += rows) tile<rows, vectors>(product, row, column);
    }
    if constexpr (vectors > 1) tiles<rows, vectors / 2>(product, first, end, column);
  }

  static void multiply(const Product<T>& product) {
    constexpr int vectors = bytes == 64 ? 4 : 2;
    // Two tiles of four rows keep the multipliers busier than one of six and one of two.
    const int64_t rows = product.rows;
    int64_t row = rows - rows % 6 - (rows % 6 == 2 && rows > 2 ? 6 : 0);
    tiles<6, vectors>(product, 0, row);
    const int64_t fours = (rows - row) / 4 * 4;
    tiles<4, vectors>(product, row, row + fours);
    row += fours;
    if (rows - row == 3) return tiles<3, vectors>(product, row, rows);
    tiles<1, 8>(product, row, rows);
  }
};

/// Each of these compiles a function, with all that it calls, for one instruction set.
struct Baseline {
  static constexpr int bytes = 16;
  template <auto function, class... Arguments>
  [[gnu::flatten]] static auto run(Arguments... arguments) {
    return function(arguments...);
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr int bytes = 32;
  template <auto function, class... Arguments>
  [[gnu::flatten]] RUSHLIGHT_WIDE_TARGET static auto run(Arguments... arguments) {
    return function(arguments...);
  }
};

struct Avx512 {
  static constexpr int bytes = 64;
  template <auto function, class... Arguments>
  [[gnu::flatten, gnu::target("avx512f,avx512dq,fma")]] static auto run(Arguments... arguments) {
    return function(arguments...);
  }
};
#endif

template <class Target, auto function, class Result, class... Arguments>
constexpr auto compiled_like(Result (* /*signature*/)(Arguments...)) -> Result (*)(Arguments...) {
  return Target::template run<function, Arguments...>;
}

template <class Target, auto function>
constexpr auto compiled = compiled_like<Target, function>(decltype(function){});

template <class T, class Target, class Loops = Simd<T, Target::bytes>>
constexpr VectorRoutines<T> routines{Loops::lanes,
                                     compiled<Target, Loops::multiply>,
                                     compiled<Target, Loops::transpose>,
                                     compiled<Target, Loops::dots>,
                                     compiled<Target, Loops::are_moderate>,
                                     compiled<Target, Loops::scale>,
                                     compiled<Target, Loops::add_bias>,
                                     compiled<Target, Loops::add_mask>,
                                     compiled<Target, Loops::weigh>,
                                     compiled<Target, Loops::weigh_gradients>};

}  // namespace

template <class T>
const VectorRoutines<T>& VectorRoutines<T>::best() {
#ifdef __x86_64__
  if constexpr (std::is_same_v<T, float>) {
    if (__builtin_cpu_supports("avx512dq")) return routines<T, Avx512>;
  }
  if (has_wide_target()) return routines<T, Avx2>;
#endif
  return routines<T, Baseline>;
}

template struct VectorRoutines<float>;
template struct VectorRoutines<double>;

}  // namespace rushlight::core::attention
