#include "frontend/formats/exported/relax_views.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "runtime/ir/function.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/operator.h"

namespace rushlight::core::exported {
namespace {

using VarSet = std::unordered_set<const Var*>;

bool may_hold_tensors(const Type& type) {
  return type.is(TypeKind::Tensor) || type.is(TypeKind::Any) ||
         std::ranges::any_of(type.parts, [](const TypePtr& part) { return may_hold_tensors(*part); });
}

Vars written_by(const Node& node) {
  if (node.op == nullptr || node.inputs().empty()) return {};
  const Schema& schema = node.op->schema;
  // An operator in script does not annotate the parameters that it writes, so go by its name.
  if ((schema.name.ends_with('_') && !schema.name.ends_with("__")) || schema.name == "rl::write_back")
    return {node.input(0)};
  Vars written;
  for (size_t index = 0; index < schema.parameters.size(); ++index) {
    const Parameter& parameter = schema.parameters[index];
    if (parameter.written || parameter.name == "out") written.push_back(node.input(index));
  }
  return written;
}

/// Finds all the values whose memory a value may share. It is conservative: when in doubt, it assumes
/// aliasing.
class AliasTracer {
 public:
  /// Adds `start` and everything that it may alias to `found`.
  void trace(const Var* start, VarSet& found) {
    for (std::vector<const Var*> pending{start}; !pending.empty();) {
      const Var* var = pending.back();
      pending.pop_back();
      if (!may_hold_tensors(*var->type) || !found.insert(var).second) continue;
      const Node* maker = var->node() != nullptr ? var->node() : var->block()->owner();
      if (maker != nullptr) std::ranges::copy(sources_of(*maker), std::back_inserter(pending));
      if (var->type->is(TypeKind::Tensor)) continue;
      // A container also holds whatever is put into it later.
      for (const Use& use : var->uses()) {
        if (std::ranges::count(written_by(*use.user), var) > 0)
          std::ranges::copy(use.user->inputs(), std::back_inserter(pending));
      }
    }
  }

 private:
  Vars sources_of(const Node& node) {
    Vars sources = node.inputs();
    for (const auto& block : node.blocks()) std::ranges::copy(block->results(), std::back_inserter(sources));
    if (node.op == nullptr) return sources;
    switch (node.op->role) {
      case Role::Compute: return {};
      case Role::View:
      case Role::Write: return {node.input(0)};
      case Role::Composite: return returned_by(node.op->body->graph(), sources);
      default: return sources;
    }
  }

  Vars returned_by(const Graph& body, const Vars& arguments) {
    const Nesting nesting;
    const auto [entry, is_new] = traced_bodies_.try_emplace(&body);
    VarSet& known = entry->second;
    if (is_new) {
      // A conservative answer while the body is being traced, in case it is recursive.
      known.insert(body.parameters().begin(), body.parameters().end());
      VarSet found;
      for (const Var* result : body.results()) trace(result, found);
      known = std::move(found);
    }
    Vars returned;
    for (size_t index = 0; index < arguments.size(); ++index) {
      if (known.contains(body.parameters().at(index))) returned.push_back(arguments[index]);
    }
    return returned;
  }

  std::unordered_map<const Graph*, VarSet> traced_bodies_;
};

}  // namespace

void relax_views(Graph& graph) {
  AliasTracer tracer;
  Vars untraced;  // Tracing compiles operators' bodies, which a graph without views can do without.
  VarSet written;
  std::vector<Node*> nodes = graph.all_nodes();
  std::ranges::reverse(nodes);
  for (Node* node : nodes) {
    std::ranges::copy(written_by(*node), std::back_inserter(untraced));
    if (node->op == nullptr || node->op->role != Role::View || node->op->schema.name != "aten::view")
      continue;
    for (const Var* target : std::exchange(untraced, {})) tracer.trace(target, written);
    VarSet viewed;
    if (!written.empty()) tracer.trace(node->input(0), viewed);
    if (std::ranges::none_of(viewed, [&](const Var* var) { return written.contains(var); }))
      node->op = &the_operator("aten::reshape");
  }
}

}  // namespace rushlight::core::exported
