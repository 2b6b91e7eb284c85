#include "api/report/profile_table.h"

#include <algorithm>

#include "api/report/inventory.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

/// Whether the node computes on tensors, or is control flow around nodes that do.
bool is_worth_a_row(const Node& node) {
  const auto is_tensor = [](const Var* var) { return var->type->is(TypeKind::Tensor); };
  if (!node.is(NodeKind::Operator) || node.op->role == Role::Raise)
    return !node.blocks().empty() || node.callee != nullptr;
  return std::ranges::any_of(node.outputs(), is_tensor) || node.op->role == Role::Host ||
         node.op->role == Role::ReadsData;
}

std::string facts_of(const Vars& vars) {
  std::string text;
  for (const Var* var : vars) {
    const Observations seen = observations_of(*var);
    std::string facts = seen.layout             ? to_string(*seen.layout)
                        : seen.latest.is_none() ? ""
                                                : describe(seen.latest);
    if (seen.sizes.varies() || seen.values.varies() || seen.dtypes.varies()) facts += " varies";
    if (seen.nones > 0) facts += fmt::format(" None {} times", seen.nones);
    if (seen.undefined > 0) facts += fmt::format(" undefined {} times", seen.undefined);
    if (!facts.empty())
      text += (text.empty() ? "" : "; ") + (var->name.empty() ? "" : var->name + ": ") + facts;
  }
  return text;
}

/// Says whether it has added anything.
bool add_counts(const Block& block, size_t depth, SourceLines& lines, Document::Table& table) {
  const uint64_t runs = runs_of(block).value_or(0);
  const size_t rows = table.rows.size();
  for (const Node* node : block.nodes()) {
    if (runs == 0 || !is_worth_a_row(*node)) continue;
    std::string what = std::string(2 * depth, ' ') + operator_name(*node);
    const auto runs_in = [&](size_t index) { return runs_of(node->block(index)).value_or(0); };
    if (node->is(NodeKind::If)) what += fmt::format(" (then {}, else {})", runs_in(0), runs_in(1));
    if (node->is(NodeKind::Loop)) what += fmt::format(" ({} trips)", runs_in(0));
    table.rows.push_back({std::to_string(runs), what, facts_of(node->outputs()), lines.name(node->location)});
    bool holds_work = node->blocks().empty() || node->is(NodeKind::Loop);
    for (const auto& inner : node->blocks()) holds_work |= add_counts(*inner, depth + 1, lines, table);
    // Checks of arguments would crowd out the rest.
    if (!holds_work && (runs_in(0) == 0 || runs_in(1) == 0)) table.rows.pop_back();
  }
  return table.rows.size() > rows;
}

}  // namespace

Document::Table profile_table(const Graph& graph, SourceLines& lines) {
  Document::Table table{{">runs", "node", "gives", "source"}};
  if (const std::string facts = facts_of(graph.parameters()); !facts.empty())
    table.rows.push_back({std::to_string(runs_of(graph).value_or(0)), "inputs", facts, ""});
  add_counts(graph, 0, lines, table);
  return table;
}

}  // namespace rushlight::core
