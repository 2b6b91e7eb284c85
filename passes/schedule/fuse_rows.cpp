#include "passes/schedule/fuse_rows.h"

#include <algorithm>

#include "passes/schedule/slicing/sweep_plan.h"
#include "runtime/ir/hints.h"

namespace rushlight::core {
namespace {

/// One block of threads at most works on a row. Longer rows finish sooner in kernels that spread them.
constexpr int64_t longest_row = 32 << 10;
constexpr int64_t longest_of_few_rows = 8 << 10;
constexpr int64_t few_rows = 64;
/// Shorter rows would leave most of a warp idle.
constexpr int64_t shortest_row = 16;
constexpr size_t most_launches = 6;
/// For the temporaries of one row, which then lie in shared memory.
constexpr int64_t shared_bytes = 32 << 10;

bool may_join(const Node& launch) {
  const Kernel& kernel = kernel_in(launch);
  return !kernel.can_fail() && kernel.reduction != Reduction::Dot && !is_switched_off(launch, "fuse");
}

/// The sweep that has only this launch, if it reduces rows that lie along memory.
std::optional<SweepPlan> start_with(Node& launch) {
  const Kernel& kernel = kernel_in(launch);
  if (!may_join(launch) || kernel.reduction == Reduction::None || kernel.kept == 0) return std::nullopt;
  const Shape extents = samples_of(kernel.kept_extents());
  const size_t axis = std::ranges::max_element(extents) - extents.begin();
  const auto is_dense = [&](const Access& access) { return access.strides.back().is(1); };
  const Cells cells{kernel.extents[axis]};
  std::optional<LaunchSlice> slice = LaunchSlice::of(launch, axis, 1, cells);
  if (!slice || kernel.extents.size() == kernel.kept || std::ranges::none_of(kernel.inner.accesses, is_dense))
    return std::nullopt;
  const int64_t length = product_of_all(slice->kernel.extents).sample();
  if (length < shortest_row || length > (extents[axis] < few_rows ? longest_of_few_rows : longest_row))
    return std::nullopt;
  return SweepPlan(std::move(*slice), cells);
}

/// The launches have nothing between them but allocations and constants.
void fuse(std::span<Node* const> launches) {
  for (size_t next = 0; next < launches.size();) {
    const int64_t work = product_of_all(kernel_in(*launches[next]).extents).sample();
    std::optional<SweepPlan> plan = start_with(*launches[next++]);
    if (!plan) continue;
    const auto is_similar = [&](const Node& launch) {
      return may_join(launch) && product_of_all(kernel_in(launch).extents).sample() / 2 <= work;
    };
    while (next < launches.size() && plan->slices().size() < most_launches && is_similar(*launches[next]) &&
           plan->extend(*launches[next]))
      ++next;
    if (plan->slices().size() > 1) plan->carry_out(1, 0, shared_bytes);
  }
}

void fuse_in(const Block& block) {
  std::vector<std::vector<Node*>> runs(1);
  for (Node* node : block.nodes()) {
    for (const auto& inner : node->blocks()) {
      if (kernels_of_loop(*node).empty()) fuse_in(*inner);
    }
    if (node->is(NodeKind::Launch)) {
      runs.back().push_back(node);
    } else if (!node->is(NodeKind::Allocate) && !node->is(NodeKind::Constant)) {
      runs.emplace_back();
    }
  }
  for (const std::vector<Node*>& launches : runs) fuse(launches);
}

}  // namespace

void fuse_rows(Graph& graph, const Backend& backend) {
  if (backend.is_for_accelerator()) fuse_in(graph);
}

}  // namespace rushlight::core
