#include "cuda/ptx/reduction.h"

#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {

Reg emit_shuffle(Writer& out, DType type, std::string_view mode, const Reg& value, int64_t lane) {
  const auto shuffled = [&](const Reg& word) {
    Reg result = out.fresh(DType::I32);
    out.line("shfl.sync.{}.b32 {}, {}, {}, {}, 0xffffffff", mode, result, word, lane, mode == "up" ? 0 : 31);
    return result;
  };
  if (element_size(type) == 4) return shuffled(value);
  const Reg low = out.fresh(DType::I32);
  const Reg high = out.fresh(DType::I32);
  out.line("mov.b64 {{{}, {}}}, {}", low, high, value);
  const Reg other_low = shuffled(low);
  return out.make(type, "mov.b64", {fmt::format("{{{}, {}}}", other_low, shuffled(high))});
}

Reg emit_own_total(Writer& out, const Kernel& kernel, const Schedule& schedule, const Bindings& buffers,
                   const Position& position, const Reg& first_step, const Reg& in_use) {
  const Counter steps(out, kernel, axes_between(kernel.kept, kernel.extents.size()), schedule.lanes);
  const DType given = kernel.accumulator_type();
  const DType type = schedule.sums_widely != 0 ? DType::F64 : given;
  const auto converted = [&](const Reg& value, DType from, DType to) {
    return from == to ? value : emit_scalar(out, ScalarOp::Convert, to, from, value);
  };
  const Reg total = out.variable(type, out.constant(type, identity_bits(kernel.reduction, type)));
  const BodyEmitter body(out, kernel, kernel.inner, buffers);
  const Reg end = in_use.empty() ? steps.limit() : out.select(out.index_type(), in_use, steps.limit(), "0");
  out.loop(first_step, end, literal(schedule.threads * schedule.parts), [&](const Reg& step) {
    const Lanes lanes = steps.lanes_at(position, step);
    const Reg* has_lane = lanes.in_use.data();
    for (const auto& [a, b] : body.emit(lanes)) {
      Reg next;
      if (!b.empty() && type == given && is_floating(type)) {
        next = emit_scalar(out, ScalarOp::Fma, type, type, a, b, total);
      } else {
        const Reg term = b.empty() ? a : emit_scalar(out, ScalarOp::Multiply, given, given, a, b);
        next = emit_combination(out, kernel.reduction, type, total, converted(term, given, type));
      }
      out.assign(type, total, has_lane->empty() ? next : out.select(type, *has_lane, next, total));
      ++has_lane;
    }
  });
  return converted(total, type, given);
}

Reg emit_joint_total(Writer& out, Reduction reduction, DType type, Reg total, int64_t threads) {
  for (int64_t flip = std::min(threads, warp_threads) / 2; flip > 0; flip /= 2)
    total = emit_combination(out, reduction, type, total, emit_shuffle(out, type, "bfly", total, flip));
  if (threads <= warp_threads) return total;
  constexpr int64_t warps = block_threads / warp_threads;
  const int64_t size = element_size(type);
  const Reg totals = out.shared(warps * size);
  const auto [warp, lane] = out.divide(out.special("%tid.x"), warp_threads);
  out.line("@{} st.shared.{} [{}], {}", out.is_below(lane, "1"), bits(type),
           out.typed(DType::I32, "mad.lo", {out.as_word(warp), literal(size), totals}), total);
  out.line("bar.sync 0");
  for (int64_t other = 0; other < warps; ++other) {
    const Reg theirs = out.fresh(type);
    out.line("ld.shared.{} {}, [{}+{}]", bits(type), theirs, totals, other * size);
    total = other == 0 ? theirs : emit_combination(out, reduction, type, total, theirs);
  }
  return total;
}

}  // namespace rushlight::core::cuda::ptx
