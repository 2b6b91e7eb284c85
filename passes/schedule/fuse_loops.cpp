#include "passes/schedule/fuse_loops.h"

#include <algorithm>

#include "interpreter/machine.h"
#include "passes/launches.h"
#include "passes/loops.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"

namespace rushlight::core {
namespace {

/// A launch in which each operand moves as a whole. A buffer whose accesses take different steps is passed
/// twice.
struct SteppedLaunch {
  Node* node;
  Kernel kernel;
  Vars operands{};
  std::vector<Launch::Step> steps{};
};

std::optional<SteppedLaunch> with_steps(Node& node, const CountedLoop& loop) {
  const std::optional<std::vector<Linear>> steps = loop.steps_of(kernel_in(node));
  if (!steps || polls_for_interrupts(kernel_in(node))) return std::nullopt;
  SteppedLaunch launch{&node, kernel_in(node)};
  bool is_possible = true;
  const Linear* next = steps->data();
  for_each_access(launch.kernel, [&](Access& access) {
    const auto [first, step] = *next++;
    access.offset = first;
    is_possible &= access.buffer != Access::no_buffer || step.is(0);
    if (access.buffer == Access::no_buffer) return;
    Var* buffer = node.input(access.buffer);
    const Size bytes = step * element_size(access.dtype);
    size_t number = 0;
    while (number < launch.operands.size() &&
           !(launch.operands[number] == buffer && same(launch.steps[number].bytes, bytes)))
      ++number;
    access.buffer = static_cast<int>(number);
    if (number < launch.operands.size()) return;
    launch.operands.push_back(buffer);
    launch.steps.push_back({bytes});
  });
  const auto is_counter = [&](const Var* operand) { return operand == node.owner()->parameters()[0]; };
  is_possible &=
      launch.operands.size() < most_launch_operands && std::ranges::none_of(launch.operands, is_counter);
  return is_possible ? std::optional(std::move(launch)) : std::nullopt;
}

bool can_leave_loop(const Node& node, const CountedLoop& loop) {
  const auto is_steady = [&](Size size) { return loop.is_steady(size); };
  return node.is(NodeKind::Constant) ||
         (node.is(NodeKind::Allocate) && std::ranges::all_of(node.output()->layout().sizes, is_steady) &&
          std::ranges::all_of(node.output()->layout().strides, is_steady));
}

void fuse_loop(Node& node, const Tuning& tuning) {
  const std::optional<CountedLoop> loop = CountedLoop::of(node);
  if (!loop || !node.outputs().empty()) return;
  std::vector<SteppedLaunch> launches;
  std::vector<Node*> leaving;
  size_t operands = 0;
  for (Node* inner : node.block().nodes()) {
    std::optional<SteppedLaunch> launch =
        inner->is(NodeKind::Launch) ? with_steps(*inner, *loop) : std::nullopt;
    if (launch) {
      operands += launches.emplace_back(std::move(*launch)).operands.size() + 1;
    } else if (can_leave_loop(*inner, *loop)) {
      leaving.push_back(inner);
    } else if (inner != loop->binding) {
      return;
    }
  }
  if (operands > KernelLoop::most_operands) return;
  if (launches.empty()) return node.erase();
  for (Node* inner : leaving) inner->move_before(node);
  if (loop->binding != nullptr) loop->binding->erase();
  int64_t iterations = 1;
  for (SteppedLaunch& launch : launches) {
    iterations += iterations_of(launch.kernel);
    launch.node->set_inputs(launch.operands);
    kernel_in(*launch.node) = std::move(launch.kernel);
    launch.node->payload_as<Launch>().steps = std::move(launch.steps);
  }
  const auto payload = std::make_shared<KernelLoop>();
  payload->chunk_trips = std::clamp<int64_t>(KernelWatch::interval / iterations, 1, tuning.chunk_trips);
  payload->chunk_iterations = payload->chunk_trips * iterations;
  node.payload = payload;
}

}  // namespace

void fuse_loops(Graph& graph, const Tuning& tuning) {
  std::vector<Node*> loops = graph.all_nodes();
  std::erase_if(loops, [](const Node* node) { return !node->is(NodeKind::Loop); });
  for (size_t index = loops.size(); index-- > 0;) fuse_loop(*loops[index], tuning);
}

}  // namespace rushlight::core
