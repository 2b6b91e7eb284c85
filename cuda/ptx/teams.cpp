// Kernels in which a warp or a block runs several of the IR's kernels, with a barrier after each.

#include "cuda/ptx/body_emitter.h"
#include "cuda/ptx/kernel_emitter.h"
#include "cuda/ptx/reduction.h"

namespace rushlight::core::cuda::ptx {
namespace {

class Team {
 public:
  /// `member` numbers this thread within the team. `shared` is the I64 address of the team's shared memory.
  Team(Writer& out, int64_t threads, Reg member, Reg shared = {})
      : out_(out), threads_(threads), member_(std::move(member)), shared_(std::move(shared)) {}

  /// `number` is that of the row or trip.
  void run(const Phase& phase, const Reg& number) const {
    Bindings buffers = phase.buffers;
    for (size_t index = 0; index < buffers.size(); ++index) {
      const Number step = std::exchange(buffers[index].address.step, 0);
      if (const auto offset = phase.shared_offsets.find(index); offset != phase.shared_offsets.end()) {
        buffers[index].shared = out_.typed(DType::I64, "add", {shared_, literal(offset->second)});
      } else if (!step.is(0)) {
        buffers[index].shift = out_.typed(DType::I64, "mul.lo", {out_.widened(number), out_.word({step})});
      }
    }
    (this->*(phase.kernel->reduction == Reduction::None ? &Team::map : &Team::reduce))(
        *phase.kernel, phase.schedule, buffers);
  }

  void meet() const {
    threads_ == block_threads ? out_.line("bar.sync 0") : out_.line("bar.warp.sync 0xffffffff");
  }

 private:
  void map(const Kernel& kernel, const Schedule& schedule, const Bindings& buffers) const {
    const Counter results(out_, kernel, axes_between(0, kernel.kept), schedule.lanes);
    const BodyEmitter body(out_, kernel, kernel.outer, buffers);
    out_.loop(member_, results.limit(), literal(threads_),
              [&](const Reg& step) { body.emit(results.lanes_at(Position(kernel.kept), step)); });
  }

  /// All the threads go round equally often, since they meet in each round.
  void reduce(const Kernel& kernel, const Schedule& schedule, const Bindings& buffers) const {
    const Counter results(out_, kernel, axes_between(0, kernel.kept));
    const std::array<Reg, 2> place = out_.divide(member_, schedule.threads);
    const BodyEmitter body(out_, kernel, kernel.outer, buffers);
    out_.loop("0", results.limit(), literal(threads_ / schedule.threads), [&](const Reg& first) {
      const Reg result = out_.index("add", {first, place[0]});
      const Reg exists = out_.is_below(result, results.limit());
      const Position position = results.at(Position(kernel.extents.size()), result);
      const Reg total = emit_joint_total(
          out_, kernel.reduction, kernel.accumulator_type(),
          emit_own_total(out_, kernel, schedule, buffers, position, place[1], exists), schedule.threads);
      out_.when(out_.both(exists, out_.is_below(place[1], "1")), [&] {
        body.emit({{position}, {Reg{}}, std::nullopt}, {total});
      });
      // The next round overwrites the warps' totals.
      if (schedule.threads > warp_threads && !results.steps().is(1)) meet();
    });
  }

  Writer& out_;
  int64_t threads_;
  Reg member_;
  Reg shared_;
};

}  // namespace

Code emit_rows(Writer& out, std::span<const Phase> phases, Number rows, int64_t threads,
               int64_t shared_bytes) {
  out.leave_if_failed();
  const auto [row, member] = out.divide(out.thread_number(), threads);
  out.leave_unless_below(row, out.size(rows));
  Reg shared;
  if (shared_bytes > 0) {
    const Reg team = out.as_word(out.divide(out.special("%tid.x"), threads)[0]);
    shared = out.make(
        DType::I64, "cvt.u64.u32",
        {out.typed(DType::I32, "mad.lo",
                   {team, literal(shared_bytes), out.shared(block_threads / threads * shared_bytes)})});
  }
  const Team team(out, threads, member, shared);
  for (const Phase& phase : phases) {
    if (&phase != phases.data()) team.meet();
    team.run(phase, row);
  }
  return out.finish(rows * threads);
}

Code emit_trips(Writer& out, std::span<const Phase> phases, Number trips) {
  out.leave_if_failed();
  const Team team(out, block_threads, out.special("%tid.x"));
  out.loop("0", out.size(larger(trips, 0)), "1", [&](const Reg& trip) {
    for (const Phase& phase : phases) {
      team.run(phase, trip);
      team.meet();
    }
  });
  return out.finish(block_threads);
}

}  // namespace rushlight::core::cuda::ptx
