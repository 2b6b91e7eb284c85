#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/kernel_emitter.h"
#include "cuda/ptx/reduction.h"

namespace rushlight::core::cuda::ptx {

Code emit_untiled(Writer& out, const Kernel& kernel, const Schedule& schedule, Bindings buffers,
                  Number part_bytes) {
  if (!kernel.can_fail()) out.leave_if_failed();
  const bool is_map = kernel.reduction == Reduction::None;
  const Counter results(out, kernel, axes_between(0, kernel.kept), is_map ? schedule.lanes : 1);
  // A team is a thread, a warp or a block, so those that meet at a shuffle or a barrier leave together.
  const auto [team, member] = out.divide(out.thread_number(), schedule.threads);
  const Number teams = results.steps() * schedule.parts;
  out.leave_unless_below(team, out.size(teams));
  if (is_map) {
    BodyEmitter(out, kernel, kernel.outer, buffers).emit(results.lanes_at(Position(kernel.kept), team));
    return out.finish(teams);
  }
  Reg result = team;
  Reg first_step = member;
  if (schedule.parts > 1) {
    const auto [part, own] = out.divide(team, results.steps());
    result = own;
    first_step = out.index("mad.lo", {part, literal(schedule.threads), member});
    buffers.back().shift = out.typed(DType::I64, "mul.lo", {out.widened(part), out.word({part_bytes})});
  }
  const Position position = results.at(Position(kernel.extents.size()), result);
  const Reg total = emit_joint_total(out, kernel.reduction, kernel.accumulator_type(),
                                     emit_own_total(out, kernel, schedule, buffers, position, first_step),
                                     schedule.threads);
  out.leave_unless_below(member, "1");
  BodyEmitter(out, kernel, kernel.outer, buffers).emit({{position}, {Reg{}}, std::nullopt}, {total});
  return out.finish(teams * schedule.threads);
}

}  // namespace rushlight::core::cuda::ptx
