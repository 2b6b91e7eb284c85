#include "passes/simplify/share_common_nodes.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

constexpr size_t most_repeated_steps = 8;

bool is_shareable(const Node& node) {
  if (node.is(NodeKind::Operator)) {
    return node.op->role == Role::Compute || node.op->role == Role::Pure || node.op->role == Role::ReadsData;
  }
  // A list that escapes has an identity. One that only operators use has none, since they only read it.
  if (node.is(NodeKind::ListConstruct))
    return std::ranges::all_of(node.output()->uses(),
                               [](const Use& use) { return use.user->is(NodeKind::Operator); });
  return node.is(NodeKind::Constant) || node.is(NodeKind::View) || node.is(NodeKind::Scatter) ||
         node.is(NodeKind::Allocate) || node.is(NodeKind::Size);
}

bool same_attribute(const std::pair<std::string, Value>& a, const std::pair<std::string, Value>& b) {
  if (a.first != b.first) return false;
  if (!a.second.is(Value::Tag::List) || !b.second.is(Value::Tag::List)) return identical(a.second, b.second);
  return std::ranges::equal(children_of(a.second), children_of(b.second), identical);
}

/// What a node's payload says of its work: a window's offset and layout, or a size.
Sizes numbers_in_payload(const Node& node) {
  if (node.is(NodeKind::Size)) return {node.payload_as<SizeValue>().size};
  if (!node.is(NodeKind::View) && !node.is(NodeKind::Scatter)) return {};
  const Window& window = Window::of(node);
  Sizes numbers{window.offset};
  for (const Sizes* part : {&window.layout.sizes, &window.layout.strides})
    numbers.insert(numbers.end(), part->begin(), part->end());
  return numbers;
}

struct SameWork {
  size_t operator()(const Node* node) const {
    size_t hash = std::hash<const void*>{}(node->op) + static_cast<size_t>(node->kind);
    for (const Var* input : node->inputs()) hash = hash * 31 + std::hash<const void*>{}(input);
    for (const auto& [key, value] : node->attributes) {
      for (const Value& item : value.is(Value::Tag::List) ? children_of(value) : std::span(&value, 1))
        hash = hash * 31 + hash_of(item);
    }
    // Allocations and views may differ in nothing else.
    for (const Var* output : node->outputs()) {
      if (!output->type->layout) continue;
      for (const Size size : output->layout().sizes) hash = hash * 31 + hash_of(size);
    }
    for (const Size size : numbers_in_payload(*node)) hash = hash * 31 + hash_of(size);
    return hash;
  }

  bool operator()(const Node* a, const Node* b) const {
    const auto same_layout = [](const Var* x, const Var* y) {
      return x->type->layout && y->type->layout ? same(x->layout(), y->layout())
                                                : !x->type->layout && !y->type->layout;
    };
    return a->kind == b->kind && a->op == b->op && a->inputs() == b->inputs() &&
           same(numbers_in_payload(*a), numbers_in_payload(*b)) &&
           std::ranges::equal(a->attributes, b->attributes, same_attribute) &&
           std::ranges::equal(a->outputs(), b->outputs(), same_layout);
  }
};

/// Undoes the sharing of a common prefix between two chains of scatters, such as the borders of two padded
/// tensors. Writing the prefix twice costs less than copying the whole shared tensor.
void unshare_beginning(Node& scatter) {
  const auto builds_on_it = [](const Use& use) { return use.user->is(NodeKind::Scatter) && use.index == 0; };
  const Var* base = scatter.input(0);
  if (!base->is_made_by(NodeKind::Scatter) || std::ranges::count_if(base->uses(), builds_on_it) == 1) return;
  std::vector<const Node*> steps;
  for (; base->is_made_by(NodeKind::Scatter) && steps.size() < most_repeated_steps;
       base = base->node()->input(0))
    steps.push_back(base->node());
  if (!base->is_made_by(NodeKind::Allocate)) return;
  Builder builder(scatter);
  VarMap copies;
  for (size_t index = steps.size(); index-- > 0;) builder.copy(*steps[index], copies);
  scatter.set_input(0, copies.at(scatter.input(0)));
}

/// `seen` has the nodes of the blocks around this one, and gets back to that.
void share_within(Block& block, std::unordered_set<const Node*, SameWork, SameWork>& seen) {
  std::vector<const Node*> own;
  for (Node* node : block.nodes()) {
    for (const auto& inner : node->blocks()) share_within(*inner, seen);
    if (!is_shareable(*node)) continue;
    const auto [earlier, is_new] = seen.insert(node);
    if (is_new) {
      own.push_back(node);
      continue;
    }
    for (size_t index = 0; index < node->outputs().size(); ++index) {
      node->output(index)->replace_uses_with((*earlier)->output(index));
    }
    node->erase();
  }
  for (const Node* node : own) seen.erase(node);
}

}  // namespace

void share_common_nodes(Graph& graph) {
  std::unordered_set<const Node*, SameWork, SameWork> seen;
  share_within(graph, seen);
  for (Node* node : graph.all_nodes()) {
    if (node->is(NodeKind::Scatter)) unshare_beginning(*node);
  }
}

}  // namespace rushlight::core
