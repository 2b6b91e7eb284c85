#include "cpu/kernels/matrix_dot.h"

#include "cpu/x86/amx.h"

namespace rushlight::core::cpu {
namespace {

constexpr int64_t group_bytes = 4;  // And those of a sum.
constexpr int finishing = LoopNest::outer | LoopNest::tile;

/// The loops are, from the outside in: panels, blocks of rows, terms. A block's sums go through
/// the stack to the epilogue.
class MatrixDot {
 public:
  MatrixDot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue, int64_t step)
      : emitter_(function.emitter),
        nest_(function.nest),
        epilogue_(epilogue),
        kernel_(kernel),
        tiling_(*kernel.tiling),
        factors_(kernel.inner.accesses[1 - tiling_.operand]),
        axes_(kernel, tiling_),
        row_axis_(*axes_.row),
        step_(step),
        registers_(emitter_, factors_.dtype, step / tiling_.group) {
    axes_.rows.pop_back();
    choose_pair_axis();
    Access panel = kernel.inner.accesses[tiling_.operand];
    panel.strides[tiling_.axis] = tiling_.depth;
    panel_walk_ = nest_.add(panel, LoopNest::inner);
    factor_walk_ = nest_.add(factors_, LoopNest::inner);
    Shape strides(kernel.kept);
    strides[tiling_.axis] = 1;
    strides[row_axis_] = tiling_.width;
    if (pair_axis_) strides[*pair_axis_] = matrix_side * tiling_.width;
    const int vector_bytes = function.unit.bytes;
    sums_ =
        nest_.add(emitter_.stack(2 * matrix_side * tiling_.width * group_bytes + vector_bytes, vector_bytes),
                  kernel.accumulator_type(), strides, LoopNest::tile);
  }

  void emit() {
    nest_.after_each_poll([&] { registers_.forget_shape(); });
    nest_.over(axes_.panels, LoopNest::both_bodies, [&] {
      nest_.in_blocks(tiling_.axis, nest_.extent_of(tiling_.axis), tiling_.width, LoopNest::both_bodies,
                      [&](const Count& columns) {
                        nest_.over(axes_.rows, LoopNest::both_bodies, [&] { emit_rows(columns); });
                      });
    });
    nest_.after_each_poll(nullptr);
    registers_.release();
  }

 private:
  /// If one register takes all the rows, as in a small image, the lower part takes the next index of another
  /// axis.
  void choose_pair_axis() {
    const Size rows = kernel_.extents[row_axis_];
    if (axes_.rows.empty() || !rows.is_constant() || rows.exact() > matrix_side) return;
    pair_axis_ = axes_.rows.back();
    axes_.rows.pop_back();
  }

  void emit_rows(const Count& columns) {
    constexpr int groups = LoopNest::both_bodies;
    const Count rows = nest_.extent_of(row_axis_);
    if (pair_axis_) {
      return nest_.in_parts(*pair_axis_, nest_.extent_of(*pair_axis_), 2, groups, [&](const Count& lines) {
        emit_block({rows.most, (lines.most - 1) * rows.most, halves_of(columns)}, *pair_axis_, 1);
        nest_.in_parts(*pair_axis_, lines, 1, finishing,
                       [&](const Count& /*one*/) { finish(rows, columns); });
      });
    }
    const int64_t most = rows.actual ? 2 * matrix_side : even_share(rows.most, 2 * matrix_side);
    const auto emit_part = [&](const Count& part) {
      const int64_t lower = part.most > matrix_side ? part.most / 2 : 0;
      emit_block({part.actual ? part.source() : Source(part.most - lower), lower, halves_of(columns)},
                 row_axis_, part.most - lower);
      finish(part, columns);
    };
    nest_.in_parts(row_axis_, rows, most, groups, emit_part, {matrix_side});
  }

  static int64_t halves_of(const Count& columns) { return divide_up(columns.most, matrix_side); }

  /// The lower part lies `distance` indices further along `axis`.
  void emit_block(const MatrixRegisters::Block& block, size_t axis, int64_t distance) {
    const int64_t parts = block.lower_rows > 0 ? 2 : 1;
    const auto place = [&](LoopNest::Walk walk, int group, int64_t part, int64_t half) {
      Address address;
      nest_.ahead(axis, part * distance, group, [&] { address = nest_.address(walk); });
      return displaced(address, half * matrix_side * group_bytes);
    };
    registers_.begin(block);
    const Word between_factors = nest_.times(factors_.strides[row_axis_], element_size(factors_.dtype));
    const Word row_bytes = emitter_.word(tiling_.width * group_bytes);  // Of weights, and of sums.
    // Each register is loaded just before its first use, since a load waits for the last step's use of it.
    const auto emit_step = [&](const Count& /*terms*/) {
      for (int64_t part = 0; part < parts; ++part) {
        registers_.load_factors(part, {place(factor_walk_, LoopNest::inner, part, 0), between_factors});
        for (int64_t half = 0; half < block.halves; ++half) {
          if (part == 0)
            registers_.load_weights(half, {place(panel_walk_, LoopNest::inner, 0, half), row_bytes});
          registers_.accumulate(part, half);
        }
      }
    };
    nest_.without_polls([&] {
      const size_t last = axes_.terms.back();
      nest_.over(std::span(axes_.terms).first(axes_.terms.size() - 1), LoopNest::inner,
                 [&] { nest_.in_parts(last, nest_.extent_of(last), step_, LoopNest::inner, emit_step); });
    });
    for (int64_t part = 0; part < parts; ++part) {
      for (int64_t half = 0; half < block.halves; ++half)
        registers_.store(part, half, {place(sums_, LoopNest::tile, part, half), row_bytes});
    }
  }

  void finish(const Count& rows, const Count& columns) {
    nest_.in_parts(row_axis_, rows, 1, finishing, [&](const Count& /*one*/) {
      epilogue_.emit_for_sums(sums_, kernel_.accumulator_type(), tiling_.axis, columns);
    });
  }

  Emitter& emitter_;
  LoopNest& nest_;
  BodyEmitter& epilogue_;
  const Kernel& kernel_;
  Tiling tiling_;
  const Access& factors_;
  DotAxes axes_;  // Its rows are without the next two.
  size_t row_axis_;
  std::optional<size_t> pair_axis_;
  int64_t step_;  // In terms.
  MatrixRegisters registers_;
  LoopNest::Walk panel_walk_{};
  LoopNest::Walk factor_walk_{};
  LoopNest::Walk sums_{};
};

}  // namespace

bool emit_matrix_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue) {
  if (kernel.tiling->group == 1) return false;
  const int64_t step =
      terms_in_a_matrix(kernel, *kernel.tiling, kernel.extents.back().sample(), function.unit);
  if (step == 0 || !function.unit.claim_matrix_unit()) return false;
  MatrixDot(function, kernel, epilogue, step).emit();
  return true;
}

}  // namespace rushlight::core::cpu
