#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/kernel_emitter.h"
#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {
namespace {

Reg thread_number(Writer& out) {
  return out.index("mad.lo", {out.special("%ctaid.x"), std::to_string(block_threads), out.special("%tid.x")});
}

void leave_unless_below(Writer& out, const Reg& number, const Reg& limit) {
  out.line("@{} ret", out.compare("ge", out.index_type(), number, limit));
}

Code emit_map(Writer& out, const Kernel& kernel, int64_t lanes) {
  const Reg flag = emit_prologue(out, kernel.can_fail());
  const Counter counter(out, kernel, axes_between(0, kernel.kept), lanes);
  const Reg thread = thread_number(out);
  leave_unless_below(out, thread, counter.limit());
  const BodyEmitter body(out, kernel.outer, flag);
  body.emit(counter.lanes_at(Position(kernel.kept), thread));
  return out.finish(divide_up(counter.steps(), block_threads));
}

/// A thread that has more float32 terms than this sums them in float64, or its error would outgrow PyTorch's.
constexpr int64_t most_narrow_terms = 64;

class Reducer {
 public:
  Reducer(Writer& out, const Kernel& kernel, const Spread& spread)
      : out_(out), kernel_(kernel), spread_(spread), type_(kernel.accumulator_type()) {}

  Code emit(int scratch) {
    const Reg flag = emit_prologue(
        out_, kernel_.inner.contains(ScalarOp::Check) || (spread_.parts == 1 && kernel_.can_fail()));
    const Counter results(out_, kernel_, axes_between(0, kernel_.kept));
    const Reg thread = thread_number(out_);
    const Reg team = out_.index("div", {thread, std::to_string(spread_.threads)});
    const Reg member = out_.index("rem", {thread, std::to_string(spread_.threads)});
    // A team is a thread, a warp or a block, so those that meet at a shuffle or a barrier leave together.
    leave_unless_below(out_, team, out_.size(results.steps() * spread_.parts));
    const bool has_parts = spread_.parts > 1;
    const Position position = results.at(Position(kernel_.extents.size()),
                                         has_parts ? out_.index("rem", {team, results.limit()}) : team);
    const Reg first_step = has_parts ? out_.index("mad.lo", {out_.index("div", {team, results.limit()}),
                                                             std::to_string(spread_.threads), member})
                                     : member;
    Reg total = own_total(position, first_step, flag);
    if (spread_.threads > 1) total = warp_total(total);
    if (spread_.threads > warp_threads) total = block_total(total);
    leave_unless_below(out_, member, "1");
    if (has_parts) {
      const Access access{scratch, type_, 0, {}};
      const Elements totals(out_, access);
      totals.store_at(totals.address(team), total);
    } else {
      BodyEmitter(out_, kernel_.outer, flag).emit({{position}, {Reg{}}, std::nullopt}, {total});
    }
    return out_.finish(divide_up(results.steps() * spread_.parts * spread_.threads, block_threads));
  }

 private:
  Reg combine(const Reg& total, const Reg& value) {
    return emit_combination(out_, kernel_.reduction, type_, total, value);
  }

  Reg own_total(const Position& position, const Reg& first_step, const Reg& flag) {
    const Counter steps(out_, kernel_, axes_between(kernel_.kept, kernel_.extents.size()), spread_.lanes);
    const bool adds = kernel_.reduction == Reduction::Sum || kernel_.reduction == Reduction::Dot;
    const bool is_long = steps.steps() * spread_.lanes > most_narrow_terms * spread_.threads * spread_.parts;
    const DType type = adds && is_long && type_ == DType::F32 ? DType::F64 : type_;
    const auto converted = [&](const Reg& value, DType from, DType to) {
      return from == to ? value : emit_scalar(out_, ScalarOp::Convert, to, from, value);
    };
    const Reg total = out_.variable(type, out_.constant(type, identity_bits(kernel_.reduction, type)));
    const BodyEmitter body(out_, kernel_.inner, flag);
    const Reg stride = out_.size(spread_.threads * spread_.parts);
    const Reg step = out_.variable(out_.index_type(), first_step);
    const std::string again = out_.new_label();
    const std::string done = out_.new_label();
    out_.bind(again);
    out_.line("@{} bra {}", out_.compare("ge", out_.index_type(), step, steps.limit()), done);
    const Lanes lanes = steps.lanes_at(position, step);
    const Reg* in_use = lanes.in_use.data();
    for (const auto& [a, b] : body.emit(lanes)) {
      Reg next;
      if (!b.empty() && type == type_ && is_floating(type)) {
        next = emit_scalar(out_, ScalarOp::Fma, type, type, a, b, total);
      } else {
        const Reg term = b.empty() ? a : emit_scalar(out_, ScalarOp::Multiply, type_, type_, a, b);
        next = emit_combination(out_, kernel_.reduction, type, total, converted(term, type_, type));
      }
      out_.assign(type, total, in_use->empty() ? next : out_.select(type, *in_use, next, total));
      ++in_use;
    }
    out_.assign(out_.index_type(), step, out_.index("add", {step, stride}));
    out_.line("bra {}", again);
    out_.bind(done);
    return converted(total, type, type_);
  }

  /// The value of the thread whose number in the warp differs by `flip`.
  Reg exchange(const Reg& value, int64_t flip) {
    const auto shuffled = [&](const Reg& word) {
      Reg result = out_.fresh(DType::I32);
      out_.line("shfl.sync.bfly.b32 {}, {}, {}, 31, 0xffffffff", result, word, flip);
      return result;
    };
    if (element_size(type_) == 4) return shuffled(value);
    const Reg low = out_.fresh(DType::I32);
    const Reg high = out_.fresh(DType::I32);
    out_.line("mov.b64 {{{}, {}}}, {}", low, high, value);
    const Reg other_low = shuffled(low);
    return out_.make(type_, "mov.b64", {fmt::format("{{{}, {}}}", other_low, shuffled(high))});
  }

  Reg warp_total(Reg total) {
    for (int64_t flip = warp_threads / 2; flip > 0; flip /= 2) total = combine(total, exchange(total, flip));
    return total;
  }

  /// Only the block's first thread goes on.
  Reg block_total(Reg total) {
    constexpr int64_t warps = block_threads / warp_threads;
    const int64_t size = element_size(type_);
    const Reg totals = out_.shared(warps * size);
    const Reg thread = out_.make(DType::I32, "mov.u32", {"%tid.x"});
    const Reg leads = out_.compare(
        "eq", DType::I32, out_.make(DType::I32, "and.b32", {thread, std::to_string(warp_threads - 1)}), "0");
    const Reg warp = out_.make(DType::I32, "div.u32", {thread, std::to_string(warp_threads)});
    out_.line("@{} st.shared.{} [{}], {}", leads, bits(type_),
              out_.typed(DType::I32, "mad.lo", {warp, std::to_string(size), totals}), total);
    out_.line("bar.sync 0");
    out_.line("@{} ret", out_.compare("ne", DType::I32, thread, "0"));
    for (int64_t other = 1; other < warps; ++other) {
      const Reg theirs = out_.fresh(type_);
      out_.line("ld.shared.{} {}, [{}+{}]", bits(type_), theirs, totals, other * size);
      total = combine(total, theirs);
    }
    return total;
  }

  Writer& out_;
  const Kernel& kernel_;
  Spread spread_;
  DType type_;
};

}  // namespace

Code emit_untiled(const Kernel& kernel, const Spread& spread, int scratch, const Options& options) {
  Writer out(options, index_type_for(kernel));
  return kernel.reduction == Reduction::None ? emit_map(out, kernel, spread.lanes)
                                             : Reducer(out, kernel, spread).emit(scratch);
}

}  // namespace rushlight::core::cuda::ptx
