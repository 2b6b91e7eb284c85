#include "passes/lower/buffer_survey.h"

#include <algorithm>

#include "passes/node_effects.h"

namespace rushlight::core {

BufferSurvey::BufferSurvey(const Graph& graph) {
  number(graph);
  note_reads(graph, last_reads);
  for (const Node* node : graph.nodes()) {
    if (!node->is(NodeKind::Commit)) continue;
    std::vector<const Var*> values;
    trace_back(node->input(1), graph, values);
    if (std::ranges::any_of(values, [&](const Var* value) { return last_reads[value] > position_of(*node); }))
      continue;
    for (const Var* value : values) destinations_[value] = node->input(0);
  }
}

void BufferSurvey::number(const Block& block) {
  for (const Node* node : block.nodes()) {
    positions_.emplace(node, positions_.size());
    for (const auto& inner : node->blocks()) number(*inner);
  }
  positions_.emplace(&block.end(), positions_.size());
}

BufferSurvey::LastReads BufferSurvey::reads_within(const Block& block) const {
  LastReads reads;
  note_reads(block, reads);
  return reads;
}

void BufferSurvey::note_reads(const Block& block, LastReads& reads) const {
  for (const Node* node : block.nodes()) {
    for (const auto& inner : node->blocks()) note_reads(*inner, reads);
    if (holds_its_inputs(*node)) continue;
    for (size_t index = node->is(NodeKind::Commit) ? 1 : 0; index < node->inputs().size(); ++index)
      note_read(node->input(index), *node, reads);
  }
  for (const Var* result : block.results()) note_read(result, block.end(), reads);
}

void BufferSurvey::note_read(const Var* value, const Node& reader, LastReads& reads) const {
  size_t position = position_of(reader);
  for (const Block* block = reader.owner(); block != value->block(); block = block->owner()->owner()) {
    if (block->owner()->is(NodeKind::Loop)) position = end_of(*block->owner());
  }
  size_t& last = reads[value];
  last = std::max(last, position);
  if (value->node() == nullptr || !holds_its_inputs(*value->node())) return;
  for (const Var* held : value->node()->inputs()) note_read(held, reader, reads);
}

/// Lists the values that lead up to this one by writes within the block, and returns what those begin with.
const Var* BufferSurvey::trace_back(const Var* value, const Block& block, std::vector<const Var*>& values) {
  while (value->block() == &block && value->node() != nullptr) {
    const Node& node = *value->node();
    const size_t slot = std::ranges::find(node.outputs(), value) - node.outputs().begin();
    std::vector<const Var*> inside{value};
    const Var* before = node.is(NodeKind::Scatter) ? node.input(0) : nullptr;
    if (node.is(NodeKind::Loop) && trace_back(node.block().results()[slot + 1], node.block(), inside) ==
                                       node.block().parameters()[slot + 1])
      before = node.input(slot + 2);
    if (node.is(NodeKind::If)) {
      before = trace_back(node.block(0).results()[slot], node.block(0), inside);
      if (before != trace_back(node.block(1).results()[slot], node.block(1), inside)) before = nullptr;
    }
    if (before == nullptr) break;
    values.insert(values.end(), inside.begin(), inside.end());
    value = before;
  }
  return value;
}

}  // namespace rushlight::core
