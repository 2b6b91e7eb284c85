#include "passes/specialize/loops/loop_survey.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/facts/record.h"
#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

/// A longer body gains nothing, and its chains of indices would be followed by deep recursion.
constexpr size_t most_nodes = 4096;

bool is_named(const Node& node, std::string_view name) {
  return node.is(NodeKind::Operator) && node.op->schema.name == name;
}

bool is_append(const Node& node) {
  return (is_named(node, "aten::append") || is_named(node, "aten::extend") || is_named(node, "aten::add_")) &&
         node.input(0)->type->is(TypeKind::List);
}

bool is_true(Var* var) { return var->constant() != nullptr && var->constant()->boolean(); }

std::optional<int64_t> constant_dim(const Node& view) {
  const Value* dim = view.input(1)->constant();
  return dim != nullptr && dim->is(Value::Tag::Int) ? std::optional(dim->integer()) : std::nullopt;
}

bool is_view_along_a_dim(const Node& node) {
  return (is_named(node, "aten::select") || is_named(node, "aten::slice")) &&
         node.input(0)->type->is(TypeKind::Tensor);
}

bool writes_arguments(const Operator& op) {
  return std::ranges::any_of(op.schema.parameters, &Parameter::written);
}

/// As `resize_` and `t_` do, which a window would not follow.
bool may_reshape(const Operator& op, std::unordered_set<const Operator*>& seen) {
  if (!seen.insert(&op).second) return false;
  if (op.role != Role::Composite)
    return op.role == Role::Host || (op.role == Role::Effect && writes_arguments(op));
  return std::ranges::any_of(op.body->graph().all_nodes(), [&](const Node* node) {
    return node->op != nullptr && node->is(NodeKind::Operator) && may_reshape(*node->op, seen);
  });
}

void free_carried_lists(Node& loop) {
  Block& body = loop.block();
  for (Node* node : body.all_nodes()) {
    if (is_append(*node) && !node->outputs().empty()) node->output()->replace_uses_with(node->input(0));
  }
  for (size_t index = loop.outputs().size(); index-- > 0;) {
    Var* const parameter = body.parameters()[index + 1];
    Var* const list = loop.input(index + 2);
    if (!list->type->is(TypeKind::List) || unprofiled(body.results()[index + 1]) != parameter) continue;
    const auto drop_input = [](Node& node, size_t at) {
      Vars inputs = node.inputs();
      inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(at));
      node.set_inputs(inputs);
    };
    drop_input(body.end(), index + 1);
    drop_input(loop, index + 2);
    parameter->replace_uses_with(list);
    loop.output(index)->replace_uses_with(list);
    body.erase_parameter(index + 1);
    loop.erase_output(index);
  }
}

}  // namespace

Var* unprofiled(Var* var) {
  while (var->node() != nullptr && is_profile(*var->node())) var = var->node()->input();
  return var;
}

std::optional<LoopSurvey> LoopSurvey::of(Node& loop) {
  const std::vector<Node*> nodes = loop.block().all_nodes();
  if (!is_true(loop.input(1)) || !is_true(loop.block().results()[0]) || nodes.size() > most_nodes)
    return std::nullopt;
  free_carried_lists(loop);
  LoopSurvey survey(loop);
  if (!std::ranges::all_of(nodes, [&](const Node* node) { return survey.note_writes(*node); }) ||
      !std::ranges::all_of(
          nodes, [&](Node* node) { return survey.note_indices(*node) || runs_of(*node->owner()) == 0; }))
    return std::nullopt;
  return survey;
}

bool LoopSurvey::is_inside(const Var& var) const {
  for (const Block* block = var.block(); block->owner() != nullptr; block = block->owner()->owner()) {
    if (block->owner() == loop_) return true;
  }
  return false;
}

/// Whether it was made here, and has only been appended to by the end of the loop.
bool LoopSurvey::is_private(const Var& list) const {
  if (!list.is_made_by(NodeKind::ListConstruct)) return false;
  const std::vector<Node*> nodes = loop_->owner()->nodes();
  const std::unordered_set<const Node*> later(std::ranges::find(nodes, loop_) + 1, nodes.end());
  for (std::vector<const Var*> names{&list}; !names.empty();) {
    const Var* name = names.back();
    names.pop_back();
    for (const auto& [user, index] : name->uses()) {
      const Node* outermost = user;
      while (outermost->owner() != loop_->owner()) outermost = outermost->owner()->owner();
      if (later.contains(outermost) || outermost->is(NodeKind::Return)) continue;
      if (is_named(*user, "rl::end_chunk")) continue;
      if (!is_profile(*user) && (!is_append(*user) || index != 0)) return false;
      names.insert(names.end(), user->outputs().begin(), user->outputs().end());
    }
  }
  return true;
}

bool LoopSurvey::note_writes(const Node& node) {
  if (node.is(NodeKind::Call) || node.is(NodeKind::CallMethod) || node.is(NodeKind::Region)) return false;
  if (node.is(NodeKind::SetAttr)) set_attributes_.push_back(node.attribute("name").string());
  if (!node.is(NodeKind::Operator)) return true;
  if (node.op->role == Role::Host || node.op->role == Role::Effect) return false;
  if (!writes_arguments(*node.op)) return true;
  Var* const first = unprofiled(node.input(0));
  if (first->type->is(TypeKind::Tensor)) {
    std::unordered_set<const Operator*> seen;
    return !may_reshape(*node.op, seen);
  }
  if (is_inside(*first))
    return first->is_made_by(NodeKind::ListConstruct) && node.op->role != Role::Composite;
  if (std::ranges::count(appended, first) > 0) return true;
  appended.push_back(first);
  return is_private(*first);
}

bool LoopSurvey::is_index_arithmetic(const Node& node) const {
  return !node.outputs().empty() && node.output()->type->is(TypeKind::Int) && node.blocks().empty() &&
         change_of(*node.output()) != Change::Other;
}

LoopSurvey::Change LoopSurvey::change_of(const Var& var) const {
  if (!is_inside(var) || var.constant() != nullptr) return Change::None;
  if (var.node() == nullptr) return &var == loop_->block().parameters()[0] ? Change::Steady : Change::Other;
  if (const auto known = changes_.find(&var); known != changes_.end()) return known->second;
  const Change change = find_change_of(*var.node(), var);
  return changes_[&var] = change;
}

/// Only nodes that cannot fail have a known change, so `in_trip` may run them at any time.
LoopSurvey::Change LoopSurvey::find_change_of(const Node& node, const Var& var) const {
  const auto of_input = [&](size_t index) { return change_of(*node.input(index)); };
  if (is_profile(node)) return of_input(0);
  if (node.is(NodeKind::GetAttr)) {
    const bool stays = of_input(0) == Change::None &&
                       std::ranges::count(set_attributes_, node.attribute("name").string()) == 0;
    return stays ? Change::None : Change::Other;
  }
  if (!var.type->is(TypeKind::Int)) return Change::Other;
  if (node.is(NodeKind::If) && node.outputs().size() == 1 && of_input(0) == Change::None)
    return std::max(change_of(*node.block(0).results()[0]), change_of(*node.block(1).results()[0]));
  const auto is_int = [](const Var* input) { return input->type->is(TypeKind::Int); };
  if (!std::ranges::all_of(node.inputs(), is_int)) return Change::Other;
  const auto of_product = [&](size_t a, size_t b) {
    return std::min(of_input(a), of_input(b)) == Change::None ? std::max(of_input(a), of_input(b))
                                                              : Change::Other;
  };
  if (is_named(node, "aten::add") || is_named(node, "aten::sub")) return std::max(of_input(0), of_input(1));
  if (is_named(node, "aten::mul")) return of_product(0, 1);
  if (is_named(node, "aten::neg")) return of_input(0);
  if (is_named(node, "aten::__derive_index")) return std::max(of_product(0, 2), of_input(1));
  return Change::Other;
}

Var* LoopSurvey::in_trip(Var* var, Var* trip, Builder& builder) const {
  VarMap known{{loop_->block().parameters()[0], trip}};
  const auto compute = [&](const auto& self, Var* wanted) -> Var* {
    if (!is_inside(*wanted)) return wanted;
    if (known.contains(wanted)) return known[wanted];
    const Node& node = *wanted->node();
    for (Var* input : node.inputs()) known[input] = self(self, input);
    if (is_profile(node)) return known[node.input()];
    if (!node.is(NodeKind::If)) return builder.copy(node, known).output();
    const Vars sides{self(self, node.block(0).results()[0]), self(self, node.block(1).results()[0])};
    Node& choice = builder.add(NodeKind::If, {known[node.input()]}, {wanted->type});
    for (Var* side : sides) choice.add_block().add_result(side);
    return choice.output();
  };
  return compute(compute, var);
}

/// False if the counter indexes something that cannot have a window.
bool LoopSurvey::note_indices(Node& node) {
  std::vector<Index> indices;
  const bool is_list = is_named(node, "aten::__getitem__") && node.input(0)->type->is(TypeKind::List);
  if (is_list) {
    indices = {{&node, 1, false}};
  } else if (is_view_along_a_dim(node)) {
    const bool is_slice = is_named(node, "aten::slice");
    indices = {{&node, 2, is_slice}};
    if (is_slice) indices.push_back({&node, 3, true});
  }
  const auto change = [&](const Index& index) { return change_of(*node.input(index.input)); };
  if (std::ranges::count(indices, Change::Steady, change) == 0) return true;
  const auto is_usable = [&](const Index& index) {
    return change(index) != Change::Other && node.input(index.input)->type->is(TypeKind::Int);
  };
  std::optional<int64_t> dim = is_list ? 0 : constant_dim(node);
  if (!dim || !std::ranges::all_of(indices, is_usable)) return false;

  // As in x[:, t], views along other dimensions may come first.
  Node* reader = &node;
  while (change_of(*reader->input(0)) != Change::None) {
    Var* view = reader->input(0);
    while (view->uses().size() == 1 && view->node() != nullptr && is_profile(*view->node()))
      view = view->node()->input();
    reader = view->node();
    if (view->uses().size() != 1 || reader == nullptr || !is_view_along_a_dim(*reader)) return false;
    const int64_t other = constant_dim(*reader).value_or(-1);
    if (other < 0 || *dim < 0 || (is_named(*reader, "aten::slice") && other == *dim)) return false;
    if (is_named(*reader, "aten::select") && other <= *dim) ++*dim;
  }
  const auto reads_it = [&](const Sequence& sequence) {
    return std::ranges::count(sequence.readers, reader) > 0;
  };
  if (std::ranges::any_of(sequences, reads_it)) return false;
  auto sequence = std::ranges::find_if(sequences, [&](const Sequence& known) {
    return unprofiled(known.whole) == unprofiled(reader->input(0)) && known.dim == *dim;
  });
  if (sequence == sequences.end()) sequence = sequences.insert(sequence, {reader->input(0), *dim});
  sequence->readers.push_back(reader);
  sequence->indices.insert(sequence->indices.end(), indices.begin(), indices.end());
  return true;
}

}  // namespace rushlight::core
