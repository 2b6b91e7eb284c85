#include "passes/schedule/slicing/sweep_plan.h"

#include <algorithm>

#include "interpreter/machine.h"
#include "passes/schedule/slicing/stalls.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// An input of a sliced launch. Accesses to one buffer that move differently each get their own.
struct SteppedInput {
  Var* buffer;
  Launch::Step step;

  friend bool operator==(const SteppedInput& a, const SteppedInput& b) {
    return a.buffer == b.buffer && same(a.step.bytes, b.step.bytes) &&
           a.step.is_per_thread == b.step.is_per_thread;
  }
};

/// Gives the slice's launch its kernel, inputs and steps. `scratch` has what replaces each shrunk temporary.
void install(LaunchSlice& slice, int64_t cells_per_slice, const VarMap& scratch, Node& sweep) {
  std::vector<SteppedInput> inputs;
  Var* origin = nullptr;
  for (const LaunchSlice::Reference& reference : slice.references()) {
    Access& access = *reference.access;
    if (reference.buffer == nullptr && reference.step.is(0)) continue;
    if (reference.buffer == nullptr) {
      // An access without a buffer gets a byte buffer at address 0, so that its position moves from slice to
      // slice as an address does.
      if (origin == nullptr) origin = Builder(sweep).constant({});
      access.dtype = DType::U8;
    }
    SteppedInput input{reference.buffer != nullptr ? reference.buffer : origin,
                       {reference.step * cells_per_slice * element_size(access.dtype), false}};
    if (const auto shrunk = scratch.find(input.buffer); shrunk != scratch.end()) {
      const SymbolicLayout& layout = shrunk->second->layout();
      input = {shrunk->second, {layout.strides[0] * element_size(layout.dtype), true}};
    }
    access.buffer = static_cast<int>(std::ranges::find(inputs, input) - inputs.begin());
    if (access.buffer == std::ssize(inputs)) inputs.push_back(input);
  }
  Vars buffers;
  auto& launch = slice.launch->payload_as<Launch>();
  for (const SteppedInput& input : inputs) {
    buffers.push_back(input.buffer);
    launch.steps.push_back(input.step);
  }
  launch.kernel = std::move(slice.kernel);
  slice.launch->set_inputs(buffers);
  slice.launch->move_before(sweep.block().end());
}

}  // namespace

SweepPlan::SweepPlan(LaunchSlice first, const Cells& cells) : cells_(cells) {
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
    if (!use.links_launches() || use.references.back().first != &slices_.back()) continue;
    const LaunchSlice::Reference& first = use.references[0].second;
    for (const auto& [slice, reference] : use.references) {
      if (!same(reference.step, first.step) || reference.access->dtype != first.access->dtype ||
          !stays_within_cell(slice->kernel, reference, cells_))
        return false;
    }
  }
  return true;
}

bool SweepPlan::extend(Node& launch) {
  if (slices_.size() == most_sweep_stages) return false;
  const Kernel& kernel = kernel_in(launch);
  std::vector<std::pair<size_t, Size>> cuts;
  for (const auto& entry : buffer_uses()) {
    const Size step = entry.second.references[0].second.step;
    for_each_access(kernel, [&](const Access& access) {
      if (access.buffer == Access::no_buffer || launch.input(access.buffer) != entry.first) return;
      for (size_t axis = 0; axis < kernel.kept; ++axis) {
        if (access.strides[axis].sample() <= 0 || step.sample() <= 0) continue;
        const std::optional<Size> run = exact_quotient(step, access.strides[axis]);
        const auto is_this = [&](const auto& cut) { return cut.first == axis && same(cut.second, *run); };
        if (run && std::ranges::none_of(cuts, is_this)) cuts.emplace_back(axis, *run);
      }
    });
  }
  for (const auto& [axis, run] : cuts) {
    std::optional<LaunchSlice> slice = LaunchSlice::of(launch, axis, run, cells_);
    if (!slice) continue;
    slices_.push_back(std::move(*slice));
    if (is_sound()) return true;
    slices_.pop_back();
  }
  return false;
}

SweepPlan::Traffic SweepPlan::traffic(double cache_bytes) {
  Traffic traffic;
  for (const auto& [buffer, use] : buffer_uses()) {
    // Accesses that start at different places are taken to be different parts of the buffer.
    struct Part {
      Size offset;
      const LaunchSlice* first;
      double bytes = 0;
      bool is_used_again = false;
    };
    std::vector<Part> parts;
    double shared = 0;
    double widest = 0;
    for (const auto& [slice, reference] : use.references) {
      const Access& access = *reference.access;
      const double bytes = bytes_touched_by(slice->kernel, access);
      if (reference.step.is(0)) {
        shared = std::max(shared, bytes);
        continue;
      }
      widest = std::max(widest, bytes);
      auto part =
          std::ranges::find_if(parts, [&](const Part& known) { return same(known.offset, access.offset); });
      if (part == parts.end()) {
        part = parts.insert(part, {access.offset, slice});
        if (!can_shrink(*buffer, use))
          traffic.stalls += fetching_stalls(slice->kernel, access, *buffer, cache_bytes);
      }
      part->bytes = std::max(part->bytes, bytes);
      part->is_used_again |= part->first != slice;
    }
    traffic.shared += shared;
    if (use.links_launches()) traffic.handed_on += widest;
    // What is only read saves half as much.
    for (const Part& part : parts)
      traffic.handed_on += !use.is_written && part.is_used_again ? part.bytes / 2 : 0;
  }
  return traffic;
}

bool SweepPlan::can_shrink(const Var& buffer, const BufferUse& use) {
  return use.links_launches() && is_temporary(buffer) && users_of(buffer).size() == use.launches;
}

/// Allocates a replacement for the temporary with one slice for each thread. Null if it must stay whole.
Var* SweepPlan::shrink(Var& temporary, const BufferUse& use, int threads, std::optional<int64_t>& room,
                       Node& sweep) const {
  if (!can_shrink(temporary, use)) return nullptr;
  const SymbolicLayout& layout = temporary.layout();
  const LaunchSlice::Reference& first = use.references[0].second;
  const Size period = first.step * cells_.count;
  const std::optional<Size> groups = exact_quotient(product_of_all(layout.sizes), period);
  if (!groups || !is_proven_dense(layout) || layout.dtype != first.access->dtype) return nullptr;
  const Size shrunk_period = first.step * cells_.per_slice;
  const Size elements = *groups * shrunk_period;
  if (room) {
    // A GPU's scatters work on global memory.
    const auto is_indexed = [](const auto& entry) { return entry.second.access->is_indexed(); };
    if (std::ranges::any_of(use.references, is_indexed)) return nullptr;
    if (!elements.is_constant() || elements.exact() > *room / element_size(layout.dtype)) return nullptr;
    *room -= elements.exact() * element_size(layout.dtype);
  }
  const auto close_up = [&](Size& stride) {
    if (const std::optional<Size> periods = exact_quotient(stride, period)) stride = *periods * shrunk_period;
  };
  for (const auto& [slice, reference] : use.references) {
    Access& access = *reference.access;
    const Division start = divide(access.offset, period);
    access.offset = start.quotient * shrunk_period + start.remainder;
    std::ranges::for_each(access.strides, close_up);
    close_up(access.jump);
  }
  const SymbolicLayout shrunk{layout.dtype, {threads, elements}, {elements, 1}};
  Var* scratch = Builder(sweep).make(NodeKind::Allocate, {}, Type::tensor(shrunk));
  scratch->name = temporary.name;
  return scratch;
}

Node& SweepPlan::carry_out(int threads, int64_t fewest_shared_cells, std::optional<int64_t> room) {
  Node& last = *slices_.back().launch;
  Node& sweep = Builder(last, last.location).add(NodeKind::Sweep);
  auto shape = std::make_shared<SweepShape>();
  shape->cells = cells_.count;
  shape->cells_per_slice = cells_.per_slice;
  shape->slice_length = cells_.slice_length();
  shape->threads = threads;
  shape->fewest_shared_cells = fewest_shared_cells;
  sweep.payload = std::move(shape);
  sweep.add_block();
  VarMap scratch;
  for (const auto& [buffer, use] : buffer_uses()) {
    if (Var* shrunk = shrink(*buffer, use, threads, room, sweep)) scratch[buffer] = shrunk;
  }
  for (LaunchSlice& slice : slices_) install(slice, cells_.per_slice, scratch, sweep);
  for (const auto& [temporary, shrunk] : scratch) temporary->node()->erase();
  return sweep;
}

}  // namespace rushlight::core
