#include "cuda/ptx/elements.h"
#include "cuda/ptx/native.h"
#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {
namespace {

/// Each element of such a run compares itself with all the others.
constexpr int64_t first_run = 32;

/// A thread that has one element of a line. The scratch memory has two sides, each with a key and then a
/// position for every element, line by line.
struct SortingThread {
  SortingThread(Writer& writer, const MergeSort& sort, Number per_line)
      : out(writer),
        items(out, DType::I64, sort.scratch),
        elements(sort.lines.count() * sort.lines.length),
        length(out.size(sort.lines.length)) {
    out.reach(elements * 4);
    const Reg thread = out.thread_number();
    out.leave_unless_below(thread, out.size(sort.lines.count() * per_line));
    std::tie(line, index) = std::tuple_cat(out.divide(thread, per_line));
  }

  /// The address of an item's key, for `field` 0, or of its position.
  Reg item(const Reg& side, const Reg& rank, int64_t field) const {
    const Reg within = out.index("mad.lo", {line, length, rank});
    return items.address(
        out.index("mad.lo", {out.index("mad.lo", {side, out.size(elements), within}), "2", literal(field)}));
  }

  Writer& out;
  Elements items;
  Number elements;
  Reg length, line, index;
};

/// An I64 that orders as the element does. Both zeros get one key, and every NaN gets one above infinity's.
Reg sort_key(Writer& out, DType dtype, const Reg& element) {
  const DType type = element_size(dtype) == 8 ? DType::I64 : DType::I32;
  Reg key = element;
  if (is_floating(dtype)) {
    const Reg highest = literal(type == DType::I64 ? INT64_MAX : INT32_MAX);
    const Reg magnitude = out.make(type, fmt::format("and.{}", bits(type)), {element, highest});
    key = out.select(type, out.compare("lt", type, element, "0"), out.typed(type, "neg", {magnitude}),
                     magnitude);
    key = out.select(type, out.compare("nan", dtype, element, element), highest, key);
  }
  return type == DType::I64 ? key : emit_scalar(out, ScalarOp::Convert, DType::I64, type, key);
}

Reg side_after(Writer& out, const Reg& passes) { return out.divide(passes, 2)[1]; }

}  // namespace

Number MergeSort::passes() const { return bits_for(divide_up(lines.length, first_run)); }
Number MergeSort::scratch_bytes() const { return lines.count() * lines.length * (4 * sizeof(int64_t)); }

Code emit_sorted_runs(Writer& out, const MergeSort& sort, Number is_descending) {
  const SortingThread own(out, sort, sort.lines.length);
  const Elements given(out, sort.lines.dtype, sort.lines.address);
  const Reg flip = out.word({is_descending * -1});
  const auto key_at = [&](const Reg& index) {
    const Reg element =
        given.load_at(given.address(sort.lines.distance(out, own.line, index, sort.lines.length)));
    return out.make(DType::I64, "xor.b64", {sort_key(out, sort.lines.dtype, element), flip});
  };
  const Reg key = key_at(own.index);
  const Reg first = out.index("sub", {own.index, out.divide(own.index, first_run)[1]});
  const Reg rank = out.variable(out.index_type(), first);
  out.loop(first, out.index("min", {out.index("add", {first, literal(first_run)}), own.length}), "1",
           [&](const Reg& other) {
             const Reg theirs = key_at(other);
             const Reg wins_tie =
                 out.both(out.compare("eq", DType::I64, theirs, key), out.is_below(other, own.index));
             const Reg precedes =
                 out.make(DType::Bool, "or.pred", {out.compare("lt", DType::I64, theirs, key), wins_tie});
             out.assign(out.index_type(), rank,
                        out.index("add", {rank, out.select(out.index_type(), precedes, "1", "0")}));
           });
  own.items.store_at(own.item("0", rank, 0), key);
  const Reg position = out.widened(own.index);
  own.items.store_at(own.item("0", rank, 1), position);
  return out.finish(own.elements);
}

Code emit_merge_pass(Writer& out, const MergeSort& sort) {
  const DType type = out.index_type();
  const SortingThread own(out, sort, sort.lines.length);
  const Reg pass = out.narrowed(out.word({0, 1}));
  const Reg from = side_after(out, pass);
  const Reg to = out.index("sub", {"1", from});
  const auto on_bits = [&](std::string_view opcode, const Reg& a, const Reg& b) {
    return out.make(type, fmt::format("{}.{}", opcode, bits(type)), {a, b});
  };
  const Reg width = on_bits("shl", out.constant(type, first_run), out.as_word(pass));
  const Reg start = on_bits("and", own.index, out.index("neg", {width}));
  const Reg sibling = on_bits("xor", start, width);
  const Reg is_second = out.is_below(sibling, start);
  const Reg key = own.items.load_at(own.item(from, own.index, 0));
  // A binary search for the elements of the sibling run that come first.
  const Reg low = out.variable(type, sibling);
  const Reg high = out.variable(type, out.index("min", {out.index("add", {sibling, width}), own.length}));
  const std::string again = out.new_label();
  out.bind(again);
  out.when(out.is_below(low, high), [&] {
    const Reg middle = out.divide(out.index("add", {low, high}), 2)[0];
    const Reg theirs = own.items.load_at(own.item(from, middle, 0));
    const Reg wins_tie = out.both(out.compare("eq", DType::I64, theirs, key), is_second);
    const Reg precedes =
        out.make(DType::Bool, "or.pred", {out.compare("lt", DType::I64, theirs, key), wins_tie});
    out.assign(type, low, out.select(type, precedes, out.index("add", {middle, "1"}), low));
    out.assign(type, high, out.select(type, precedes, high, middle));
    out.line("bra {}", again);
  });
  const Reg own_rank = out.index("sub", {own.index, out.select(type, is_second, width, "0")});
  const Reg rank = out.index("add", {own_rank, out.index("sub", {low, sibling})});
  const Reg position = own.items.load_at(own.item(from, own.index, 1));
  own.items.store_at(own.item(to, rank, 0), key);
  own.items.store_at(own.item(to, rank, 1), position);
  return out.finish(own.elements);
}

Code emit_ranks(Writer& out, const MergeSort& sort, Number first, Number count, Number result) {
  const SortingThread own(out, sort, count);
  const Reg side = side_after(out, out.narrowed(out.word({sort.passes()})));
  const Reg position = own.items.load_at(own.item(side, out.index("add", {own.index, out.size(first)}), 1));
  const Elements positions(out, DType::I64, result);
  positions.store_at(positions.address(sort.lines.distance(out, own.line, own.index, count)), position);
  return out.finish(sort.lines.count() * count);
}

}  // namespace rushlight::core::cuda::ptx
