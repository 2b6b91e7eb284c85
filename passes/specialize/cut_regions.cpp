#include "passes/specialize/cut_regions.h"

#include <algorithm>
#include <unordered_set>

#include "autograd/host_operator.h"
#include "passes/specialize/insert_profiling.h"
#include "runtime/facts/record.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

using NodeTest = bool (*)(const Node&);

bool has_run_any(const Node& node, NodeTest test) {
  return test(node) || std::ranges::any_of(node.blocks(), [&](const auto& block) {
           return runs_of(*block) != 0 && std::ranges::any_of(block->nodes(), [&](const Node* inner) {
                    return has_run_any(*inner, test);
                  });
         });
}

bool is_tensor_work(const Node& node) {
  if (!node.is(NodeKind::Operator)) return node.is(NodeKind::Call) || node.is(NodeKind::CallMethod);
  return node.op->role == Role::Compute || node.op->role == Role::Write || node.op->role == Role::Composite;
}

bool calls_host(const Node& node) { return node.is(NodeKind::Operator) && node.op->role == Role::Host; }

bool is_always_a_cut(const Node& node) {
  if (!node.is(NodeKind::Operator)) return false;
  if (calls_host(node)) return !why_opaque(*node.op).empty();
  const bool makes_tensor = !node.outputs().empty() && node.output()->type->is(TypeKind::Tensor);
  return node.op->role == Role::Effect || (node.op->role == Role::ReadsData && makes_tensor);
}

/// Gives a region's parameter the record of the value that is passed for it.
void inherit_record(const Var& argument, Var* parameter, Node& position) {
  const bool is_profiled = argument.node() != nullptr && is_profile(*argument.node());
  if (is_profiled) profile_value(parameter, position, argument.node()->payload);
}

/// A region can only append to the lists that it has made, so those that are not used yet are made after the
/// barrier.
void postpone_lists(const Node& barrier) {
  const std::vector<Node*> nodes = barrier.owner()->nodes();
  const auto after = std::find_if_not(std::ranges::find(nodes, &barrier) + 1, nodes.end(),
                                      [](const Node* node) { return is_profile(*node); });
  if (after == nodes.end()) return;
  const std::unordered_set<const Node*> later(after, nodes.end());
  const auto is_later = [&](const Use& use) {
    const Node* user = use.user;
    while (user->owner() != barrier.owner()) user = user->owner()->owner();
    return later.contains(user);
  };
  for (auto node = nodes.begin(); *node != &barrier; ++node) {
    if (!(*node)->is(NodeKind::ListConstruct) || (*node)->output()->uses().size() != 1) continue;
    Node& profile = *(*node)->output()->uses()[0].user;
    if (!is_profile(profile) || !std::ranges::all_of(profile.output()->uses(), is_later)) continue;
    (*node)->move_before(**after);
    profile.move_before(**after);
  }
}

class Cutter {
 public:
  Cutter(const Node& barrier, const RegionMaker& make_region)
      : barrier_(&barrier), cuts_host_calls_(has_run_any(barrier, calls_host)), make_region_(make_region) {}

  void cut(Block& block, uint64_t runs) {
    std::vector<Node*> stretch;
    for (Node* node : block.nodes()) {
      if (node->is(NodeKind::Constant) || (stretch.empty() && is_profile(*node))) continue;
      if (node != barrier_ && !has_run_any(*node, is_always_a_cut) &&
          !(cuts_host_calls_ && has_run_any(*node, calls_host))) {
        stretch.push_back(node);
        continue;
      }
      outline(std::exchange(stretch, {}), *node, runs);
      if (node == barrier_) barrier_ = nullptr;
      for (const auto& inner : node->blocks()) cut(*inner, runs_of(*inner).value_or(0));
      if (node->is(NodeKind::Operator) && node->op->role == Role::Composite) open_operator(*node);
    }
    outline(stretch, block.end(), runs);
  }

 private:
  /// Replaces the nodes by a region before `position`.
  void outline(const std::vector<Node*>& stretch, Node& position, uint64_t runs) {
    if (std::ranges::none_of(stretch, [](const Node* node) { return has_run_any(*node, is_tensor_work); }))
      return;
    auto graph = std::make_unique<Graph>();
    for (Node* node : stretch) node->move_before(graph->end());
    const std::vector<Node*> moved = graph->all_nodes();
    Node& region = Builder(position).add(NodeKind::Region);
    for (Node* node : stretch) {
      for (Var* output : node->outputs()) export_if_needed(output, *graph, region);
    }
    VarMap imported;
    for (Node* node : moved) {
      import_inputs(*node, *stretch.front(), region, imported);
      for (const auto& inner : node->blocks())
        import_inputs(inner->end(), *stretch.front(), region, imported);
    }
    Node& first = *graph->nodes().front();
    for (size_t index = 0; index < region.inputs().size(); ++index) {
      inherit_record(*region.input(index), graph->parameters()[index], first);
    }
    region.payload = make_region_(std::move(graph), runs);
  }

  static bool lies_in(const Block* block, const Graph& graph) {
    while (block->owner() != nullptr) block = block->owner()->owner();
    return block == &graph;
  }

  static void export_if_needed(Var* var, Graph& graph, Node& region) {
    Var* outside = nullptr;
    for (const Use use : std::vector(var->uses().begin(), var->uses().end())) {
      if (lies_in(use.user->owner(), graph)) continue;
      if (outside == nullptr) {
        outside = region.add_output(var->type);
        outside->name = var->name;
      }
      use.user->set_input(use.index, outside);
    }
    if (outside == nullptr) return;
    graph.add_result(var);
    // Later regions inherit the record from this node.
    if (is_profile(*var->node())) {
      Node& copy = profile_value(outside, region, var->node()->payload);
      region.move_before(copy);
    }
  }

  /// Constants are copied to before `first`, a node of the region's graph.
  static void import_inputs(Node& node, Node& first, Node& region, VarMap& imported) {
    Graph& graph = *first.owner();
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      Var* outside = node.input(index);
      if (lies_in(outside->block(), graph)) continue;
      Var*& inside = imported[outside];
      if (inside == nullptr && outside->constant() != nullptr) {
        inside = Builder(first).constant(*outside->constant(), outside->type);
      } else if (inside == nullptr) {
        inside = graph.add_parameter(outside->type, outside->name);
        region.add_input(outside);
      }
      node.set_input(index, inside);
    }
  }

  /// Part of the operator's script may still be worth specializing.
  void open_operator(Node& node) {
    std::unique_ptr<Graph> graph = copy_graph(node.op->body->graph());
    insert_profiling(*graph);
    node.kind = NodeKind::Region;
    node.payload = make_region_(std::move(graph), 0);
  }

  const Node* barrier_;
  // Whether to cut at every custom operator. What stopped one is likely to stop the next, and cutting them
  // one at a time would nest regions ever deeper.
  bool cuts_host_calls_;
  const RegionMaker& make_region_;
};

}  // namespace

void cut_regions(Graph& graph, const Node& barrier, uint64_t runs, const RegionMaker& make_region) {
  postpone_lists(barrier);
  Cutter(barrier, make_region).cut(graph, runs);
}

bool computes_on_tensors(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node* node) { return has_run_any(*node, is_tensor_work); });
}

}  // namespace rushlight::core
