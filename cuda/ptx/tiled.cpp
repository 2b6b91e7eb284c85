#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/kernel_emitter.h"

namespace rushlight::core::cuda::ptx {
namespace {

/// Each thread holds a square of this many results a side, and fetches this many elements of each operand's
/// tile.
constexpr int64_t share = 4;
constexpr int64_t threads_across = tile_size / share;
/// The padding keeps a transposing fetch out of one bank of shared memory.
constexpr int64_t line_length = tile_size + share;

static_assert(threads_across * threads_across == block_threads &&
              tile_size * tile_depth == share * block_threads);

std::string text(int64_t number) { return std::to_string(number); }

Reg as_word(Writer& out, const Reg& index) {
  return out.index_type() == DType::I32 ? index : out.make(DType::I32, "cvt.u32.u64", {index});
}

/// Stages one operand in shared memory, where its tile has a line for each step of the sum.
class OperandTile {
 public:
  /// `first` is the tile's first row or column, and `place` the first that this thread multiplies.
  OperandTile(Writer& out, const Access& access, const Counter& lines, const Position& batch,
              const Reg& first, const Reg& place)
      : out_(out), elements_(out, access), type_(access.dtype), size_(element_size(type_)) {
    const Reg tile = out.shared(tile_depth * line_length * size_);
    read_address_ = out.typed(DType::I32, "mad.lo", {as_word(out, place), text(size_), tile});
    // Neighbouring threads fetch along whichever way the operand is dense.
    const bool is_dense_in_sum = access.strides.back().is(1);
    for (int64_t turn = 0; turn < share; ++turn) {
      const Reg number = out.index("add", {out.special("%tid.x"), text(turn * block_threads)});
      const Reg step = out.index(
          is_dense_in_sum ? "rem" : "div",
          {is_dense_in_sum ? out.special("%tid.x") : number, text(is_dense_in_sum ? tile_depth : tile_size)});
      const Reg own = is_dense_in_sum ? out.index("div", {number, text(tile_depth)})
                                      : out.index("rem", {out.special("%tid.x"), text(tile_size)});
      const Reg line = out.index("add", {first, own});
      const Reg slot = as_word(out, out.index("mad.lo", {step, text(line_length), own}));
      fetches_.push_back({step, elements_.distance(lines.at(batch, line)),
                          out.compare("lt", out.index_type(), line, lines.limit()),
                          out.typed(DType::I32, "mad.lo", {slot, text(size_), tile})});
    }
  }

  /// What lies outside the operand is zero.
  void fetch(const Counter& steps, const Reg& first_step, size_t rank) const {
    for (const Fetch& fetch : fetches_) {
      const Reg step = out_.index("add", {first_step, fetch.step});
      const Reg exists =
          out_.make(DType::Bool, "and.pred",
                    {fetch.has_line, out_.compare("lt", out_.index_type(), step, steps.limit())});
      const Reg distance =
          out_.index("add", {fetch.distance, elements_.distance(steps.at(Position(rank), step))});
      out_.line("st.shared.{} [{}], {}", bits(type_), fetch.address,
                elements_.load_at(elements_.address(distance), exists));
    }
  }

  std::array<Reg, share> read(int64_t step) const {
    std::array<Reg, share> values;
    for (Reg& value : values) value = out_.fresh(type_);
    const int64_t line = step * line_length * size_;
    if (size_ == 4)
      out_.line("ld.shared.v4.b32 {{{}, {}, {}, {}}}, [{}+{}]", values[0], values[1], values[2], values[3],
                read_address_, line);
    for (int64_t first = 0; size_ == 8 && first < share; first += 2) {
      out_.line("ld.shared.v2.b64 {{{}, {}}}, [{}+{}]", values[first], values[first + 1], read_address_,
                line + first * size_);
    }
    return values;
  }

 private:
  struct Fetch {
    Reg step, distance, has_line, address;
  };

  Writer& out_;
  Elements elements_;
  DType type_;
  int64_t size_;
  Reg read_address_;
  std::vector<Fetch> fetches_;
};

class TiledProduct {
 public:
  TiledProduct(Writer& out, const Kernel& kernel)
      : out_(out),
        kernel_(kernel),
        type_(kernel.accumulator_type()),
        flag_(emit_prologue(out, kernel.can_fail())),
        product_(kernel),
        batches_(out, kernel, product_.batches),
        rows_(out, kernel, product_.rows),
        columns_(out, kernel, product_.columns),
        steps_(out, kernel, product_.summed) {}

  Code emit() {
    const int64_t tiles_down = divide_up(rows_.steps(), tile_size);
    const int64_t tiles_across = divide_up(columns_.steps(), tile_size);
    const Reg down = out_.size(tiles_down);
    const Reg across = out_.size(tiles_across);
    const Reg band = out_.index("div", {out_.special("%ctaid.x"), across});
    const Reg first_column =
        out_.index("mul.lo", {out_.index("rem", {out_.special("%ctaid.x"), across}), text(tile_size)});
    const Reg first_row = out_.index("mul.lo", {out_.index("rem", {band, down}), text(tile_size)});
    const Position batch = batches_.at(Position(kernel_.extents.size()), out_.index("div", {band, down}));
    const Reg row = out_.index(
        "mul.lo", {out_.index("div", {out_.special("%tid.x"), text(threads_across)}), text(share)});
    const Reg column = out_.index(
        "mul.lo", {out_.index("rem", {out_.special("%tid.x"), text(threads_across)}), text(share)});

    const OperandTile left(out_, kernel_.inner.accesses[1 - product_.across], rows_, batch, first_row, row);
    const OperandTile right(out_, kernel_.inner.accesses[product_.across], columns_, batch, first_column,
                            column);
    while (std::ssize(totals_) < share * share) totals_.push_back(out_.variable(type_, "0"));
    emit_sum(left, right);
    const Reg own_row = out_.index("add", {first_row, row});
    emit_epilogue(batch, own_row, out_.index("add", {first_column, column}));
    return out_.finish(batches_.steps() * tiles_down * tiles_across);
  }

 private:
  void emit_sum(const OperandTile& left, const OperandTile& right) {
    const Reg first_step = out_.variable(out_.index_type(), "0");
    const std::string again = out_.new_label();
    out_.bind(again);
    for (const OperandTile* tile : {&left, &right}) tile->fetch(steps_, first_step, kernel_.extents.size());
    out_.line("bar.sync 0");
    for (int64_t step = 0; step < tile_depth; ++step) {
      const auto a = left.read(step);
      const auto b = right.read(step);
      for (size_t index = 0; index < totals_.size(); ++index) {
        out_.line("fma.rn.{0} {1}, {2}, {3}, {1}", suffix(type_), totals_[index], a[index / share],
                  b[index % share]);
      }
    }
    out_.line("bar.sync 0");
    out_.assign(out_.index_type(), first_step, out_.index("add", {first_step, text(tile_depth)}));
    out_.line("@{} bra {}", out_.compare("lt", out_.index_type(), first_step, steps_.limit()), again);
  }

  /// A loop over the thread's rows, whose totals move up by one each time, so that the body is emitted for
  /// one row only.
  void emit_epilogue(const Position& batch, const Reg& first_row, const Reg& first_column) {
    const DType index = out_.index_type();
    out_.line("@{} ret", out_.compare("ge", index, first_column, columns_.limit()));
    const BodyEmitter body(out_, kernel_.outer, flag_);
    const Reg end = out_.index("min", {out_.index("add", {first_row, text(share)}), rows_.limit()});
    const Reg row = out_.variable(index, first_row);
    const std::string again = out_.new_label();
    out_.bind(again);
    out_.line("@{} ret", out_.compare("ge", index, row, end));
    Lanes lanes;
    for (int64_t lane = 0; lane < share; ++lane) {
      const Reg column = out_.index("add", {first_column, text(lane)});
      const Reg& exists = lanes.in_use.emplace_back(out_.compare("lt", index, column, columns_.limit()));
      lanes.positions.push_back(
          columns_.at(rows_.at(batch, row), out_.select(index, exists, column, first_column)));
    }
    body.emit(lanes, {totals_.begin(), totals_.begin() + share});
    for (size_t total = share; total < totals_.size(); ++total)
      out_.assign(type_, totals_[total - share], totals_[total]);
    out_.assign(index, row, out_.index("add", {row, "1"}));
    out_.line("bra {}", again);
  }

  Writer& out_;
  const Kernel& kernel_;
  DType type_;
  Reg flag_;
  Product product_;
  Counter batches_, rows_, columns_, steps_;
  std::vector<Reg> totals_;  // Row by row.
};

}  // namespace

Code emit_tiled(const Kernel& kernel, const Options& options) {
  Writer out(options, index_type_for(kernel));
  return TiledProduct(out, kernel).emit();
}

}  // namespace rushlight::core::cuda::ptx
