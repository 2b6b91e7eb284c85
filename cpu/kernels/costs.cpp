#include "cpu/kernels/costs.h"

#include <algorithm>
#include <numeric>

#include "runtime/kernel/axes.h"

// The figures are rough cycle counts, for a core that does 64 bytes of arithmetic in a cycle.

namespace rushlight::core::cpu {
namespace {

constexpr double cost_of_a_lane_move = 1.2;          // Of an access that is neither dense nor broadcast.
constexpr double cost_of_a_varying_lane_move = 1.6;  // Each lane's address has to be worked out.
constexpr double cost_of_a_varying_loop = 3;         // For its tests, and for restoring its pointers.
constexpr double slowdown_of_indexed_rows = 1.04;
/// Columns that fill their tiles at the samples will not at other sizes. Each vector that is left over reads
/// the whole broadcast operand again, which is slow unless that is small.
constexpr double slowdown_of_varying_columns = 1.25;
constexpr double fewest_costly_broadcast_bytes = 4 << 10;
constexpr double cost_of_an_indexed_move = 2;
/// A scatter's rows lie anywhere, so the processor cannot fetch the start of one ahead of time.
constexpr double cost_of_starting_a_scattered_row = 24;
/// Of fetching a line of a buffer that is too large for the second-level cache.
constexpr double cost_of_a_far_line = 6;
constexpr double most_near_bytes = 512 << 10;
constexpr double most_nearest_bytes = 16 << 10;
constexpr double cost_of_a_scattered_scalar = 2;
constexpr double cost_of_folding_lanes = 12;
constexpr double cost_of_a_single_draw = 200;
constexpr double cost_of_a_drawn_element = 1.5;
constexpr double cost_of_starting_a_draw = 60;
constexpr double cost_of_entering_a_tile = 12;
constexpr double latency_of_a_multiply_add = 4;
constexpr double slowdown_of_single_integers = 3;
constexpr double slowdown_of_narrow_factors = 1.6;
/// Of a step of the matrix unit. It mostly waits for its loads.
constexpr double cost_of_a_matrix_step = 40;
constexpr double cost_of_a_matrix_row = 1.25;
constexpr int64_t most_vectors = 8;
/// A tile of one row loads a broadcast for each term, and a wider one shares that among more vectors.
constexpr int64_t most_vectors_in_a_single_row = 12;
/// A panel whose rows are spread wider than this misses in the caches and the TLB.
constexpr double most_bytes_under_a_panel = 128 << 10;
constexpr double slowdown_of_a_spread_panel = 1.25;
constexpr double fewest_terms_of_a_long_sum = 64;
constexpr double slowdown_of_strided_terms = 1.1;
constexpr double steps_lost_between_runs = 0.6;
constexpr int64_t cache_period = 4096;
constexpr int64_t usable_cache_ways = 6;
constexpr double slowdown_of_crowded_rows = 1.5;
constexpr int64_t crowding_stride = 512;
constexpr int64_t fewest_crowded_terms = 1024;
constexpr double slowdown_of_crowded_terms = 1.3;

double real(int64_t number) { return static_cast<double>(number); }

class Estimator {
 public:
  Estimator(const Kernel& kernel, std::span<const Freedom> freedoms, VectorUnit unit)
      : kernel_(kernel),
        extents_(usual_extents(kernel)),
        freedoms_(freedoms),
        unit_(unit),
        per_instruction_(std::max(0.5, unit.bytes / 64.0)),
        lanes_(lanes_of(kernel, unit)),
        results_(iterations(0, kernel.kept)),
        terms_(iterations(kernel.kept, kernel.extents.size())) {}

  Estimate untiled() const {
    Estimate best{.cycles =
                      real(std::ssize(kernel_.inner.instructions) + std::ssize(kernel_.outer.instructions))};
    for (size_t axis = 0; axis < kernel_.extents.size(); ++axis) {
      const double per_result = axis < kernel_.kept
                                    ? per_element(kernel_.outer, axis, lanes_)
                                    : cost_of_folding_lanes + real(std::ssize(kernel_.outer.instructions));
      const double cycles = results_ * (terms_ * per_element(kernel_.inner, axis, lanes_) + per_result);
      if (!best.vector_axis || cycles <= best.cycles) best = {cycles, axis};
    }
    return best;
  }

  Estimate best() const {
    if (kernel_.tiling) return tiled(*kernel_.tiling, epilogue(kernel_.tiling->axis));
    Estimate best = untiled();
    if (kernel_.reduction != Reduction::Dot || kernel_.inner.accesses.size() != 2 || results_ * terms_ == 0)
      return best;
    const int lanes = unit_.lanes(kernel_.accumulator_type());
    for (size_t axis = 0; axis < kernel_.kept; ++axis) {
      const bool first_moves = !kernel_.inner.accesses[0].strides[axis].is(0);
      if (first_moves == !kernel_.inner.accesses[1].strides[axis].is(0)) continue;
      const double after = epilogue(axis);
      const int64_t all = divide_up(extents_[axis], lanes);
      Tiling tiling{first_moves ? 0U : 1U, axis};
      for (int64_t vectors = std::min(all, widest_tile(tiling)); vectors > 0; --vectors) {
        if (even_share(all, vectors) != vectors) continue;
        tiling.width = vectors * lanes;
        const Estimate next = tiled(tiling, after);
        if (next.cycles < best.cycles) best = next;
      }
    }
    return best;
  }

 private:
  double iterations(size_t first, size_t last) const {
    double count = 1;
    for (size_t axis = first; axis < last; ++axis) count *= real(extents_[axis]);
    return count;
  }

  bool varies(size_t axis) const { return !kernel_.extents[axis].is_constant(); }

  static double lane_move(const Access& access, size_t axis) {
    return access.strides[axis].is_constant() ? cost_of_a_lane_move : cost_of_a_varying_lane_move;
  }

  /// What an element costs for the parts of its line that the kernel does not use, as when a slice has only a
  /// few of the channels that lie together.
  double wasted_fetching(const Access& access) const {
    const double bytes = real(element_size(access.dtype));
    double used = bytes;
    double reach = 0;
    for (size_t axis = 0; axis < access.strides.size(); ++axis) {
      const double step = std::abs(real(access.strides[axis].sample())) * bytes;
      if (step > 0 && step < cache_line) used *= real(extents_[axis]);
      reach += step * real(extents_[axis] - 1);
    }
    return reach > most_near_bytes && used > 0 && used < cache_line
               ? cost_of_a_far_line * (bytes / used - bytes / cache_line)
               : 0;
  }

  bool is_constant(const Access& access) const {
    return static_cast<size_t>(access.buffer) < freedoms_.size() && freedoms_[access.buffer].is_constant;
  }

  /// Whether the access has stride 1 along the axis, or its buffer may be rearranged so that it has.
  bool is_dense(const Body& body, const Access& access, size_t axis) const {
    if (access.strides[axis].is(1)) return true;
    if (static_cast<size_t>(access.buffer) >= freedoms_.size()) return false;
    if (is_constant(access)) return kernel_.reduction == Reduction::Dot && &body == &kernel_.inner;
    return std::ranges::any_of(freedoms_[access.buffer].may_become_dense,
                               [&](Size stride) { return same(stride, access.strides[axis]); });
  }

  double per_element(const Body& body, size_t axis, int lanes) const {
    const bool is_indexed = std::ranges::any_of(body.accesses, &Access::is_indexed);
    const std::vector<bool> moves = is_indexed ? find_varying(body, axis) : std::vector<bool>();
    double singly = 0;
    double instructions = 0;
    for (const Instruction& instruction : body.instructions) {
      instructions += instruction.op == ScalarOp::Constant ? 0 : 1;
      if (!has_access(instruction.op) || instruction.op == ScalarOp::Index) continue;
      const Access& access = body.accesses[instruction.immediate];
      if (instruction.op == ScalarOp::Random) {
        singly += access.strides[axis].is(1) ? cost_of_a_drawn_element : cost_of_a_single_draw;
        continue;
      }
      if (!access.strides[axis].is(0) && !is_dense(body, access, axis))
        singly += lane_move(access, axis) + wasted_fetching(access);
      if (access.is_indexed() && moves[index_operand_of(instruction)])
        singly += cost_of_an_indexed_move;
      else if (instruction.op == ScalarOp::Scatter)
        singly += std::min(cost_of_starting_a_scattered_row / real(std::max<int64_t>(extents_[axis], 1)),
                           cost_of_an_indexed_move);
    }
    // The unused lanes of the last vector count.
    const int64_t extent = std::max<int64_t>(extents_[axis], 1);
    if (varies(axis)) {
      // Other sizes leave half a vector unused, on average.
      const double vectors = std::max(real(divide_up(extent, lanes)), real(extent) / lanes + 0.5);
      return singly + (instructions * per_instruction_ * vectors + cost_of_a_varying_loop) / real(extent);
    }
    return singly + instructions * per_instruction_ * real(divide_up(extent, lanes)) / real(extent);
  }

  int64_t widest_tile(const Tiling& tiling) const {
    const bool is_packed = is_constant(kernel_.inner.accesses[tiling.operand]);
    return is_packed && !choose_row_axis(kernel_, tiling) ? most_vectors_in_a_single_row : most_vectors;
  }

  double epilogue(size_t axis) const { return results_ * per_element(kernel_.outer, axis, lanes_); }

  double one_tile(int64_t rows, int64_t vectors) const {
    if (rows == 0 || vectors == 0) return 0;
    const double arithmetic = real(rows * vectors) * per_instruction_;
    // A panel streams from the second-level cache, at half the pace of arithmetic.
    const double loads = std::max(2 * real(vectors) * per_instruction_, real(rows + vectors) / 2);
    const double step =
        std::max({arithmetic, loads, latency_of_a_multiply_add / real(sets_per_tile(rows, vectors))});
    // Loads are never quite hidden.
    return terms_ * (step + 0.15 * (real(rows) / 2 + 2 * real(vectors) * per_instruction_)) +
           cost_of_entering_a_tile;
  }

  double varying_tiles(int64_t rows, int64_t most, int64_t vectors) const {
    const int64_t highest = std::max<int64_t>(rows / most - 1, 0);
    double cycles = real(highest) * one_tile(most, vectors);
    const Shape first = first_tile_heights(most);
    for (int64_t left = rows - highest * most; left > 0; left -= first[left])
      cycles += one_tile(first[left], vectors);
    return cycles;
  }

  /// A width should not be chosen because the sample's rows happen to fill its tiles.
  double varying_tiles_near(int64_t rows, int64_t most, int64_t vectors) const {
    if (rows < most) return varying_tiles(rows, most, vectors);
    double cycles = 0;
    for (const int64_t near : {rows - 1, rows, rows + 1}) cycles += varying_tiles(near, most, vectors);
    return cycles / 3;
  }

  Estimate tiled(const Tiling& tiling, double epilogue) const {
    const int lanes = unit_.lanes(kernel_.accumulator_type());
    const std::optional<size_t> row_axis = choose_row_axis(kernel_, tiling);
    const int64_t rows = row_axis ? extents_[*row_axis] : 1;
    const int64_t columns = extents_[tiling.axis];
    const int64_t tile_rows = rows_per_tile(row_axis ? kernel_.extents[*row_axis] : 1, tiling.width / lanes,
                                            unit_for_tiles(kernel_, unit_));
    const auto one_panel = [&](int64_t vectors) {
      if (row_axis && varies(*row_axis)) return varying_tiles_near(rows, tile_rows, vectors);
      return real(rows / tile_rows) * one_tile(tile_rows, vectors) + one_tile(rows % tile_rows, vectors);
    };
    // If the columns vary, those that do not fill a tile go one vector at a time.
    const int64_t rest = divide_up(columns % tiling.width, lanes);
    const double last_columns = varies(tiling.axis) ? real(rest) * one_panel(1) : one_panel(rest);
    Estimate estimate{.vector_axis = tiling.axis, .tiling = tiling};
    estimate.cycles = results_ / real(rows) / real(columns) *
                      (real(columns / tiling.width) * one_panel(tiling.width / lanes) + last_columns);
    Tiling grouped = tiling;
    const int64_t run = run_of_groups(grouped);
    if (const int64_t step = terms_in_a_matrix(kernel_, grouped, run, unit_)) {
      estimate.cycles = in_matrices(tiling, rows, step) + epilogue;
      return estimate;
    }
    estimate.cycles *= pace_of_dtypes(grouped);
    if (row_axis && crowds_the_cache(kernel_.inner.accesses[1 - tiling.operand], *row_axis, tile_rows))
      estimate.cycles *= slowdown_of_crowded_rows;
    if (has_crowded_terms(kernel_.inner.accesses[1 - tiling.operand]))
      estimate.cycles *= slowdown_of_crowded_terms;
    estimate.cycles *=
        slowdown_of_short_runs(kernel_.inner.accesses[1 - tiling.operand], row_axis.has_value());
    if (has_scattered_scalars(kernel_.inner.accesses[1 - tiling.operand], row_axis)) {
      estimate.cycles += results_ / real(columns) * real(divide_up(columns, tiling.width)) * terms_ *
                         cost_of_a_scattered_scalar;
    }
    if (row_axis && !kernel_.inner.accesses[1 - tiling.operand].strides[*row_axis].is_constant())
      estimate.cycles *= slowdown_of_indexed_rows;
    if (varies(tiling.axis) && bytes_touched_by(kernel_, kernel_.inner.accesses[1 - tiling.operand]) >=
                                   fewest_costly_broadcast_bytes)
      estimate.cycles *= slowdown_of_varying_columns;
    if (!kernel_.tiling) add_copying(estimate, kernel_.inner.accesses[tiling.operand], tiling);
    estimate.cycles +=
        epilogue + results_ / real(columns) * real(divide_up(columns, tiling.width)) * drawing_a_row(tiling);
    return estimate;
  }

  /// Gives the tiling the group that packing will give it. Returns how many terms then lie side by side.
  int64_t run_of_groups(Tiling& tiling) const {
    if (kernel_.tiling) return tiling.group > 1 ? extents_.back() : 1;
    const Access& packed = kernel_.inner.accesses[tiling.operand];
    const Access& factors = kernel_.inner.accesses[1 - tiling.operand];
    const int64_t group = unit_.terms_in_a_lane(factors.dtype, packed.dtype, kernel_.has_reduced_range());
    int64_t run = 1;
    for (size_t axis = kernel_.kept; group > 1 && is_constant(packed) && axis < extents_.size(); ++axis) {
      if (!is_dense(kernel_.inner, factors, axis) || varies(axis) || extents_[axis] % group != 0) continue;
      tiling.group = group;
      run = std::max(run, extents_[axis]);
    }
    return run;
  }

  double in_matrices(const Tiling& tiling, int64_t rows, int64_t step) const {
    const int64_t columns = extents_[tiling.axis];
    const double per_step =
        real(divide_up(rows, 2 * matrix_side)) * cost_of_a_matrix_step + real(rows) * cost_of_a_matrix_row;
    return results_ / real(rows) / real(columns) * real(divide_up(columns, tiling.width)) * terms_ /
           real(step) * per_step;
  }

  /// The time of a tile, as a multiple of that for plain floats.
  double pace_of_dtypes(const Tiling& tiling) const {
    if (tiling.group > 1) return 1 / real(tiling.group);
    const DType type = kernel_.accumulator_type();
    return (is_floating(type) ? 1 : slowdown_of_single_integers) *
           (kernel_.inner.accesses[1 - tiling.operand].dtype == type ? 1 : slowdown_of_narrow_factors);
  }

  /// Whether a tile's rows would evict each other. Rows that lie a multiple of a page apart share one set of
  /// the first-level cache.
  static bool crowds_the_cache(const Access& scalars, size_t row_axis, int64_t rows) {
    const int64_t stride = scalars.strides[row_axis].sample();
    const int64_t sets = cache_period / std::gcd(stride * element_size(scalars.dtype), cache_period);
    return stride != 0 && rows > sets * usable_cache_ways;
  }

  /// Whether each step of a long sum takes a new line, from so few sets that the next tile finds none again.
  bool has_crowded_terms(const Access& scalars) const {
    const size_t axis = kernel_.extents.size() - 1;
    if (axis < kernel_.kept || extents_[axis] < fewest_crowded_terms || !scalars.strides[axis].is_constant())
      return false;
    const int64_t bytes = scalars.strides[axis].exact() * element_size(scalars.dtype);
    return bytes != 0 && bytes % crowding_stride == 0 && !is_dense(kernel_.inner, scalars, axis);
  }

  /// A tile is fastest in one long loop over terms that lie side by side, as a convolution's channels can.
  double slowdown_of_short_runs(const Access& scalars, bool has_rows) const {
    int64_t run = 0;
    for (size_t axis = kernel_.kept; axis < extents_.size(); ++axis) {
      if (is_dense(kernel_.inner, scalars, axis)) run = std::max(run, extents_[axis]);
    }
    if (!has_rows || terms_ < fewest_terms_of_a_long_sum) return 1;
    return run == 0 ? slowdown_of_strided_terms : 1 + steps_lost_between_runs / real(run);
  }

  /// Whether each element that a tile broadcasts lies in a line of its own, and they are too many to stay
  /// near.
  bool has_scattered_scalars(const Access& scalars, std::optional<size_t> row_axis) const {
    for (size_t axis = 0; axis < extents_.size(); ++axis) {
      if (axis < kernel_.kept && axis != row_axis) continue;
      if (std::abs(scalars.strides[axis].sample()) * element_size(scalars.dtype) < cache_line ||
          is_dense(kernel_.inner, scalars, axis))
        return false;
    }
    return bytes_touched_by(kernel_, scalars) > most_nearest_bytes;
  }

  /// What a row of a tile wastes on random numbers, which are made in whole batches.
  double drawing_a_row(const Tiling& tiling) const {
    const int64_t batch = int64_t{unit_.registers} / 8 * unit_.lanes(DType::I32);
    const int64_t spare = divide_up(tiling.width, batch) * batch - tiling.width;
    return real(std::ranges::count(kernel_.outer.instructions, ScalarOp::Random, &Instruction::op)) *
           (cost_of_starting_a_draw + real(spare) * cost_of_a_drawn_element);
  }

  void add_copying(Estimate& estimate, const Access& operand, const Tiling& tiling) const {
    if (is_constant(operand)) return;
    const double elements = elements_of(operand);
    const bool is_ready = is_dense(kernel_.inner, operand, tiling.axis);
    const double copying = elements * (is_ready ? 4.0 / lanes_ : lane_move(operand, tiling.axis));
    const double bytes_per_term =
        real(std::max(extents_[tiling.axis], tiling.width) * element_size(operand.dtype));
    const bool is_spread =
        extents_[tiling.axis] > tiling.width && terms_ * bytes_per_term > most_bytes_under_a_panel;
    const double in_place = estimate.cycles * (is_spread ? slowdown_of_a_spread_panel : 1);
    estimate.wants_panels = is_spread && (!is_ready || estimate.cycles + copying < in_place);
    if (is_ready && !estimate.wants_panels) {
      estimate.cycles = in_place;
      return;
    }
    estimate.cycles += copying;
  }

  double elements_of(const Access& operand) const {
    double elements = 1;
    for (const Size extent : extents_read_by(kernel_, operand)) elements *= real(extent.sample());
    return elements;
  }

  const Kernel& kernel_;
  Shape extents_;
  std::span<const Freedom> freedoms_;
  VectorUnit unit_;
  double per_instruction_;
  int lanes_;
  double results_;
  double terms_;  // Of each result.
};

}  // namespace

Estimate estimate(const Kernel& kernel, std::span<const Freedom> freedoms, VectorUnit unit) {
  return Estimator(kernel, freedoms, unit).best();
}

std::optional<size_t> choose_vector_axis(const Kernel& kernel, VectorUnit unit) {
  return Estimator(kernel, {}, unit).untiled().vector_axis;
}

}  // namespace rushlight::core::cpu
