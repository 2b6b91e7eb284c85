#include "passes/specialize/size_changes.h"

#include <algorithm>

#include "passes/call_sample.h"
#include "runtime/facts/record.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

template <class Items>
size_t position_among(const Items& items, const Var& var) {
  return std::ranges::find(items, &var) - items.begin();
}

/// What a value is in the sample call, if it is a constant or a part of an argument. Otherwise None.
Value value_in_call(const Var& var, const CallSample& call) {
  const Node* node = var.node();
  if (node == nullptr) return call.inputs[position_among(var.block()->parameters(), var)];
  if (var.constant() != nullptr) return *var.constant();
  const bool looks_up = node->op != nullptr && node->op->schema.name == "aten::__getitem__";
  const bool unpacks = node->is(NodeKind::TupleUnpack) || node->is(NodeKind::ListUnpack);
  const bool passes_on = node->is(NodeKind::Cast) || is_profile(*node);
  if (!looks_up && !unpacks && !passes_on && !node->is(NodeKind::ListConstruct) &&
      !node->is(NodeKind::TupleIndex))
    return {};
  Values inputs;
  for (const Var* input : node->inputs()) inputs.push_back(value_in_call(*input, call));
  if (node->is(NodeKind::ListConstruct)) return make_list(std::move(inputs));
  if (passes_on) return inputs[0];
  if (inputs[0].is(Value::Tag::Dict)) {
    const Value* found = inputs[0].dict().find(inputs[1]);
    return found != nullptr ? *found : Value();
  }
  if (!unpacks && !inputs[1].is(Value::Tag::Int)) return {};
  const size_t index = unpacks ? position_among(node->outputs(), var) : inputs[1].integer();
  return index < children_of(inputs[0]).size() ? children_of(inputs[0])[index] : Value();
}

}  // namespace

SizeChanges find_size_changes(const Graph& graph, const CallSample& call) {
  SizeChanges changes = SizeChanges::None;
  const auto consider = [&](const Observations& seen) {
    if (!seen.history.changed.empty() && seen.sizes.count() > 0)
      changes = std::max(changes, seen.sizes.keeps_changing() ? SizeChanges::Constant : SizeChanges::Some);
  };
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    Observations seen = observations_of(*graph.parameters()[index]);
    seen.add(call.inputs[index]);
    consider(seen);
  }
  for (const Node* node : graph.all_nodes()) {
    if (node->is(NodeKind::GetAttr)) consider(observations_of(*node->output()));
  }
  return changes;
}

OpenSizes find_open_sizes(const Graph& graph, const CallSample& call) {
  OpenSizes open;
  for (const Node* node : graph.nodes()) {
    if (node->op == nullptr || node->op->schema.name != "rl::check_exported_tensor") continue;
    const Value tensor = value_in_call(*node->input(0), call);
    const Value sizes = value_in_call(*node->input(3), call);
    if (!tensor.is_tensor() || std::ssize(children_of(sizes)) != tensor.tensor().rank()) continue;
    for (int64_t dim = 0; dim < tensor.tensor().rank(); ++dim) {
      if (identical(children_of(sizes)[dim], -1)) open[&tensor.tensor()].push_back(dim);
    }
  }
  return open;
}

}  // namespace rushlight::core
