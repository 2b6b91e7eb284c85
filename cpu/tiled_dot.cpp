#include "cpu/tiled_dot.h"

#include <algorithm>

namespace rushlight::core::cpu {
namespace {

/// Enough independent sums to hide the latency of a multiply-add.
constexpr int64_t wanted_accumulators = 8;
constexpr int64_t unrolled_steps = 4;

class TiledDot {
 public:
  TiledDot(Emitter& emitter, VectorUnit unit, const Kernel& kernel, LoopNest& nest, BodyEmitter& epilogue)
      : kernel_(kernel),
        tiling_(*kernel.tiling),
        type_(kernel.accumulator_type()),
        nest_(nest),
        epilogue_(epilogue),
        vectors_(emitter, unit.lanes(type_)),
        epilogue_vectors_(emitter, unit.lanes(BodyEmitter::is_wide(kernel.outer) ? DType::F64 : type_)),
        row_axis_(choose_row_axis(kernel, tiling_)) {
    rows_ = row_axis_ ? rows_per_tile(kernel.extents[*row_axis_], tiling_.width / vectors_.lanes(), unit) : 1;
    Access panel = kernel.inner.accesses[tiling_.operand];
    // The loops only move it by whole tiles.
    panel.strides[tiling_.axis] = tiling_.tile_stride / tiling_.width;
    panel_ = nest.add(panel, LoopNest::inner);
    scalars_ = nest.add(kernel.inner.accesses[1 - tiling_.operand], LoopNest::inner);
    Shape strides(kernel.kept);
    strides[tiling_.axis] = 1;
    if (row_axis_) strides[*row_axis_] = tiling_.width;
    // The epilogue reads whole vectors, wherever in the last one it starts.
    tile_ = nest.add(emitter.stack(rows_ * tiling_.width * element_size(type_) + unit.bytes, unit.bytes),
                     type_, strides, LoopNest::tile);
  }

  /// All the rows pass under one panel before the next is touched, so each is read from memory once.
  void emit() {
    constexpr int both = LoopNest::inner | LoopNest::outer;
    std::vector<size_t> changing_panel;
    std::vector<size_t> sharing_panel;
    for (size_t axis = 0; axis < kernel_.kept; ++axis) {
      if (axis == tiling_.axis || axis == row_axis_) continue;
      (kernel_.inner.accesses[tiling_.operand].strides[axis] != 0 ? changing_panel : sharing_panel)
          .push_back(axis);
    }
    const auto emit_panel = [&](const Count& columns) {
      nest_.over(sharing_panel, both, [&] {
        if (!row_axis_) return emit_tile(1, columns);
        nest_.in_parts(*row_axis_, nest_.extent_of(*row_axis_), rows_, both,
                       [&](const Count& rows) { emit_tile(rows.most, columns); }, {4, 2, 1});
      });
    };
    nest_.over(changing_panel, both, [&] {
      nest_.in_parts(tiling_.axis, nest_.extent_of(tiling_.axis), tiling_.width, both, emit_panel,
                     {vectors_.lanes()});
    });
  }

 private:
  using Accumulators = std::vector<Vector>;  // Row by row.

  int64_t vector_bytes() const { return vectors_.lanes() * element_size(type_); }

  void emit_tile(int64_t rows, const Count& columns) {
    const int64_t width = (columns.most + vectors_.lanes() - 1) / vectors_.lanes();
    std::vector<Accumulators> sets(
        std::clamp<int64_t>(wanted_accumulators / (rows * width), 1, unrolled_steps));
    for (Accumulators& set : sets) {
      for (int64_t index = 0; index < rows * width; ++index)
        set.push_back(vectors_.variable(type_, vectors_.constant(type_, 0)));
    }
    emit_sum(sets, rows, columns);
    for (int64_t index = 0; index < rows * width; ++index) {
      Lanes total = sets[0][index];
      for (size_t set = 1; set < sets.size(); ++set)
        total = vectors_.apply(ScalarOp::Add, type_, total, sets[set][index]);
      const int64_t place =
          index / width * tiling_.width * element_size(type_) + index % width * vector_bytes();
      vectors_.store(displaced(nest_.address(tile_), place), type_, 1, vectors_.lanes(), total);
    }
    emit_epilogue(rows, columns);
  }

  void emit_sum(const std::vector<Accumulators>& sets, int64_t rows, const Count& columns) {
    if (kernel_.kept == kernel_.extents.size()) return emit_step(sets[0], rows, columns);
    std::vector<size_t> axes;
    for (size_t axis = kernel_.kept; axis + 1 < kernel_.extents.size(); ++axis) axes.push_back(axis);
    const size_t last = kernel_.extents.size() - 1;
    const auto emit_steps = [&](const Count& steps) {
      for (int64_t step = 0; step < steps.most; ++step)
        nest_.ahead(last, step, LoopNest::inner, [&] { emit_step(sets[step % sets.size()], rows, columns); });
    };
    nest_.over(axes, LoopNest::inner, [&] {
      nest_.in_parts(last, nest_.extent_of(last), unrolled_steps, LoopNest::inner, emit_steps, {1});
    });
  }

  void emit_step(const Accumulators& totals, int64_t rows, const Count& columns) {
    const int lanes = vectors_.lanes();
    std::vector<Lanes> panel;
    const Address first = nest_.address(panel_);
    for (int64_t column = 0; column < columns.most; column += lanes) {
      const Address address = displaced(first, column * element_size(type_));
      Count count = columns.actual ? columns : Count(std::min<int64_t>(lanes, columns.most - column));
      if (tiling_.padded) count = lanes;
      // What is used only once can be the multiply-add's memory operand.
      panel.push_back(rows == 1 && count.most == lanes ? vectors_.in_memory(address, type_)
                                                       : vectors_.load(address, type_, 1, count));
    }
    for (int64_t row = 0; row < rows; ++row) {
      Lanes scalar;
      nest_.ahead(row_axis_.value_or(0), row, LoopNest::inner,
                  [&] { scalar = vectors_.load_factor(nest_.address(scalars_), type_); });
      for (size_t index = 0; index < panel.size(); ++index)
        vectors_.accumulate(type_, totals[row * panel.size() + index], scalar, panel[index]);
    }
  }

  void emit_epilogue(int64_t rows, const Count& columns) {
    constexpr int groups = LoopNest::outer | LoopNest::tile;
    const auto emit_row = [&](const Count& /*rows*/) {
      const int lanes = epilogue_vectors_.lanes();
      epilogue_.in_parts(tiling_.axis, columns, lanes, lanes, epilogue_.can_mask(tiling_.axis), groups,
                         [&](const Count& count) {
                           const Lanes reduced =
                               epilogue_vectors_.load(nest_.address(tile_), type_, 1, lanes);
                           epilogue_.emit(epilogue_vectors_, tiling_.axis, count, reduced);
                         });
    };
    row_axis_ ? nest_.in_parts(*row_axis_, rows, 1, groups, emit_row) : emit_row(1);
  }

  const Kernel& kernel_;
  Tiling tiling_;
  DType type_;
  LoopNest& nest_;
  BodyEmitter& epilogue_;
  Vectors vectors_;
  Vectors epilogue_vectors_;
  std::optional<size_t> row_axis_;
  int64_t rows_;
  LoopNest::Walk panel_{};
  LoopNest::Walk scalars_{};
  LoopNest::Walk tile_{};
};

}  // namespace

void emit_tiled_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue) {
  TiledDot(function.emitter, function.unit, kernel, function.nest, epilogue).emit();
}

}  // namespace rushlight::core::cpu
