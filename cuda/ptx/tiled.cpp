#include <fmt/ranges.h>

#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/kernel_emitter.h"
#include "cuda/ptx/operand_tile.h"

namespace rushlight::core::cuda::ptx {
namespace {

constexpr int64_t threads_across = tile_size / tile_share;
static_assert(threads_across * threads_across == block_threads);

// The lines are padded so that a transposing store, or a warp's load of a fragment, spreads over the banks of
// shared memory.
constexpr int64_t plain_line = tile_size + 4;
constexpr int64_t fragment_line = tile_size + 8;

// An `mma` makes 16 by 8 results. A warp has four of those side by side.
constexpr int64_t mma_rows = 16;
constexpr int64_t mma_columns = 8;
constexpr int64_t warp_columns = 4 * mma_columns;

std::string_view mma_type(DType dtype) {
  switch (dtype) {
    case DType::F16: return "f16";
    case DType::BF16: return "bf16";
    case DType::I8: return "s8";
    case DType::U8: return "u8";
    default: return "tf32";
  }
}

class TiledProduct {
 public:
  TiledProduct(Writer& out, const Kernel& kernel, const Schedule& schedule)
      : out_(out),
        kernel_(kernel),
        parts_(schedule.parts),
        type_(kernel.accumulator_type()),
        product_(*Product::of(kernel)),
        format_(schedule.method == Schedule::Method::TensorCores
                    ? OperandTile::Format{DType::I32, 4 / element_size(product_.left.access->dtype),
                                          fragment_line}
                    : OperandTile::Format{type_, 0, plain_line}),
        batches_(out, kernel, product_.batches),
        rows_(out, kernel, product_.rows),
        columns_(out, kernel, product_.columns),
        steps_(out, kernel, product_.summed) {}

  Code emit(Bindings buffers, Number part_bytes) {
    const Number down = divide_up(rows_.steps(), tile_size);
    const Number across = divide_up(columns_.steps(), tile_size);
    const auto [band, tile_column] = out_.divide(out_.special("%ctaid.x"), across);
    const auto [layer, tile_row] = out_.divide(band, down);
    const auto [batch_number, part] = out_.divide(layer, parts_);
    const Position batch = batches_.at(Position(kernel_.extents.size()), batch_number);
    const Reg first_row = out_.index("mul.lo", {tile_row, literal(tile_size)});
    const Reg first_column = out_.index("mul.lo", {tile_column, literal(tile_size)});
    const auto [thread_row, thread_column] = out_.divide(out_.special("%tid.x"), threads_across);
    row_ = out_.index("mul.lo", {thread_row, literal(tile_share)});
    column_ = out_.index("mul.lo", {thread_column, literal(tile_share)});

    const OperandTile left(out_, kernel_, product_.left, buffers, format_, rows_, batch, first_row);
    const OperandTile right(out_, kernel_, product_.right, buffers, format_, columns_, batch, first_column);
    while (std::ssize(totals_) < tile_share * tile_share) totals_.push_back(out_.variable(type_, "0"));
    emit_sum(left, right, part);
    if (format_.terms > 0) gather_fragments();
    if (parts_ > 1)
      buffers.back().shift = out_.typed(DType::I64, "mul.lo", {out_.widened(part), out_.word({part_bytes})});
    const Reg own_row = out_.index("add", {first_row, row_});
    emit_epilogue(buffers, batch, own_row, out_.index("add", {first_column, column_}));
    return out_.finish(batches_.steps() * parts_ * down * across * block_threads);
  }

 private:
  /// The next tiles are on their way from memory while these are multiplied.
  void emit_sum(const OperandTile& left, const OperandTile& right, const Reg& part) {
    const int64_t depth = tile_depth * std::max<int64_t>(format_.terms, 1);
    const Reg length = out_.size(divide_up(steps_.steps(), depth * parts_) * depth);
    const Reg begin = out_.index("mul.lo", {part, length});
    const Reg end = out_.index("min", {out_.index("add", {begin, length}), steps_.limit()});
    for (const OperandTile* tile : {&left, &right}) tile->fetch(steps_, begin, end);
    out_.loop(begin, end, literal(depth), [&](const Reg& step) {
      for (const OperandTile* tile : {&left, &right}) tile->stage();
      out_.line("bar.sync 0");
      for (const OperandTile* tile : {&left, &right})
        tile->fetch(steps_, out_.index("add", {step, literal(depth)}), end);
      format_.terms > 0 ? multiply_fragments(left, right) : multiply(left, right);
      out_.line("bar.sync 0");
    });
  }

  /// Four neighbours, in accesses of 16 bytes.
  std::array<Reg, tile_share> read_four(const Reg& address, int64_t offset) const {
    std::array<Reg, tile_share> values;
    for (Reg& value : values) value = out_.fresh(type_);
    const int64_t size = element_size(type_);
    for (int64_t first = 0; first < tile_share; first += 16 / size) {
      out_.line("ld.shared.v{}.{} {{{}}}, [{}+{}]", 16 / size, bits(type_),
                fmt::join(std::span(values).subspan(first, 16 / size), ", "), address,
                (offset + first) * size);
    }
    return values;
  }

  void multiply(const OperandTile& left, const OperandTile& right) const {
    const Reg of_left = left.address("0", out_.as_word(row_));
    const Reg of_right = right.address("0", out_.as_word(column_));
    for (int64_t step = 0; step < tile_depth; ++step) {
      const auto a = read_four(of_left, step * plain_line);
      const auto b = read_four(of_right, step * plain_line);
      for (size_t index = 0; index < totals_.size(); ++index) {
        out_.line("{3}.{0} {1}, {2}, {4}, {1}", suffix(type_), totals_[index], a[index / tile_share],
                  is_floating(type_) ? "fma.rn" : "mad.lo", b[index % tile_share]);
      }
    }
  }

  /// A thread's place in the fragments, as I32: its warp's first row and column, and its own line and word.
  struct FragmentPlace {
    Reg row, column, line, word;
  };

  FragmentPlace fragment_place() const {
    const auto [warp, lane] = out_.divide(out_.special("%tid.x"), warp_threads);
    const auto [band, side] = out_.divide(warp, tile_size / warp_columns);
    const auto [line, word] = out_.divide(lane, 4);
    return {out_.as_word(out_.index("mul.lo", {band, literal(mma_rows)})),
            out_.as_word(out_.index("mul.lo", {side, literal(warp_columns)})), out_.as_word(line),
            out_.as_word(word)};
  }

  /// Counted in words, the fragments of every type lie alike. Turing multiplies four words at a time, and
  /// later GPUs eight.
  void multiply_fragments(const OperandTile& left, const OperandTile& right) const {
    const int64_t words = out_.target().capability >= 80 ? 8 : 4;
    const std::string opcode = fmt::format(
        "mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1}", words * format_.terms, suffix(type_),
        mma_type(product_.left.access->dtype), mma_type(product_.right.access->dtype));
    const FragmentPlace place = fragment_place();
    const Reg of_left = left.address(place.word, out_.typed(DType::I32, "add", {place.row, place.line}));
    const Reg of_right = right.address(place.word, out_.typed(DType::I32, "add", {place.column, place.line}));
    const auto fragment = [&](const Reg& address, int64_t first_word, std::initializer_list<int64_t> lines) {
      std::vector<Reg> held;
      for (int64_t word = first_word; word < first_word + words; word += 4) {
        for (const int64_t line : lines) {
          out_.line("ld.shared.b32 {}, [{}+{}]", held.emplace_back(out_.fresh(DType::I32)), address,
                    4 * (word * fragment_line + line));
        }
      }
      return fmt::format("{}", fmt::join(held, ", "));
    };
    for (int64_t word = 0; word < tile_depth; word += words) {
      const std::string a = fragment(of_left, word, {0, mma_rows / 2});
      for (int64_t column = 0; column < warp_columns; column += mma_columns) {
        const std::string b = fragment(of_right, word, {column});
        const std::string sums =
            fmt::format("{}", fmt::join(std::span(totals_).subspan(column / 2, 4), ", "));
        out_.line("{0} {{{1}}}, {{{2}}}, {{{3}}}, {{{1}}}", opcode, sums, a, b);
      }
    }
  }

  /// Passes the totals through shared memory, so that each thread has its square as after `multiply`.
  void gather_fragments() {
    const Reg tile = out_.shared(tile_size * plain_line * 4);
    const auto address = [&](const Reg& row, const Reg& column) {
      return out_.typed(DType::I32, "mad.lo",
                        {out_.typed(DType::I32, "mad.lo", {row, literal(plain_line), column}), "4", tile});
    };
    const FragmentPlace place = fragment_place();
    const Reg row = out_.typed(DType::I32, "add", {place.row, place.line});
    const Reg first = address(row, out_.typed(DType::I32, "mad.lo", {place.word, "2", place.column}));
    for (int64_t index = 0; index < std::ssize(totals_); index += 2) {
      out_.line("st.shared.v2.b32 [{}+{}], {{{}, {}}}", first,
                4 * (index % 4 / 2 * mma_rows / 2 * plain_line + index / 4 * mma_columns), totals_[index],
                totals_[index + 1]);
    }
    out_.line("bar.sync 0");
    const Reg own_row = out_.as_word(row_);
    const Reg own = address(own_row, out_.as_word(column_));
    for (int64_t line = 0; line < tile_share; ++line)
      std::ranges::copy(read_four(own, line * plain_line), &totals_[line * tile_share]);
  }

  /// A loop over the thread's rows, whose totals move up by one each time, so that the body is emitted for
  /// one row only.
  void emit_epilogue(const Bindings& buffers, const Position& batch, const Reg& first_row,
                     const Reg& first_column) {
    out_.leave_unless_below(first_column, columns_.limit());
    const BodyEmitter body(out_, kernel_, kernel_.outer, buffers);
    const Reg end = out_.index("min", {out_.index("add", {first_row, literal(tile_share)}), rows_.limit()});
    out_.loop(first_row, end, "1", [&](const Reg& row) {
      Lanes lanes;
      if (product_.columns.size() == 1 && !kernel_.outer.contains(ScalarOp::Random))
        lanes.axis = product_.columns[0];
      for (int64_t lane = 0; lane < tile_share; ++lane) {
        const Reg column = out_.index("add", {first_column, literal(lane)});
        const Reg& exists = lanes.in_use.emplace_back(out_.is_below(column, columns_.limit()));
        const Reg valid = out_.select(out_.index_type(), exists, column, first_column);
        lanes.positions.push_back(columns_.at(rows_.at(batch, row), valid));
      }
      body.emit(lanes, {totals_.begin(), totals_.begin() + tile_share});
      for (size_t total = tile_share; total < totals_.size(); ++total)
        out_.assign(type_, totals_[total - tile_share], totals_[total]);
    });
  }

  Writer& out_;
  const Kernel& kernel_;
  int64_t parts_;
  DType type_;
  Product product_;
  OperandTile::Format format_;
  Counter batches_, rows_, columns_, steps_;
  Reg row_, column_;         // The first of this thread's square, within the tile.
  std::vector<Reg> totals_;  // Row by row, or fragment by fragment.
};

}  // namespace

Code emit_tiled(Writer& out, const Kernel& kernel, const Schedule& schedule, Bindings buffers,
                Number part_bytes) {
  if (!kernel.can_fail()) out.leave_if_failed();
  return TiledProduct(out, kernel, schedule).emit(std::move(buffers), part_bytes);
}

}  // namespace rushlight::core::cuda::ptx
