#include "passes/schedule/group_launches.h"

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/accelerator.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

bool runs_on_device(const Node& node) {
  return node.is(NodeKind::Launch) || node.is(NodeKind::NativeLaunch) || node.is(NodeKind::Sweep) ||
         !kernels_of_loop(node).empty();
}

/// Whether a launch that comes before this node may be moved after it.
bool lets_launches_pass(const Node& node) {
  if (node.is(NodeKind::Operator)) return node.op->role == Role::Pure || node.op->role == Role::Container;
  // An rl::BindSizes may move a block of the arena, or give it to other temporaries.
  return !writes_state(node) && node.blocks().empty() && !node.is(NodeKind::BindSizes);
}

/// Collects the nodes of one rl::Replay.
class Group {
 public:
  void add(Node& node) {
    using enum Replay::Task::Kind;
    Replay::Task task{node.is(NodeKind::Launch)         ? Launch
                      : node.is(NodeKind::NativeLaunch) ? Native
                      : node.is(NodeKind::Sweep)        ? Sweep
                                                        : Loop};
    if (task.kind == Sweep) task.count = node.payload_as<SweepShape>().cells;
    if (task.kind == Loop) set_trips(node.input(0), task);
    for (const Node* launch : node.blocks().empty() ? std::vector{&node} : node.block().nodes())
      add_launch(*launch, task);
    work_->tasks.push_back(std::move(task));
    nodes_.push_back(&node);
  }

  void finish(Node& position, Backend& backend) {
    if (nodes_.empty()) return;
    backend.compile_replay(*work_);
    Builder(position).add(NodeKind::Replay, inputs_).payload = work_;
    for (Node* node : nodes_) node->erase();
    *this = {};
  }

 private:
  size_t input_for(Var* var, bool is_written) {
    const auto [known, is_new] = positions_.try_emplace(var, inputs_.size());
    if (is_new) {
      inputs_.push_back(var);
      work_->inputs.push_back(
          {.is_number = !var->type->is(TypeKind::Tensor) && !var->type->is(TypeKind::None)});
    }
    work_->inputs[known->second].is_written |= is_written;
    return known->second;
  }

  void set_trips(Var* trips, Replay::Task& task) {
    if (const Value* constant = trips->constant()) {
      task.count = constant->integer();
    } else {
      task.trips_input = input_for(trips, false);
    }
  }

  void add_launch(const Node& node, Replay::Task& task) {
    const auto launch = std::dynamic_pointer_cast<const Launch>(node.payload);
    if (launch) task.launches.push_back(launch);
    if (!launch) task.native = std::static_pointer_cast<const NativeLaunch>(node.payload);
    std::vector<size_t>& operands = task.operands.emplace_back();
    for (Var* input : node.inputs()) {
      const size_t buffer = operands.size();
      operands.push_back(
          input_for(input, launch ? launch->writes(buffer) : buffer >= task.native->kernel.operands.size()));
    }
  }

  std::shared_ptr<Replay> work_ = std::make_shared<Replay>();
  Vars inputs_;
  std::unordered_map<const Var*, size_t> positions_;
  std::vector<Node*> nodes_;
};

void group_in(Block& block, Backend& backend) {
  Group group;
  for (Node* node : block.nodes()) {
    if (runs_on_device(*node)) {
      group.add(*node);
      continue;
    }
    if (!lets_launches_pass(*node)) group.finish(*node, backend);
    for (const auto& inner : node->blocks()) group_in(*inner, backend);
  }
  group.finish(block.end(), backend);
}

}  // namespace

void group_launches(Graph& graph, Backend& backend) {
  if (backend.is_for_accelerator()) group_in(graph, backend);
}

}  // namespace rushlight::core
