#include "passes/host_calls.h"

#include "passes/node_effects.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

Var* rebuild(Var* var, size_t argument, Node& position, const VisitBase& replace) {
  if (var->node() == nullptr || !holds_its_inputs(*var->node()))
    return var->type->layout ? replace(var, argument) : var;
  VarMap map;
  Node& copy = Builder(position).copy(*var->node(), map);
  for (size_t index = 0; index < copy.inputs().size(); ++index)
    copy.set_input(index, rebuild(copy.input(index), argument, copy, replace));
  return copy.output();
}

}  // namespace

Vars rebuild_arguments(Node& call, const VisitBase& replace) {
  Vars arguments;
  for (size_t index = 0; index < call.op->schema.parameters.size(); ++index)
    arguments.push_back(rebuild(call.input(index), index, call, replace));
  return arguments;
}

void check_host_calls(Graph& graph) {
  bool has_called = false;
  for (const Node* node : graph.nodes()) {
    if (has_called && can_fail(*node)) {
      const char* kind = node->is(NodeKind::Scatter) ? "a write by index" : "a guard";
      throw HostCallAtRisk(fmt::format("{} can fail after it, and it must not run twice",
                                       node->op != nullptr ? node->op->schema.name : kind));
    }
    has_called |= node->is(NodeKind::AutoFunctionalized);
  }
}

}  // namespace rushlight::core
