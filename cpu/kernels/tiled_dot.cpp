#include "cpu/kernels/tiled_dot.h"

#include <algorithm>
#include <bit>

#include "cpu/kernels/long_sums.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core::cpu {
namespace {

constexpr int64_t unrolled_steps = 4;
/// A BLAS adds some hundreds of terms in a register. Much longer runs would round more than PyTorch does.
constexpr int64_t most_terms_in_a_tile = 2048;
constexpr int64_t steps_between_totals = 128;

/// A larger panel is split into blocks, each of which stays in the second-level cache while it is multiplied
/// with many rows.
constexpr int64_t most_panel_bytes = 384 << 10;
constexpr int64_t block_bytes = 96 << 10;
/// The most stack space for the partial sums that are kept from one block to the next.
constexpr int64_t most_waiting_bytes = 32 << 10;
constexpr int64_t bytes_ahead_of_a_single_row = 2048;
constexpr int64_t fewest_prefetched_terms = 256;
constexpr int64_t fewest_terms_that_hide_a_miss = 32;
constexpr int64_t most_prefetches_in_a_row = 8;
/// A longer epilogue is not repeated for each register of a tile.
constexpr size_t longest_unrolled_epilogue = 4;
/// With short sums the epilogue takes much of the time, so a longer one is unrolled too, if the sums are many
/// or a tile has only one row.
constexpr size_t longest_epilogue_of_short_sums = 12;
constexpr int64_t most_terms_of_a_short_sum = 128;
constexpr int64_t fewest_short_sums = 2048;
constexpr int64_t most_vectors_finished_together = 4;

/// A panel is the part of the vector operand that one column of tiles reads. The loops are, from the outside
/// in: panels, blocks of rows, blocks of terms, tiles, terms. Unless the panels are large, a block of rows is
/// one tile, and all terms are one block.
class TiledDot {
 public:
  TiledDot(Emitter& emitter, VectorUnit unit, const Kernel& kernel, LoopNest& nest, BodyEmitter& epilogue)
      : emitter_(emitter),
        kernel_(kernel),
        tiling_(*kernel.tiling),
        type_(kernel.accumulator_type()),
        nest_(nest),
        epilogue_(epilogue),
        vectors_(emitter, unit.lanes(type_)),
        axes_(kernel, tiling_),
        rows_(axes_.row ? rows_per_tile(kernel.extents[*axes_.row], tiling_.width / vectors_.lanes(),
                                        unit_for_tiles(kernel, unit))
                        : 1),
        can_load_part_of_a_vector_(tiling_.padded || element_size(panel_dtype()) >= 4 ||
                                   Vectors::can_mask(unit, panel_dtype(), 1)),
        extents_(usual_extents(kernel)),
        blocks_(extents_),
        counts_(kernel.extents.size(), 1) {
    Access panel = kernel.inner.accesses[tiling_.operand];
    choose_blocks();
    choose_prefetching();

    // The loops only move it by whole tiles.
    panel.strides[tiling_.axis] = tiling_.depth;
    panel_ = nest.add(panel, LoopNest::inner);
    scalars_ = nest.add(kernel.inner.accesses[1 - tiling_.operand], LoopNest::inner);
    Shape strides(kernel.kept);
    strides[tiling_.axis] = 1;
    int64_t size = tiling_.width;
    for (size_t index = axes_.rows.size(); index-- > 0;) {
      const size_t axis = axes_.rows[index];
      if (blocks_[axis] > 1) strides[axis] = std::exchange(size, size * blocks_[axis]);
    }
    // The epilogue reads whole vectors, wherever in the last one it starts.
    sums_ = nest.add(emitter.stack(size * element_size(type_) + unit.bytes, unit.bytes), type_, strides,
                     LoopNest::tile);
    if (tiling_.group == 4 && factor_dtype() != unit.byte_factor)
      excess_ = emitter.stack(row_bytes(), unit.bytes);
  }

  /// Finishes all rows with one panel before it starts the next, so each panel is read from memory once.
  void emit() {
    nest_.over(axes_.panels, LoopNest::both_bodies, [&] {
      nest_.in_parts(
          tiling_.axis, nest_.extent_of(tiling_.axis), tiling_.width, LoopNest::both_bodies,
          [&](const Count& columns) { columns.actual ? emit_last_columns(columns) : emit_panel(columns); });
    });
  }

 private:
  using Accumulators = std::vector<Vector>;  // Row by row.

  DType panel_dtype() const { return kernel_.inner.accesses[tiling_.operand].dtype; }
  DType factor_dtype() const { return kernel_.inner.accesses[1 - tiling_.operand].dtype; }
  /// Of a row of sums.
  int64_t row_bytes() const { return tiling_.width * element_size(type_); }
  /// What a panel holds for one term, and for one step, which takes a group of terms.
  int64_t term_bytes() const { return tiling_.width * element_size(panel_dtype()); }
  int64_t step_bytes() const { return term_bytes() * tiling_.group; }
  int64_t unrolled_terms() const { return unrolled_steps * tiling_.group; }
  int64_t vector_bytes() const { return vectors_.lanes() * element_size(type_); }
  int64_t vectors_in(const Count& columns) const { return divide_up(columns.most, vectors_.lanes()); }

  static int64_t product_of(const Shape& numbers, const std::vector<size_t>& axes) {
    int64_t product = 1;
    for (const size_t axis : axes) product *= numbers[axis];
    return product;
  }

  int64_t tiles_in(const Shape& rows) const {
    return axes_.row ? product_of(rows, axes_.rows) / rows[*axes_.row] * divide_up(rows[*axes_.row], rows_)
                     : 1;
  }

  bool varies(size_t axis) const { return !kernel_.extents[axis].is_constant(); }

  /// Takes whole axes from the innermost on, and then a part of one, for at most `room` indices in all.
  void fit_blocks(const std::vector<size_t>& axes, int64_t room) {
    for (size_t index = axes.size(); index-- > 0;) {
      const size_t axis = axes[index];
      const int64_t extent = extents_[axis];
      const int64_t grain = axis == axes_.row ? rows_ : index + 1 == axes.size() ? unrolled_terms() : 1;
      const int64_t most = std::max<int64_t>(room / grain, 1);
      if (extent > room) {
        blocks_[axis] = grain * even_share(divide_up(extent, grain), most);
      } else if (varies(axis)) {
        // The outermost axis gets all that is left, and the others some room to grow.
        blocks_[axis] = grain * (index == 0 ? most : std::min(divide_up(extent + extent / 4, grain), most));
      } else {
        blocks_[axis] = extent;
      }
      room = extent > room ? 1 : std::max<int64_t>(room / blocks_[axis], 1);
    }
  }

  void choose_blocks() {
    is_blocked_ =
        tiles_in(extents_) > 1 && product_of(extents_, axes_.terms) * term_bytes() > most_panel_bytes;
    if (is_blocked_) {
      fit_blocks(axes_.terms, block_bytes / term_bytes());
      fit_blocks(axes_.rows, most_waiting_bytes / row_bytes());
    } else {
      for (const size_t axis : axes_.rows) blocks_[axis] = axis == axes_.row ? rows_ : 1;
    }
    const bool is_unbounded =
        !is_blocked_ && std::ranges::any_of(axes_.terms, [&](size_t axis) { return varies(axis); });
    if (is_floating(type_) && (is_unbounded || product_of(blocks_, axes_.terms) > most_terms_in_a_tile))
      long_sums_.emplace(emitter_, vectors_, type_, steps_between_totals);
  }

  /// How much of a block is filled at the usual sizes.
  Shape usual_block() const {
    Shape block = blocks_;
    for (size_t axis = 0; axis < block.size(); ++axis) {
      if (varies(axis)) block[axis] = std::min(block[axis], extents_[axis]);
    }
    return block;
  }

  /// Packed weights lie in the order of their use. Each tile that works on one block prefetches its share of
  /// the next block.
  void choose_prefetching() {
    // Weights that are not packed are the broadcast operand, and each tile fetches the next one's rows.
    const Sizes& strides = kernel_.inner.accesses[1 - tiling_.operand].strides;
    prefetches_rows_ = !tiling_.padded && axes_.row && !axes_.terms.empty() && strides.back().is(1) &&
                       extents_.back() >= fewest_prefetched_terms;
    if (!tiling_.streamed) return;
    const int64_t fewest_tiles =
        std::max<int64_t>(divide_up(step_bytes() * unrolled_steps, most_prefetches_in_a_row * cache_line), 2);
    if (std::ranges::any_of(axes_.rows, [&](size_t axis) { return varies(axis); })) {
      prefetched_per_step_ = divide_up(step_bytes(), fewest_tiles);
      return work_out_prefetch_pace(fewest_tiles);
    }
    const int64_t tiles = tiles_in(is_blocked_ ? blocks_ : extents_);
    if (tiles >= fewest_tiles) prefetched_per_step_ = divide_up(step_bytes(), tiles);
  }

  /// If the number of tiles varies, the code has enough prefetches for the fewest, and more tiles only move
  /// on more slowly.
  void work_out_prefetch_pace(int64_t fewest_tiles) {
    const Word rows = emitter_.word(1);
    for (const size_t axis : axes_.rows) emitter_.multiply(rows, nest_.extent_of(axis).source());
    const Word pace = emitter_.word(prefetched_per_step_ * unrolled_steps);
    const Label done = emitter_.label();
    const int64_t most_tiles = is_blocked_ ? tiles_in(blocks_) : step_bytes();
    for (int64_t tiles = fewest_tiles + 1; tiles <= most_tiles; tiles += divide_up(tiles, 3)) {
      emitter_.jump_if(rows, Condition::LessEqual, (tiles - 1) * rows_, done);
      emitter_.assign(pace, divide_up(step_bytes() * unrolled_steps, tiles));
    }
    emitter_.bind(done);
    prefetch_pace_ = emitter_.stack(sizeof(int64_t), alignof(int64_t));
    emitter_.store(*prefetch_pace_, pace);
  }

  void aim_prefetcher() {
    if (prefetched_per_step_ == 0) return;
    next_block_ = emitter_.address_of(nest_.address(panel_));
    emitter_.add(next_block_, product_of(usual_block(), axes_.terms) * term_bytes());
  }

  /// The body finds the block's size along each of the axes in `counts_`.
  void in_blocks(std::span<const size_t> axes, int groups, const LoopNest::Emit& body) {
    if (axes.empty()) return body();
    const size_t axis = axes[0];
    const auto emit_block = [&](const Count& count) {
      counts_[axis] = count;
      in_blocks(axes.subspan(1), groups, body);
    };
    if (is_blocked_) return nest_.in_blocks(axis, nest_.extent_of(axis), blocks_[axis], groups, emit_block);
    nest_.in_tiles(axis, nest_.extent_of(axis), blocks_[axis], groups, emit_block);
  }

  /// Over the present block, with up to `part` indices of the last axis at a time.
  void within_block(std::span<const size_t> axes, int64_t part, int groups, const LoopNest::EmitPart& body) {
    if (axes.empty()) return body(1);
    const size_t axis = axes[0];
    if (axis == axes_.row && part > 1) return nest_.in_tiles(axis, counts_[axis], part, groups, body);
    if (axes.size() == 1)
      return nest_.in_parts(axis, counts_[axis], part, groups, body, {std::min(part, tiling_.group)});
    nest_.in_parts(axis, counts_[axis], 1, groups,
                   [&](const Count& /*one*/) { within_block(axes.subspan(1), part, groups, body); });
  }

  void for_each_row(int groups, const LoopNest::Emit& body) {
    within_block(axes_.rows, 1, groups, [&](const Count& /*one*/) { body(); });
  }

  /// A varying number of columns that do not fill a tile, one vector at a time.
  void emit_last_columns(const Count& columns) {
    nest_.set_stride(panel_, tiling_.axis, tiling_.group);
    nest_.in_parts(
        tiling_.axis, columns, vectors_.lanes(), LoopNest::both_bodies,
        [&](const Count& part) { emit_panel(part); }, can_load_part_of_a_vector_ ? Shape{} : Shape{1});
    nest_.set_stride(panel_, tiling_.axis, tiling_.depth);
  }

  Lanes sign_bits() { return vectors_.constant(DType::I32, 0x8080'8080); }

  /// The processor's dot product takes bytes of one signedness. Flipping the sign bit of any other gives the
  /// same number plus that bit's own value, so each sum grows by the panel's product with a row of sign bits.
  void find_excess(const Count& columns) {
    Accumulators totals;
    while (std::ssize(totals) < vectors_in(columns))
      totals.push_back(vectors_.variable(type_, vectors_.constant(type_, 0)));
    const Vector factor = vectors_.variable(type_, sign_bits());
    for (const size_t axis : axes_.terms) counts_[axis] = nest_.extent_of(axis);
    within_block(axes_.terms, tiling_.group, LoopNest::inner, [&](const Count& /*one_group*/) {
      for (int64_t index = 0; index < std::ssize(totals); ++index) {
        const Address first = displaced(nest_.address(panel_), index * vector_bytes());
        accumulate(totals[index], factor, vectors_.load_groups(first, panel_dtype(), tiling_.group));
      }
    });
    for (int64_t index = 0; index < std::ssize(totals); ++index) {
      vectors_.store(displaced(*excess_, index * vector_bytes()), type_, 1, vectors_.lanes(),
                     vectors_.apply(ScalarOp::Subtract, type_, vectors_.constant(type_, 0), totals[index]));
    }
  }

  /// What the sums of a row's vector start from.
  Lanes first_sum(int64_t vector) {
    return excess_ ? vectors_.in_memory(displaced(*excess_, vector * vector_bytes()), type_)
                   : vectors_.constant(type_, 0);
  }

  void emit_panel(const Count& columns) {
    if (excess_) find_excess(columns);
    if (is_blocked_)
      return in_blocks(axes_.rows, LoopNest::both_bodies, [&] { emit_block_of_rows(columns); });
    aim_prefetcher();
    in_blocks(axes_.rows, LoopNest::both_bodies, [&] {
      for (const size_t axis : axes_.terms) counts_[axis] = nest_.extent_of(axis);
      const int64_t rows = axes_.row ? counts_[*axes_.row].most : 1;
      prefetch_for_epilogue(rows, columns);
      const std::vector<Lanes> sums = emit_tile(rows, columns);
      if (can_finish_in_registers(columns)) return finish_in_registers(sums, rows, columns);
      put_aside(sums, columns);
      finish_from_stack(columns);
    });
  }

  /// Tiles walk down the columns of what the epilogue reads, which the processor does not foresee.
  void prefetch_for_epilogue(int64_t rows, const Count& columns) {
    if (!axes_.row || product_of(extents_, axes_.terms) < fewest_terms_that_hide_a_miss) return;
    for (int64_t row = 0; row < rows; ++row) {
      nest_.ahead(*axes_.row, row, LoopNest::outer,
                  [&] { epilogue_.prefetch(*axes_.row, tiling_.axis, columns.most); });
    }
  }

  void emit_block_of_rows(const Count& columns) {
    for_each_row(LoopNest::tile, [&] {
      std::vector<Lanes> sums;
      while (std::ssize(sums) < vectors_in(columns)) sums.push_back(first_sum(std::ssize(sums)));
      put_aside(sums, columns);
    });
    in_blocks(axes_.terms, LoopNest::inner, [&] {
      aim_prefetcher();
      within_block(axes_.rows, rows_, LoopNest::inner | LoopNest::tile,
                   [&](const Count& rows) { put_aside(emit_tile(rows.most, columns), columns); });
    });
    finish_from_stack(columns);
  }

  Address place_of_sum(int64_t index, const Count& columns) {
    const int64_t vectors = vectors_in(columns);
    return displaced(nest_.address(sums_), index / vectors * row_bytes() + index % vectors * vector_bytes());
  }

  void put_aside(const std::vector<Lanes>& sums, const Count& columns) {
    for (int64_t index = 0; index < std::ssize(sums); ++index)
      vectors_.store(place_of_sum(index, columns), type_, 1, vectors_.lanes(), sums[index]);
  }

  /// An address can double its index, so row 6 uses the register of row 3.
  static int shift_of(int64_t row) {
    return std::min(std::countr_zero(static_cast<uint64_t>(row)), largest_index_shift);
  }

  /// If the distance between rows is no displacement, puts its multiples in registers for one tile.
  void hold_row_distances(int64_t rows) {
    row_distances_.clear();
    if (!axes_.row) return;
    const Access& scalars = kernel_.inner.accesses[1 - tiling_.operand];
    const Size stride = scalars.strides[*axes_.row];
    const int64_t bytes = element_size(scalars.dtype);
    if (nest_.is_displacement(*axes_.row, stride, bytes)) return;
    row_distances_.resize(rows);
    for (int64_t row = 1; row < rows; ++row) {
      if (shift_of(row) == 0) row_distances_[row] = nest_.times(stride, row * bytes);
    }
  }

  /// The broadcast operand's element in row `first + row`, where `row` is less than the tile's height.
  Address place_of_scalar(int64_t first, int64_t row) {
    const bool is_indexed = row > 0 && !row_distances_.empty();
    Address address;
    nest_.ahead(axes_.row.value_or(0), is_indexed ? first : first + row, LoopNest::inner,
                [&] { address = nest_.address(scalars_); });
    return is_indexed ? indexed(address, row_distances_[row >> shift_of(row)], shift_of(row)) : address;
  }

  std::vector<Lanes> emit_tile(int64_t rows, const Count& columns) {
    std::vector<Accumulators> sets(sets_per_tile(rows, vectors_in(columns)));
    Accumulators all;
    for (Accumulators& set : sets) {
      const bool starts_sums = all.empty() && !is_blocked_;
      for (int64_t index = 0; index < rows * vectors_in(columns); ++index) {
        const Lanes first =
            starts_sums ? first_sum(index % vectors_in(columns)) : vectors_.constant(type_, 0);
        set.push_back(all.emplace_back(vectors_.variable(type_, first)));
      }
    }
    hold_row_distances(rows);
    if (long_sums_) long_sums_->begin();
    within_block(axes_.terms, unrolled_terms(), LoopNest::inner, [&](const Count& terms) {
      emit_steps(sets, terms.most / tiling_.group, rows, columns);
      // The rest of a single axis comes only once, so it need not be counted.
      if (long_sums_ && (terms.most == unrolled_terms() || axes_.terms.size() > 1))
        long_sums_->count_step(all);
    });
    if (long_sums_) long_sums_->finish(all);
    std::vector<Lanes> sums(sets[0].begin(), sets[0].end());
    for (size_t set = 1; set < sets.size(); ++set) {
      for (size_t index = 0; index < sums.size(); ++index)
        sums[index] = vectors_.apply(ScalarOp::Add, type_, sums[index], sets[set][index]);
    }
    // Each block starts from zero, or its small terms would be rounded against the sum of all earlier blocks.
    for (int64_t index = 0; is_blocked_ && index < std::ssize(sums); ++index) {
      sums[index] = vectors_.apply(ScalarOp::Add, type_, sums[index],
                                   vectors_.in_memory(place_of_sum(index, columns), type_));
    }
    return sums;
  }

  void emit_steps(const std::vector<Accumulators>& sets, int64_t steps, int64_t rows, const Count& columns) {
    if (axes_.terms.empty()) return emit_step(sets[0], rows, columns);
    const std::optional<Vector> factors = load_factors_together(steps, rows);
    if (rows == 1 && tiling_.streamed && panel_dtype() != type_) prefetch_panel(steps);
    int64_t prefetched = 0;
    for (int64_t step = 0; step < steps; ++step) {
      for (; prefetched < (step + 1) * prefetched_per_step_; prefetched += cache_line)
        emitter_.prefetch(at(next_block_, prefetched));
      for (int64_t row = step; prefetches_rows_ && row < rows; row += steps)
        emitter_.prefetch(place_of_scalar(rows, row));
      const Lanes factor = factors ? vectors_.factor_among(*factors, static_cast<int>(step)) : Lanes{};
      nest_.ahead(axes_.terms.back(), step * tiling_.group, LoopNest::inner,
                  [&] { emit_step(sets[step % sets.size()], rows, columns, factor); });
    }
    if (prefetched == 0) return;
    const bool is_paced = prefetch_pace_ && steps == unrolled_steps;
    emitter_.add(next_block_, is_paced ? Source(*prefetch_pace_) : Source(steps * prefetched_per_step_));
  }

  /// Widening takes so many instructions for each line that the processor by itself looks too few lines
  /// ahead.
  void prefetch_panel(int64_t steps) {
    for (int64_t bytes = 0; bytes < steps * step_bytes(); bytes += cache_line)
      emitter_.prefetch(displaced(nest_.address(panel_), bytes_ahead_of_a_single_row + bytes));
  }

  /// A single row uses each weight once, so loads set its pace and arithmetic has time to spare.
  std::optional<Vector> load_factors_together(int64_t steps, int64_t rows) {
    const bool are_adjacent = kernel_.inner.accesses[1 - tiling_.operand].strides.back().is(1);
    if (rows != 1 || steps != 4 || factor_dtype() != DType::F32 || !are_adjacent) return std::nullopt;
    return vectors_.load_four_factors(place_of_scalar(0, 0));
  }

  Lanes load_widened(const Address& first, DType dtype, int64_t stride, const Count& count) {
    const Lanes loaded = vectors_.load(first, dtype, stride, count);
    const DType held = register_type(dtype);
    return held == type_ ? loaded : vectors_.apply(ScalarOp::Convert, type_, held, loaded);
  }

  Lanes load_from_panel(const Address& first, const Count& count, bool is_used_once) {
    if (tiling_.group > 1) return vectors_.load_groups(first, panel_dtype(), tiling_.group);
    // What is used only once can be the multiply-add's memory operand.
    if (is_used_once && count.most == vectors_.lanes() && panel_dtype() == type_)
      return vectors_.in_memory(first, type_);
    return load_widened(first, panel_dtype(), 1, count);
  }

  Lanes load_factor(const Address& element) {
    if (is_floating(type_) && factor_dtype() == type_) return vectors_.load_factor(element, type_);
    const Lanes factor =
        load_widened(element, tiling_.group > 1 ? type_ : factor_dtype(), 0, vectors_.lanes());
    return excess_ ? vectors_.apply(ScalarOp::Xor, type_, factor, sign_bits()) : factor;
  }

  void accumulate(const Vector& total, const Lanes& factor, const Lanes& vector) {
    if (tiling_.group > 1) return vectors_.accumulate_groups(type_, total, factor, vector, tiling_.group);
    if (is_floating(type_)) return vectors_.accumulate(type_, total, factor, vector);
    vectors_.assign(total, vectors_.apply(ScalarOp::Fma, type_, factor, vector, total));
  }

  /// `factor` is that of a single row, if it has been loaded already.
  void emit_step(const Accumulators& totals, int64_t rows, const Count& columns, const Lanes& factor = {}) {
    const int lanes = vectors_.lanes();
    const Address first = nest_.address(panel_);
    const auto load_vector = [&](int64_t index) {
      const int64_t column = index * lanes;
      Count count = columns.actual ? columns : Count(std::min<int64_t>(lanes, columns.most - column));
      if (tiling_.padded) count = lanes;
      return load_from_panel(displaced(first, column * tiling_.group * element_size(panel_dtype())), count,
                             rows == 1);
    };
    // A single row may be so wide that there is only room for one vector at a time.
    std::vector<Lanes> panel;
    while (rows > 1 && std::ssize(panel) < vectors_in(columns))
      panel.push_back(load_vector(std::ssize(panel)));
    for (int64_t row = 0; row < rows; ++row) {
      const Lanes scalar = !factor.isNone() ? factor : load_factor(place_of_scalar(0, row));
      for (int64_t index = 0; index < vectors_in(columns); ++index)
        accumulate(totals[row * vectors_in(columns) + index], scalar,
                   rows > 1 ? panel[index] : load_vector(index));
    }
  }

  bool can_finish_in_registers(const Count& columns) const {
    const auto is_plain = [&](const Access& access) {
      return access.dtype == type_ &&
             (access.strides[tiling_.axis].is(0) || access.strides[tiling_.axis].is(1));
    };
    const bool has_short_sums =
        product_of(extents_, axes_.terms) <= most_terms_of_a_short_sum &&
        (!axes_.row || product_of(extents_, axes_.rows) * extents_[tiling_.axis] >= fewest_short_sums);
    return !columns.actual && !kernel_.outer.contains(ScalarOp::Random) &&
           kernel_.outer.instructions.size() <=
               (has_short_sums ? longest_epilogue_of_short_sums : longest_unrolled_epilogue) &&
           (!is_wide(kernel_.outer) || element_size(type_) == 8) &&
           std::ranges::all_of(kernel_.outer.accesses, is_plain);
  }

  void finish_in_registers(std::span<const Lanes> sums, int64_t rows, const Count& columns) {
    const int64_t vectors = vectors_in(columns);
    for (int64_t row = 0; row < rows; ++row) {
      nest_.ahead(axes_.row.value_or(0), row, LoopNest::outer,
                  [&] { finish_row(sums.subspan(row * vectors, vectors), columns.most); });
    }
  }

  /// A few vectors at a time, since the sums take most of the registers.
  void finish_row(std::span<const Lanes> sums, int64_t columns) {
    const int64_t lanes = vectors_.lanes();
    // An epilogue with many operands needs more registers. A sum that is spilled for it is spilled in the
    // loop too.
    const int64_t together = most_vectors_finished_together / (kernel_.outer.accesses.size() > 3 ? 2 : 1);
    const int64_t part = even_share(std::ssize(sums), together) * lanes;
    for (int64_t first = 0; first < columns; first += part) {
      nest_.ahead(tiling_.axis, first, LoopNest::outer, [&] {
        epilogue_.emit(vectors_, tiling_.axis, std::min(part, columns - first), sums.subspan(first / lanes));
      });
    }
  }

  void finish_from_stack(const Count& columns) {
    for_each_row(LoopNest::outer | LoopNest::tile,
                 [&] { epilogue_.emit_for_sums(sums_, type_, tiling_.axis, columns); });
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  Tiling tiling_;
  DType type_;
  LoopNest& nest_;
  BodyEmitter& epilogue_;
  Vectors vectors_;
  DotAxes axes_;
  int64_t rows_;
  bool can_load_part_of_a_vector_;
  std::optional<Address> excess_;  // If the factors' signs are flipped, minus what that adds to each sum.
  bool is_blocked_ = false;
  std::optional<LongSums> long_sums_;
  Shape extents_;  // The usual ones, for choices that are right at any size.
  Shape blocks_;   // By axis.
  std::vector<Count> counts_;
  int64_t prefetched_per_step_ = 0;
  std::optional<Address> prefetch_pace_;  // The bytes to move on by after `unrolled_steps`, if they vary.
  bool prefetches_rows_ = false;
  Word next_block_;
  std::vector<Word> row_distances_;  // In bytes, by row.
  LoopNest::Walk panel_{};
  LoopNest::Walk scalars_{};
  LoopNest::Walk sums_{};
};

}  // namespace

void emit_tiled_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue) {
  TiledDot(function.emitter, function.unit, kernel, function.nest, epilogue).emit();
}

}  // namespace rushlight::core::cpu
