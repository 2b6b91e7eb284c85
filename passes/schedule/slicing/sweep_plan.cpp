#include "passes/schedule/slicing/sweep_plan.h"

#include <algorithm>
#include <bit>

#include "interpreter/machine.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

/// An input of a sliced launch. Accesses to one buffer that move differently each get their own.
struct SteppedInput {
  Var* buffer;
  int64_t bytes;
  bool is_per_thread;

  friend bool operator==(const SteppedInput&, const SteppedInput&) = default;
};

/// Gives the slice's launch its kernel, inputs and steps. `scratch` has what replaces each shrunk temporary.
void install(LaunchSlice& slice, const VarMap& scratch, Node& sweep) {
  std::vector<SteppedInput> inputs;
  Var* origin = nullptr;
  for (const LaunchSlice::Reference& reference : slice.references()) {
    Access& access = *reference.access;
    if (reference.buffer == nullptr && reference.step == 0) continue;
    if (reference.buffer == nullptr) {
      // An access without a buffer gets a byte buffer at address 0, so that its position moves from slice to
      // slice as an address does.
      if (origin == nullptr) origin = Builder(sweep).constant({});
      access.dtype = DType::U8;
    }
    SteppedInput input{reference.buffer != nullptr ? reference.buffer : origin,
                       reference.step * element_size(access.dtype), false};
    if (const auto shrunk = scratch.find(input.buffer); shrunk != scratch.end()) {
      const Layout& layout = shrunk->second->layout();
      input = {shrunk->second, layout.strides[0] * element_size(layout.dtype), true};
    }
    access.buffer = static_cast<int>(std::ranges::find(inputs, input) - inputs.begin());
    if (access.buffer == std::ssize(inputs)) inputs.push_back(input);
  }
  Vars buffers;
  Shape steps;
  Shape per_thread;
  for (const SteppedInput& input : inputs) {
    if (input.is_per_thread) per_thread.push_back(std::ssize(buffers));
    buffers.push_back(input.buffer);
    steps.push_back(input.bytes);
  }
  kernel_in(*slice.launch) = std::move(slice.kernel);
  slice.launch->set_inputs(buffers);
  slice.launch->set_attribute("steps", make_int_list(steps));
  if (!per_thread.empty()) slice.launch->set_attribute("per_thread", make_int_list(per_thread));
  slice.launch->move_before(sweep.block().end());
}

}  // namespace

SweepPlan::SweepPlan(LaunchSlice first, int64_t count, const StandIns& stand_ins)
    : count_(count), stand_ins_(&stand_ins) {
  slices_.push_back(std::move(first));
}

std::vector<std::pair<Var*, SweepPlan::BufferUse>> SweepPlan::buffer_uses() {
  std::vector<std::pair<Var*, BufferUse>> uses;
  for (LaunchSlice& slice : slices_) {
    for (const LaunchSlice::Reference& reference : slice.references()) {
      if (reference.buffer == nullptr) continue;
      const auto known = std::ranges::find(uses, reference.buffer, &std::pair<Var*, BufferUse>::first);
      BufferUse& use =
          known != uses.end() ? known->second : uses.emplace_back(reference.buffer, BufferUse()).second;
      if (use.references.empty() || use.references.back().first != &slice) ++use.launches;
      use.references.emplace_back(&slice, reference);
      use.is_written |= reference.writes;
    }
  }
  return uses;
}

bool SweepPlan::is_sound() {
  const auto any_launch = [&](auto holds) {
    return std::ranges::any_of(slices_, [&](const LaunchSlice& slice) { return holds(*slice.launch); });
  };
  // The first slice would commit before the last can fail.
  if (any_launch(commits) && any_launch([](const Node& launch) { return may_stop(kernel_in(launch)); }))
    return false;
  for (const auto& [buffer, use] : buffer_uses()) {
    if (!use.links_launches()) continue;
    const LaunchSlice::Reference& first = use.references[0].second;
    for (const auto& [slice, reference] : use.references) {
      if (reference.step != first.step || reference.access->dtype != first.access->dtype ||
          !stays_within_slice(slice->kernel, reference, count_, *stand_ins_))
        return false;
    }
  }
  return true;
}

bool SweepPlan::extend(Node& launch) {
  if (slices_.size() == most_sweep_stages) return false;
  const Kernel& kernel = kernel_in(launch);
  std::vector<std::pair<size_t, int64_t>> cuts;
  for (const auto& entry : buffer_uses()) {
    const int64_t step = entry.second.references[0].second.step;
    for_each_access(kernel, [&](const Access& access) {
      if (!entry.second.is_written || access.buffer == Access::no_buffer ||
          launch.input(access.buffer) != entry.first)
        return;
      for (size_t axis = 0; axis < kernel.kept; ++axis) {
        if (access.strides[axis] <= 0 || step <= 0 || step % access.strides[axis] != 0) continue;
        const std::pair cut(axis, step / access.strides[axis]);
        if (std::ranges::count(cuts, cut) == 0) cuts.push_back(cut);
      }
    });
  }
  for (const auto& [axis, run] : cuts) {
    std::optional<LaunchSlice> slice = LaunchSlice::of(launch, axis, run, count_);
    if (!slice) continue;
    slices_.push_back(std::move(*slice));
    if (is_sound()) return true;
    slices_.pop_back();
  }
  return false;
}

SweepPlan::Traffic SweepPlan::traffic() {
  Traffic traffic;
  for (const auto& [buffer, use] : buffer_uses()) {
    double bytes = 0;
    for (const auto& [slice, reference] : use.references) {
      if (use.links_launches() || reference.step == 0)
        bytes = std::max(bytes, bytes_touched_by(slice->kernel, *reference.access));
    }
    (use.links_launches() ? traffic.handed_on : traffic.shared) += bytes;
  }
  return traffic;
}

/// Allocates a replacement for the temporary with one slice for each thread. Null if it must stay whole.
Var* SweepPlan::shrink(Var& temporary, const BufferUse& use, int threads, Node& sweep) const {
  if (!use.links_launches() || !is_temporary(temporary) || users_of(temporary).size() != use.launches)
    return nullptr;
  const Layout& layout = temporary.layout();
  const LaunchSlice::Reference& first = use.references[0].second;
  const int64_t period = first.step * count_;
  if (!layout.is_dense() || layout.numel() % period != 0 || layout.dtype != first.access->dtype)
    return nullptr;
  const auto is_sum = [&](const auto& entry) {
    const int64_t offset = entry.second.access->offset;
    return offset > period && offset % period != 0;
  };
  if (stand_ins_->any() && std::ranges::any_of(use.references, is_sum)) return nullptr;
  const auto close_up = [&](int64_t& number) { number = number / period * first.step + number % period; };
  for (const auto& [slice, reference] : use.references) {
    Access& access = *reference.access;
    close_up(access.offset);
    for (int64_t& stride : access.strides) stride /= stride % period == 0 ? count_ : 1;
    access.jump /= access.jump % period == 0 ? count_ : 1;
  }
  // A power of two cannot be taken for a stand-in.
  const auto copies = static_cast<int64_t>(std::bit_ceil(static_cast<unsigned>(threads)));
  const Layout shrunk = Layout::contiguous(layout.dtype, {copies, layout.numel() / count_});
  Var* scratch = Builder(sweep).make(NodeKind::Allocate, {}, Type::tensor(shrunk));
  scratch->name = temporary.name;
  return scratch;
}

void SweepPlan::carry_out(int threads) {
  Node& last = *slices_.back().launch;
  Node& sweep = Builder(last, last.location).add(NodeKind::Sweep);
  sweep.set_attribute("slices", count_).set_attribute("threads", int64_t{threads}).add_block();
  VarMap scratch;
  for (const auto& [buffer, use] : buffer_uses()) {
    if (Var* shrunk = shrink(*buffer, use, threads, sweep)) scratch[buffer] = shrunk;
  }
  for (LaunchSlice& slice : slices_) install(slice, scratch, sweep);
  for (const auto& [temporary, shrunk] : scratch) temporary->node()->erase();
}

}  // namespace rushlight::core
