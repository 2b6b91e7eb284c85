#include "passes/lower/hoist_from_loops.h"

#include <algorithm>
#include <unordered_set>

#include "passes/launches.h"
#include "passes/loops.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/kernel_watch.h"

namespace rushlight::core {
namespace {

/// The results of all trips may take this many times the memory of the operands that differ from trip to
/// trip.
constexpr double most_growth_by_batching = 16;

class Hoister {
 public:
  explicit Hoister(Node& loop) : loop_(loop), body_(loop.block()), counted_(CountedLoop::of(loop)) {
    for (const Node* node : body_.all_nodes()) {
      for (size_t index = 0; index < node->inputs().size(); ++index) {
        const bool writes = node->is(NodeKind::Launch) ? node->payload_as<Launch>().writes(index)
                                                       : node->is(NodeKind::NativeLaunch);
        if (writes) ++writers_[node->input(index)];
      }
    }
  }

  void run() {
    const CountedLoop any_loop{depth_of(body_)};
    std::vector<Node*> batchable;
    for (Node* node : body_.nodes()) {
      if (node->is(NodeKind::Constant)) node->move_before(loop_);
      if (!node->is(NodeKind::Launch) || !is_independent(*node)) continue;
      const auto reads_batch = [&](const Var* input) { return batched_.contains(input); };
      if (any_loop.steps_of(kernel_in(*node)) && std::ranges::none_of(node->inputs(), reads_batch)) {
        hoist(*node);
      } else if (may_batch(*node)) {
        batchable.push_back(node);
        for (Var* result : results_of(*node)) batched_.insert(result);
      }
    }
    for (Node* launch : those_worth_batching(batchable)) batch(*launch);
  }

 private:
  static Vars results_of(const Node& launch) {
    Vars results;
    for (size_t index = 0; index < launch.inputs().size(); ++index) {
      if (launch.payload_as<Launch>().writes(index)) results.push_back(launch.input(index));
    }
    return results;
  }

  /// Whether the launch reads nothing that the loop changes, and alone fills temporaries of the trip.
  bool is_independent(const Node& launch) const {
    if (may_stop(kernel_in(launch)) || kernel_in(launch).scatters()) return false;
    for (size_t index = 0; index < launch.inputs().size(); ++index) {
      const Var& input = *launch.input(index);
      const bool is_fit =
          launch.payload_as<Launch>().writes(index)
              ? input.block() == &body_ && is_temporary(input) && writers_.at(&input) == 1 &&
                    is_steady(input.layout())
              : batched_.contains(&input) || (input.block() != &body_ && !writers_.contains(&input));
      if (!is_fit) return false;
    }
    return true;
  }

  bool is_steady(const SymbolicLayout& layout) const {
    const auto is_outside = [&](Size size) { return depth_of(size) < depth_of(body_); };
    return std::ranges::all_of(layout.sizes, is_outside) && std::ranges::all_of(layout.strides, is_outside);
  }

  void hoist(Node& launch) {
    for (const Var* result : results_of(launch)) {
      writers_.erase(result);
      result->node()->move_before(loop_);
    }
    launch.move_before(loop_);
  }

  bool may_batch(const Node& launch) const {
    const auto is_dense = [](const Var* result) { return is_proven_dense(result->layout()); };
    return counted_ && counted_->binding != nullptr && surely(counted_->trips > 0) &&
           !kernel_in(launch).tiling && counted_->steps_of(kernel_in(launch)) &&
           std::ranges::all_of(results_of(launch), is_dense);
  }

  /// Only a product gains, by reading its weights once. Anything else is better fused into the trip.
  bool gains_by_batching(const Node& launch) const {
    const Kernel& kernel = kernel_in(launch);
    if (kernel.reduction != Reduction::Dot) return false;
    double moving = 0;
    int steady = 0;
    for (const Access& access : kernel.inner.accesses) {
      if (counted_->is_steady(access.offset) && !batched_.contains(launch.input(access.buffer))) {
        ++steady;
      } else {
        moving += bytes_touched_by(kernel, access);
      }
    }
    return steady == 1 &&
           bytes_touched_by(kernel, kernel.outer.accesses.back()) <= most_growth_by_batching * moving;
  }

  std::vector<Node*> those_worth_batching(std::vector<Node*> launches) const {
    std::unordered_set<const Var*> needed;
    for (size_t index = launches.size(); index-- > 0;) {
      const Node& launch = *launches[index];
      if (gains_by_batching(launch) || std::ranges::any_of(results_of(launch), [&](const Var* result) {
            return needed.contains(result);
          })) {
        needed.insert(launch.inputs().begin(), launch.inputs().end());
      } else {
        launches[index] = nullptr;
      }
    }
    std::erase(launches, nullptr);
    return launches;
  }

  /// Gives the temporary a row for each trip.
  void widen(Var& buffer) const {
    SymbolicLayout layout = buffer.layout();
    const Size row = layout.numel();
    for (const Node* user : users_of(buffer)) {
      for_each_access(kernel_in(*user), [&](Access& access) {
        if (access.buffer != Access::no_buffer && user->input(access.buffer) == &buffer)
          access.offset += row * counted_->counter;
      });
    }
    layout.sizes.insert(layout.sizes.begin(), counted_->trips);
    layout.strides.insert(layout.strides.begin(), row);
    buffer.type = Type::tensor(layout);
  }

  void batch(Node& launch) {
    for (Var* result : results_of(launch)) widen(*result);
    Kernel& kernel = kernel_in(launch);
    const std::vector<Linear> steps = *counted_->steps_of(kernel);
    const Linear* step = steps.data();
    for_each_access(kernel, [&](Access& access) {
      access.offset = step->rest;
      access.strides.insert(access.strides.begin(), (step++)->factor);
    });
    kernel.extents.insert(kernel.extents.begin(), counted_->trips);
    ++kernel.kept;
    simplify_axes(kernel);
    hoist(launch);
  }

  Node& loop_;
  Block& body_;
  std::optional<CountedLoop> counted_;
  std::unordered_map<const Var*, int> writers_;
  std::unordered_set<const Var*> batched_;  // The results of launches that could be batched.
};

}  // namespace

void hoist_from_loops(Graph& graph) {
  const std::vector<Node*> nodes = graph.all_nodes();
  // Inner loops first, so that what leaves one may leave the next too.
  for (size_t index = nodes.size(); index-- > 0;) {
    if (nodes[index]->is(NodeKind::Loop)) Hoister(*nodes[index]).run();
  }
}

}  // namespace rushlight::core
