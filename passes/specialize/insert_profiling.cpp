#include "passes/specialize/insert_profiling.h"

#include "runtime/facts/record.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

bool is_worth_profiling(const Var& var) {
  const TypeKind kind = var.type->kind;
  const bool is_fixed = kind == TypeKind::None || kind == TypeKind::Never || kind == TypeKind::Class ||
                        kind == TypeKind::Device;
  return !is_fixed && !var.uses().empty() && var.constant() == nullptr &&
         !var.is_made_by(NodeKind::Uninitialized);
}

void profile_all(const Vars& vars, Node& position) {
  for (Var* var : vars) {
    if (is_worth_profiling(*var)) profile_value(var, position, std::make_shared<Record>());
  }
}

void profile_block(Block& block) {
  std::vector<Node*> nodes = block.nodes();
  nodes.push_back(&block.end());
  Builder(*nodes[0]).add(NodeKind::Profile).payload = std::make_shared<Record>();
  profile_all(block.parameters(), *nodes[0]);
  for (size_t index = 0; index + 1 < nodes.size(); ++index) {
    for (const auto& inner : nodes[index]->blocks()) profile_block(*inner);
    profile_all(nodes[index]->outputs(), *nodes[index + 1]);
  }
}

}  // namespace

Node& profile_value(Var* var, Node& position, std::shared_ptr<Payload> record) {
  const NodeKind kind = var->type->is(TypeKind::Tensor) ? NodeKind::Profile : NodeKind::ProfileValue;
  Node& node = Builder(position).add(kind, {}, {var->type});
  node.payload = std::move(record);
  node.output()->name = var->name;
  var->replace_uses_with(node.output());
  node.add_input(var);
  return node;
}

void remove_profiling(Graph& graph) {
  for (Node* node : graph.all_nodes()) {
    if (!is_profile(*node)) continue;
    if (!node->inputs().empty()) node->output()->replace_uses_with(node->input());
    node->erase();
  }
}

void insert_profiling(Graph& graph) {
  remove_profiling(graph);
  profile_block(graph);
}

}  // namespace rushlight::core
