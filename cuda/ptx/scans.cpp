#include <bit>

#include "cuda/ptx/native.h"
#include "cuda/ptx/reduction.h"
#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {
namespace {

constexpr int64_t wanted_warps = 4096;
constexpr int64_t shortest_chunk = 1024;

/// Running totals have 64 bits, as on the CPU.
class RunningTotal {
 public:
  RunningTotal(Writer& out, const Lines& lines, Reduction combination)
      : type(is_floating(lines.dtype) ? DType::F64 : DType::I64),
        out_(out),
        lines_(lines),
        combination_(combination),
        elements_(out, lines.dtype, lines.address) {
    out.reach(lines.count() * lines.length);
  }

  /// For a sum of floats it is -0, which leaves even that unchanged.
  Reg identity() const {
    const bool adds_floats = type == DType::F64 && combination_ == Reduction::Sum;
    return out_.constant(type,
                         adds_floats ? std::bit_cast<uint64_t>(-0.0) : identity_bits(combination_, type));
  }

  /// Of equal extremes the later one wins, and of NaNs the earlier.
  Reg combine(const Reg& earlier, const Reg& later) const {
    return emit_combination(out_, combination_, type, later, earlier);
  }

  Reg load(const Reg& line, const Reg& index) const {
    const Reg value = elements_.load_at(elements_.address(lines_.distance(out_, line, index, lines_.length)));
    if (lines_.dtype == DType::Bool) return out_.select(type, value, "1", "0");
    return lines_.dtype == type ? value : emit_scalar(out_, ScalarOp::Convert, type, lines_.dtype, value);
  }

  void store(Number result, const Reg& line, const Reg& index, const Reg& total) const {
    const Elements results(out_, lines_.dtype, result);
    const Reg value =
        lines_.dtype == type ? total : emit_scalar(out_, ScalarOp::Convert, lines_.dtype, type, total);
    results.store_at(results.address(lines_.distance(out_, line, index, lines_.length)), value);
  }

  const DType type;

 private:
  Writer& out_;
  const Lines& lines_;
  Reduction combination_;
  Elements elements_;
};

/// The warp that has one chunk.
class ScanningWarp {
 public:
  using Visit = std::function<void(const Reg& index, const Reg& value, const Reg& total)>;

  ScanningWarp(Writer& out, const ChunkedScan& scan)
      : total(out, scan.lines, scan.combination),
        out_(out),
        scan_(scan),
        totals_(out, total.type, scan.totals) {
    std::tie(number_, lane) = std::tuple_cat(out.divide(out.thread_number(), warp_threads));
    out.leave_unless_below(number_, out.size(warps()));
    std::tie(line, chunk) = std::tuple_cat(out.divide(number_, scan.chunks()));
    carry = out.variable(total.type, total.identity());
  }

  Number warps() const { return scan_.lines.count() * scan_.chunks(); }

  void add_earlier_chunks() const {
    add(out_.index("sub", {number_, chunk}), number_,
        [&](const Reg& at) { return totals_.load_at(totals_.address(at)); }, {});
  }

  void add_own_chunk(const Visit& visit = {}) const {
    const Number length = divide_up(scan_.lines.length, scan_.chunks());
    const Reg first = out_.index("mul.lo", {chunk, out_.size(length)});
    const Reg end =
        out_.index("min", {out_.index("add", {first, out_.size(length)}), out_.size(scan_.lines.length)});
    add(
        first, end, [&](const Reg& index) { return total.load(line, index); }, visit);
  }

  void store_total() const { totals_.store_at(totals_.address(number_), carry, out_.is_below(lane, "1")); }
  Reg has_last_chunk() const {
    return out_.compare("eq", out_.index_type(), chunk, out_.size(scan_.chunks() - 1));
  }

  RunningTotal total;
  Reg lane, line, chunk;
  Reg carry;  // The total so far, in every lane.

 private:
  void add(const Reg& first, const Reg& end, const std::function<Reg(const Reg&)>& load,
           const Visit& visit) const {
    out_.loop(first, end, literal(warp_threads), [&](const Reg& start) {
      const Reg index = out_.index("add", {start, lane});
      const Reg exists = out_.is_below(index, end);
      const Reg value = out_.variable(total.type, total.identity());
      out_.when(exists, [&] { out_.assign(total.type, value, load(index)); });
      Reg running = value;
      for (int64_t back = 1; back < warp_threads; back *= 2) {
        const Reg joined = total.combine(emit_shuffle(out_, total.type, "up", running, back), running);
        running = out_.select(total.type, out_.is_below(lane, literal(back)), running, joined);
      }
      running = total.combine(carry, running);
      if (visit) out_.when(exists, [&] { visit(index, value, running); });
      out_.assign(total.type, carry, emit_shuffle(out_, total.type, "idx", running, warp_threads - 1));
    });
  }

  Writer& out_;
  const ChunkedScan& scan_;
  Elements totals_;
  Reg number_;
};

}  // namespace

Reg Lines::distance(Writer& out, const Reg& line, const Reg& index, Number own_length) const {
  const auto [block, column] = out.divide(line, inner);
  const Reg row = out.index("mad.lo", {block, out.size(own_length), index});
  return out.index("mad.lo", {row, out.size(inner), column});
}

Number ChunkedScan::chunks() const {
  return larger(smaller(divide_up(wanted_warps, lines.count()), divide_up(lines.length, shortest_chunk)), 1);
}

Code emit_chunk_totals(Writer& out, const ChunkedScan& scan) {
  const ScanningWarp warp(out, scan);
  warp.add_own_chunk();
  warp.store_total();
  return out.finish(warp.warps() * warp_threads * smaller(scan.chunks() - 1, 1));
}

Code emit_chunked_scan(Writer& out, const ChunkedScan& scan, Number result) {
  const ScanningWarp warp(out, scan);
  warp.add_earlier_chunks();
  warp.add_own_chunk([&](const Reg& index, const Reg&, const Reg& total) {
    warp.total.store(result, warp.line, index, total);
  });
  return out.finish(warp.warps() * warp_threads);
}

Code emit_count(Writer& out, const ChunkedScan& scan, Number result) {
  const ScanningWarp warp(out, scan);
  out.line("@!{} ret", warp.has_last_chunk());
  warp.add_earlier_chunks();
  warp.add_own_chunk();
  const Elements count(out, DType::I64, result);
  count.store_at(count.address("0"), warp.carry, out.is_below(warp.lane, "1"));
  return out.finish(warp.warps() * warp_threads);
}

Code emit_true_positions(Writer& out, const ChunkedScan& scan, Number result, Number count,
                         std::span<const Number> sizes) {
  const ScanningWarp warp(out, scan);
  const Elements positions(out, DType::I64, result);
  out.reach(count * std::ssize(sizes));
  warp.add_earlier_chunks();
  warp.add_own_chunk([&](const Reg& index, const Reg& value, const Reg& total) {
    const Reg is_true = out.compare("ne", DType::I64, value, "0");
    const Reg is_listed = out.both(is_true, out.compare("le", DType::I64, total, out.word({count})));
    const Reg column = out.index("sub", {out.narrowed(total), "1"});
    Reg rest = index;
    for (int64_t dim = std::ssize(sizes); dim-- > 0;) {
      Reg own = rest;
      if (dim > 0) std::tie(rest, own) = std::tuple_cat(out.divide(own, sizes[dim]));
      const Reg address = positions.address(out.index("add", {column, out.size(count * dim)}));
      positions.store_at(address, out.widened(own), is_listed);
    }
  });
  const Reg differs = out.compare("ne", DType::I64, warp.carry, out.word({count}));
  out.fail_where(out.both(warp.has_last_chunk(), differs));
  return out.finish(warp.warps() * warp_threads);
}

Code emit_serial_scan(Writer& out, const Lines& lines, Reduction combination, Number result) {
  const RunningTotal total(out, lines, combination);
  const Reg line = out.thread_number();
  out.leave_unless_below(line, out.size(lines.count()));
  const Reg running = out.variable(total.type, total.identity());
  out.loop("0", out.size(lines.length), "1", [&](const Reg& index) {
    const Reg next = total.combine(running, total.load(line, index));
    total.store(result, line, index, next);
    out.assign(total.type, running, next);
  });
  return out.finish(lines.count());
}

}  // namespace rushlight::core::cuda::ptx
