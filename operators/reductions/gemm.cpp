#include "operators/reductions/gemm.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "runtime/kernel/wide_target.h"
#include "runtime/support/interruption.h"
#include "runtime/support/pool.h"

// As in Goto's method, a block of the right operand is packed into panels, and tiles of the product are
// summed in registers. Thin products, which would not repay the packing, read their operands in place.

namespace rushlight::core {
namespace {

/// A block of panels stays in the second-level cache.
constexpr int64_t block_depth = 256;
constexpr int64_t block_row_bytes = 1024;
/// With two vectors in each row, a tile and its operands fill sixteen registers.
constexpr int tile_rows = 6;
/// How many long rows the processor can prefetch side by side.
constexpr int64_t streamed_depth = 16;
constexpr int64_t fewest_tiled_columns = 4;
constexpr int64_t most_unpacked_results = 24;
constexpr int64_t shortest_dot = 16;

template <class T>
struct Operand {
  T* first;
  int64_t down;    // From one row to the next.
  int64_t across;  // From one column to the next.

  T& operator()(int64_t row, int64_t column) const { return first[row * down + column * across]; }
  Operand from(int64_t row, int64_t column) const { return {&(*this)(row, column), down, across}; }
  Operand transposed() const { return {first, across, down}; }
};

template <class T, int count>
struct VectorOf {
  using Type [[gnu::vector_size(count * sizeof(T))]] = T;
};
template <class T>
struct VectorOf<T, 1> {
  using Type = T;
};

template <class T, int lanes>
T sum_of_lanes(const typename VectorOf<T, lanes>::Type& vector) {
  if constexpr (lanes == 1) {
    return vector;
  } else {
    typename VectorOf<T, lanes / 2>::Type halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return sum_of_lanes<T, lanes / 2>(halves[0] + halves[1]);
  }
}

template <class T, int vector_bytes>
class Multiplier {
 public:
  using Input = Operand<const T>;
  using Output = Operand<T>;

  /// The rows of `a` and `c` are dense, and so are the rows or the columns of `b`.
  void multiply(Input a, Input b, Output c, int64_t rows, int64_t columns, int64_t depth) {
    const bool is_long = depth >= shortest_dot;
    const Scratch copy =
        scratch(is_long && columns < fewest_tiled_columns && b.down != 1 ? columns * depth : 0);
    if (copy) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t k = 0; k < depth; ++k) copy.get()[column * depth + k] = b(k, column);
      }
      b = {copy.get(), 1, depth};
    }
    const bool is_thin = b.down == 1 && std::min(rows, columns) <= (is_long ? tile_rows : 2);
    if (is_thin && rows < columns) {
      a = std::exchange(b, a.transposed()).transposed();
      c = c.transposed();
      std::swap(rows, columns);
    }
    if (is_thin && is_long) return by_dots(a, b, c, rows, columns, depth);
    const bool is_in_place =
        is_thin || (b.across == 1 ? rows <= 2 * tile_rows || b.down * depth <= most_unpacked
                                  : rows * columns <= most_unpacked_results);
    by_tiles(a, b, c, rows, columns, depth, is_in_place);
  }

 private:
  using Scratch = std::unique_ptr<T, void (*)(void*)>;
  static constexpr int widest = vector_bytes / sizeof(T);
  static constexpr int64_t panel_width = int64_t{2} * widest;
  static constexpr int64_t block_width = block_row_bytes / sizeof(T);
  /// Up to this many elements fit in the first-level cache, whatever their layout.
  static constexpr int64_t most_unpacked = 16 * block_width;

  static Scratch scratch(int64_t count) {
    return {count > 0 ? static_cast<T*>(Pool::allocate(count * sizeof(T))) : nullptr, Pool::release};
  }

  /// The dot products of `rows` rows with one dense column. Each uses several partial sums, to hide the
  /// latency of addition.
  template <int rows, int ways>
  static void dots(Input a, const T* column, Output c, int64_t depth) {
    using Vector = typename VectorOf<T, widest>::Type;
    Vector sums[rows * ways];
#pragma GCC unroll 8
    for (Vector& sum : sums) sum = Vector{};
    const int64_t whole = depth - depth % (int64_t{ways} * widest);
    for (int64_t k = 0; k < whole; k += int64_t{ways} * widest) {
#pragma GCC unroll 8
      for (int index = 0; index < rows * ways; ++index) {
        const int64_t at = k + index / rows * widest;
        Vector left;
        Vector right;
        std::memcpy(&left, a.first + index % rows * a.down + at, sizeof left);
        std::memcpy(&right, column + at, sizeof right);
        sums[index] += left * right;
      }
    }
#pragma GCC unroll 8
    for (int index = rows; index < rows * ways; ++index) sums[index % rows] += sums[index];
    T totals[rows];
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) totals[row] = sum_of_lanes<T, widest>(sums[row]);
    for (int64_t k = whole; k < depth; ++k) {
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) totals[row] += a.first[row * a.down + k] * column[k];
    }
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) c(row, 0) = totals[row];
  }

  /// For a `b` of few columns, which are dense.
  void by_dots(Input a, Input b, Output c, int64_t rows, int64_t columns, int64_t depth) {
    for (int64_t row = 0; row < rows;) {
      const int64_t taken = rows - row >= 8 ? 8 : 1;
      for (int64_t column = 0; column < columns; ++column) {
        if (taken == 8) {
          dots<8, 1>(a.from(row, 0), &b(0, column), c.from(row, column), depth);
        } else {
          dots<1, 2>(a.from(row, 0), &b(0, column), c.from(row, column), depth);
        }
      }
      row += taken;
      meter_.add(taken * columns * depth);
    }
  }

  /// Sets a tile of `c`, or adds to it.
  template <int rows, int vectors, int lanes>
  static void tile(Input a, Input b, Output c, int64_t depth, bool adds) {
    using Vector = typename VectorOf<T, lanes>::Type;
    Vector sums[rows * vectors];
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = Vector{};
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 12
      for (int index = 0; index < rows * vectors; ++index) {
        Vector right;
        std::memcpy(&right, b.first + k * b.down + index % vectors * lanes, sizeof right);
        sums[index] += right * a.first[index / vectors * a.down + k];
      }
    }
#pragma GCC unroll 12
    for (int index = 0; index < rows * vectors; ++index) {
      T* const to = c.first + index / vectors * c.down + index % vectors * lanes;
      Vector total = sums[index];
      if (adds) {
        Vector before;
        std::memcpy(&before, to, sizeof before);
        total += before;
      }
      std::memcpy(to, &total, sizeof total);
    }
  }

  /// Handles the columns left over after the last whole panel, with ever narrower tiles. Columns that are not
  /// adjacent need tiles of a single lane.
  template <int rows, int lanes>
  static void narrow_tiles(Input a, Input b, Output c, int64_t columns, int64_t depth, bool adds) {
    int64_t done = 0;
    for (; done + lanes <= columns && (lanes == 1 || (b.across == 1 && c.across == 1)); done += lanes)
      tile<rows, 1, lanes>(a, b.from(0, done), c.from(0, done), depth, adds);
    if constexpr (lanes > 1) {
      if (done < columns)
        narrow_tiles<rows, lanes / 2>(a, b.from(0, done), c.from(0, done), columns - done, depth, adds);
    }
  }

  /// The right operand of one block. `step` leads from each panel to the next.
  struct Panels {
    Input first;
    int64_t step, columns, depth;
  };

  template <int rows>
  static void row_of_tiles(Input a, const Panels& b, Output c, bool adds) {
    const int64_t dense = b.first.across == 1 && c.across == 1 ? b.columns : 0;
    Input panel = b.first;
    int64_t column = 0;
    if constexpr (rows == 1) {
      for (; b.step == panel_width && column + 4 * panel_width <= dense; column += 4 * panel_width)
        tile<1, 8, widest>(a, panel.from(0, column), c.from(0, column), b.depth, adds);
      panel.first += column;
    }
    for (; column + panel_width <= dense; column += panel_width, panel.first += b.step)
      tile<rows, 2, widest>(a, panel, c.from(0, column), b.depth, adds);
    if (column < b.columns)
      narrow_tiles<rows, widest>(a, panel, c.from(0, column), b.columns - column, b.depth, adds);
  }

  void block(Input a, const Panels& b, Output c, int64_t rows, bool adds) {
    int64_t row = 0;
    for (; row + tile_rows <= rows; row += tile_rows) {
      row_of_tiles<tile_rows>(a.from(row, 0), b, c.from(row, 0), adds);
      meter_.add(tile_rows * b.columns * b.depth);
    }
    for (; row + 2 <= rows; row += 2) row_of_tiles<2>(a.from(row, 0), b, c.from(row, 0), adds);
    if (row < rows) row_of_tiles<1>(a.from(row, 0), b, c.from(row, 0), adds);
    meter_.add(b.columns * b.depth);
  }

  static void pack(Input b, int64_t columns, int64_t depth, T* panel) {
    for (int64_t first = 0; first < columns; first += panel_width, panel += depth * panel_width) {
      const int64_t width = std::min(panel_width, columns - first);
      if (width == panel_width && b.across == 1) {
        for (int64_t k = 0; k < depth; ++k)
          std::memcpy(panel + k * panel_width, &b(k, first), panel_width * sizeof(T));
        continue;
      }
      for (int64_t column = 0; column < width; ++column) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < depth; ++k) panel[k * panel_width + column] = b(k, first + column);
      }
    }
  }

  void by_tiles(Input a, Input b, Output c, int64_t rows, int64_t columns, int64_t depth, bool is_in_place) {
    const int64_t most_width = is_in_place ? columns : std::min(columns, block_width);
    const int64_t most_depth =
        std::min(depth, is_in_place && b.down > block_width ? streamed_depth : block_depth);
    const Scratch packed = scratch(is_in_place ? 0 : (most_width + panel_width) * most_depth);
    for (int64_t column = 0; column < columns; column += most_width) {
      for (int64_t k = 0; k < depth; k += most_depth) {
        Panels panels{b.from(k, column), panel_width, std::min(most_width, columns - column),
                      std::min(most_depth, depth - k)};
        if (packed) {
          pack(panels.first, panels.columns, panels.depth, packed.get());
          panels.first = {packed.get(), panel_width, 1};
          panels.step *= panels.depth;
        }
        block(a.from(0, k), panels, c.from(0, column), rows, k > 0);
      }
    }
  }

  WorkMeter meter_;
};

template <class T, int vector_bytes>
void multiply_as(std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  const auto operand = [](const MatrixRef& matrix) {
    return Operand<const T>{reinterpret_cast<const T*>(matrix.first), matrix.row_stride, 1};
  };
  const int64_t columns = transpose_b ? b.rows : b.columns;
  Multiplier<T, vector_bytes>().multiply(operand(a), transpose_b ? operand(b).transposed() : operand(b),
                                         {reinterpret_cast<T*>(product), columns, 1}, a.rows, columns,
                                         a.columns);
}

#ifdef __x86_64__
constexpr int wide_bytes = 32;
#else
constexpr int wide_bytes = 16;
#endif

template <class T>
[[gnu::flatten]] RUSHLIGHT_WIDE_TARGET void multiply_wide(std::byte* product, const MatrixRef& a,
                                                          const MatrixRef& b, bool transpose_b) {
  multiply_as<T, wide_bytes>(product, a, b, transpose_b);
}

template <class T>
void multiply_floats(std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  (has_wide_target() ? multiply_wide<T> : multiply_as<T, 16>)(product, a, b, transpose_b);
}

}  // namespace

void gemm(DType dtype, std::byte* product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  // Poll for each product, because a small one never does enough work for its WorkMeter to poll.
  Interruption::poll_current();
  if (dtype == DType::F32) return multiply_floats<float>(product, a, b, transpose_b);
  if (dtype == DType::F64) return multiply_floats<double>(product, a, b, transpose_b);
  multiply_as<uint64_t, sizeof(uint64_t)>(product, a, b, transpose_b);
}

}  // namespace rushlight::core
