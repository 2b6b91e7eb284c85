#include "operators/linalg/block_products.h"

#include <cstring>

#include "runtime/kernel/wide_target.h"
#include "runtime/support/interruption.h"

// A few rows of the left operand are packed into a panel on the stack, which then meets many columns of the
// right one, read in place. A complex product is a real one whose panel holds [[re, -im], [im, re]] for each
// element.

namespace rushlight::core::linalg {
namespace {

using Four [[gnu::vector_size(32)]] = double;
using Reals = Matrix<double>;

constexpr int64_t lanes = 4;
/// Twelve sums and their operands fill sixteen registers.
constexpr int tile_vectors = 3;
constexpr int tile_columns = 4;
constexpr int64_t panel_rows = tile_vectors * lanes;
constexpr int64_t panel_depth = 128;
/// So many columns of that depth stay in the second-level cache.
constexpr int64_t block_columns = 256;
constexpr int64_t longest_dots = 512;

Reals as_reals(Matrix<Complex> z) {
  return {reinterpret_cast<double*>(z.first), 2 * z.rows, z.columns, 2 * z.pitch};
}

template <int vectors, int columns>
void add_tile(Reals c, const double* panel, Reals b) {
  Four sums[vectors * columns] = {};
  for (int64_t k = 0; k < b.rows; ++k) {
#pragma GCC unroll 12
    for (int at = 0; at < vectors * columns; ++at) {
      Four left;
      std::memcpy(&left, panel + k * panel_rows + at % vectors * lanes, sizeof left);
      sums[at] += left * b(k, at / vectors);
    }
  }
#pragma GCC unroll 12
  for (int at = 0; at < vectors * columns; ++at) {
    const int64_t row = at % vectors * lanes;
    double* const to = &c(row, at / vectors);
    Four total = sums[at];
    if (at % vectors + 1 < vectors || row + lanes <= c.rows) {
      Four before;
      std::memcpy(&before, to, sizeof before);
      total += before;
      std::memcpy(to, &total, sizeof total);
    } else {
      for (int64_t lane = 0; row + lane < c.rows; ++lane) to[lane] += total[lane];
    }
  }
}

template <int vectors>
void add_tiles(Reals c, const double* panel, Reals b) {
  if constexpr (vectors > 1) {
    if (c.rows <= (vectors - 1) * lanes) return add_tiles<vectors - 1>(c, panel, b);
  }
  int64_t j = 0;
  for (; j + tile_columns <= c.columns; j += tile_columns)
    add_tile<vectors, tile_columns>(c.from(0, j), panel, b.from(0, j));
  for (; j < c.columns; ++j) add_tile<vectors, 1>(c.from(0, j), panel, b.from(0, j));
}

/// `pack(panel, i, k)` fills the panel with the part of the left operand that starts at (i, k).
template <class Pack>
void add_by_panels(Reals c, Reals b, Pack pack) {
  alignas(Four) double room[panel_rows * panel_depth];
  for (int64_t j = 0; j < c.columns; j += block_columns) {
    for (int64_t k = 0; k < b.rows; k += panel_depth) {
      const Reals block = b.from(k, j).at_most(panel_depth, block_columns);
      Interruption::poll_current(c.rows * block.rows * block.columns);
      for (int64_t i = 0; i < c.rows; i += panel_rows) {
        const Reals part = c.from(i, j).at_most(panel_rows, block_columns);
        if (part.rows % lanes != 0) std::fill_n(room, panel_rows * block.rows, 0.0);
        pack(Reals{room, part.rows, block.rows, panel_rows}, i, k);
        run_wide([&] { add_tiles<tile_vectors>(part, room, block); });
      }
    }
  }
}

void pack_reals(Reals panel, double factor, Reals a) {
  for (int64_t k = 0; k < panel.columns; ++k) {
    int64_t i = 0;
    for (; i + lanes <= panel.rows; i += lanes) {
      Four part;
      std::memcpy(&part, &a(i, k), sizeof part);
      part *= factor;
      std::memcpy(&panel(i, k), &part, sizeof part);
    }
    for (; i < panel.rows; ++i) panel(i, k) = a(i, k) * factor;
  }
}

/// `element(i, k)` gives the left operand.
template <class Element>
void add_complex_product(Matrix<Complex> c, Matrix<Complex> b, Element element) {
  add_by_panels(as_reals(c), as_reals(b), [&](Reals panel, int64_t first_row, int64_t first_term) {
    for (int64_t k = 0; k < panel.columns; k += 2) {
      for (int64_t i = 0; i < panel.rows; i += 2) {
        const Complex z = element((first_row + i) / 2, (first_term + k) / 2);
        panel(i, k) = panel(i + 1, k + 1) = z.real();
        panel(i + 1, k) = z.imag();
        panel(i, k + 1) = -z.imag();
      }
    }
  });
}

/// Both operands run along the terms, so neither needs packing.
template <int rows, int columns>
void add_dots(Reals c, Reals a, Reals b) {
  Four sums[rows * columns] = {};
  const int64_t whole = a.rows - a.rows % lanes;
  for (int64_t k = 0; k < whole; k += lanes) {
#pragma GCC unroll 12
    for (int at = 0; at < rows * columns; ++at) {
      Four left;
      Four right;
      std::memcpy(&left, &a(k, at % rows), sizeof left);
      std::memcpy(&right, &b(k, at / rows), sizeof right);
      sums[at] += left * right;
    }
  }
#pragma GCC unroll 12
  for (int at = 0; at < rows * columns; ++at)
    c(at % rows, at / rows) += (sums[at][0] + sums[at][2]) + (sums[at][1] + sums[at][3]);
  for (int64_t k = whole; k < a.rows; ++k) {
    for (int at = 0; at < rows * columns; ++at) c(at % rows, at / rows) += a(k, at % rows) * b(k, at / rows);
  }
}

template <int columns>
void add_columns_of_dots(Reals c, Reals a, Reals b) {
  int64_t i = 0;
  for (; i + 4 <= c.rows; i += 4) add_dots<4, columns>(c.from(i, 0), a.from(0, i), b);
  for (; i < c.rows; ++i) add_dots<1, columns>(c.from(i, 0), a.from(0, i), b);
}

/// For `count` numbers or vectors down each column. The column that two rotations share stays in registers.
template <class Number, int count>
void rotate_strip(Reals a, std::span<const Rotation> rotations) {
  constexpr int64_t step = std::is_same_v<Number, Four> ? lanes : 1;
  Number carried[count];
#pragma GCC unroll 4
  for (int at = 0; at < count; ++at) std::memcpy(&carried[at], a.first + at * step, sizeof(Number));
  for (const Rotation rotation : rotations) {
#pragma GCC unroll 4
    for (int at = 0; at < count; ++at) {
      Number done = carried[at];
      std::memcpy(&carried[at], a.first + a.pitch + at * step, sizeof(Number));
      rotation.apply(done, carried[at]);
      std::memcpy(a.first + at * step, &done, sizeof(Number));
    }
    a.first += a.pitch;
  }
#pragma GCC unroll 4
  for (int at = 0; at < count; ++at) std::memcpy(a.first + at * step, &carried[at], sizeof(Number));
}

}  // namespace

void rotate_in_turn(Reals a, std::span<const Rotation> rotations) {
  run_wide([&] {
    int64_t i = 0;
    for (; i + 4 * lanes <= a.rows; i += 4 * lanes) rotate_strip<Four, 4>(a.from(i, 0), rotations);
    for (; i + lanes <= a.rows; i += lanes) rotate_strip<Four, 1>(a.from(i, 0), rotations);
    for (; i < a.rows; ++i) rotate_strip<double, 1>(a.from(i, 0), rotations);
  });
}

void rotate_in_turn(Matrix<Complex> a, std::span<const Rotation> rotations) {
  rotate_in_turn(as_reals(a), rotations);
}

void add_product(Reals c, double factor, Reals a, Reals b) {
  add_by_panels(c, b, [&](Reals panel, int64_t i, int64_t k) {
    run_wide([&] { pack_reals(panel, factor, a.from(i, k)); });
  });
}

void add_product(Matrix<Complex> c, double factor, Matrix<Complex> a, Matrix<Complex> b) {
  add_complex_product(c, b, [&](int64_t i, int64_t k) { return a(i, k) * factor; });
}

void add_adjoint_product(Reals c, Reals a, Reals b) {
  for (int64_t k = 0; k < a.rows; k += longest_dots) {
    const Reals left = a.from(k, 0).at_most(longest_dots, a.columns);
    Interruption::poll_current(c.rows * c.columns * left.rows);
    run_wide([&] {
      int64_t j = 0;
      for (; j + 3 <= c.columns; j += 3) add_columns_of_dots<3>(c.from(0, j), left, b.from(k, j));
      for (; j < c.columns; ++j) add_columns_of_dots<1>(c.from(0, j), left, b.from(k, j));
    });
  }
}

void add_adjoint_product(Matrix<Complex> c, Matrix<Complex> a, Matrix<Complex> b) {
  add_complex_product(c, b, [&](int64_t i, int64_t k) { return std::conj(a(k, i)); });
}

}  // namespace rushlight::core::linalg
