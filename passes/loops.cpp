#include "passes/loops.h"

#include <algorithm>

#include "runtime/facts/size_binding.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

bool is_constant_true(const Var* var) {
  return var->constant() != nullptr && identical(*var->constant(), true);
}

}  // namespace

std::vector<const Node*> with_nested_nodes(const Node& node) {
  std::vector<const Node*> nodes{&node};
  for (const auto& block : node.blocks()) {
    const std::vector<Node*> inside = block->all_nodes();
    nodes.insert(nodes.end(), inside.begin(), inside.end());
  }
  return nodes;
}

bool has_counted_trips(const Node& loop) {
  const Value* most = loop.input(0)->constant();
  return is_constant_true(loop.input(1)) && is_constant_true(loop.block().results()[0]) &&
         (most == nullptr || most->integer() != INT64_MAX);
}

std::optional<CountedLoop> CountedLoop::of(const Node& loop) {
  if (!has_counted_trips(loop)) return std::nullopt;
  CountedLoop counted{depth_of(loop.block())};
  for (const Use& use : loop.block().parameters()[0]->uses()) {
    if (use.user->is(NodeKind::BindSizes)) counted.binding = use.user;
  }
  if (counted.binding == nullptr) return counted;
  const auto& binding = counted.binding->payload_as<SizeBinding>();
  const auto is_checked_here = [&](const SizeSpace::Guard& guard) {
    return stage_of(guard.size) == binding.stage;
  };
  if (std::ranges::any_of(binding.space->guards(), is_checked_here)) return std::nullopt;
  counted.counter = binding.sources[0][0];
  counted.trips = binding.space->atom(atoms_of(counted.counter)[0]).trips->simplified();
  return counted;
}

bool CountedLoop::is_steady(Size size) const { return depth_of(size) < depth; }

std::optional<std::vector<Linear>> CountedLoop::steps_of(const Kernel& kernel) const {
  const auto are_steady = [&](const Sizes& sizes) {
    return std::ranges::all_of(sizes, [&](Size size) { return is_steady(size); });
  };
  bool is_regular = are_steady(kernel.extents) && (!kernel.tiling || is_steady(kernel.tiling->depth));
  std::vector<Linear> steps;
  for_each_access(kernel, [&](const Access& access) {
    const std::optional<Linear> linear = is_steady(access.offset) ? Linear{access.offset, 0}
                                         : binding != nullptr     ? in_steps_of(access.offset, counter)
                                                                  : std::nullopt;
    is_regular &= linear && are_steady(access.strides) && are_steady({access.jump, access.limit});
    if (linear) steps.push_back(*linear);
  });
  return is_regular ? std::optional(std::move(steps)) : std::nullopt;
}

double usual_runs_of(const Block& block, double usual_trips) {
  const Node* node = block.owner();
  if (node == nullptr) return 1;
  double trips = node->is(NodeKind::Loop) ? usual_trips : 1;
  if (node->is(NodeKind::Loop) && has_counted_trips(*node)) {
    const Var& count = *node->input(0);
    if (count.constant() != nullptr) trips = static_cast<double>(count.constant()->integer());
    if (count.is_made_by(NodeKind::Size))
      trips = static_cast<double>(count.node()->payload_as<SizeValue>().size.sample());
  }
  return std::max(trips, 1.0) * usual_runs_of(*node->owner(), usual_trips);
}

}  // namespace rushlight::core
