#include "runtime/ir/gradient_queries.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

/// Whether the node is an operator with this flag, which may be true.
bool may_be_set(const Node& node, std::string_view name) {
  for (size_t index = 0; node.is(NodeKind::Operator) && index < node.op->schema.parameters.size(); ++index) {
    const Value* flag = node.input(index)->constant();
    if (node.op->schema.parameters[index].name == name && (flag == nullptr || !identical(*flag, false)))
      return true;
  }
  return false;
}

std::vector<Node*> nodes_if_valid(const Function& function) try {
  return function.graph().all_nodes();
} catch (const Error&) {
  return {};  // A call raises this again if it is ever reached.
}

bool asks_for_gradients(const Node& node) {
  if (!node.is(NodeKind::Operator)) return false;
  if (may_be_set(node, "requires_grad")) return true;
  // Inference code switches the mode off without wanting a tape.
  return std::ranges::count(std::array{"aten::grad", "aten::backward", "prim::grad", "aten::retain_grad",
                                       "aten::requires_grad_"},
                            node.op->schema.name) > 0;
}

bool applies(const Node& node, std::string_view name) {
  return node.is(NodeKind::Operator) && node.op->schema.name == name;
}

/// `no_grad` reads the mode on entering and restores it on leaving, which says nothing of what the model
/// wants.
bool manages_mode(const Function& function) {
  return function.schema().name == "__enter__" || function.schema().name == "__exit__";
}

/// torch.nn's transformer modules take these paths unless their input or one of their own parameters wants a
/// gradient.
bool is_fast_path(const Node* node) {
  return applies(*node, "aten::_native_multi_head_attention") ||
         applies(*node, "aten::_transformer_encoder_layer_fwd") ||
         applies(*node, "aten::_nested_tensor_from_mask");
}

struct ParameterCounts {
  size_t marked = 0;
  size_t unmarked = 0;
};

ParameterCounts count_parameters(const Value& root) {
  ParameterCounts counts;
  std::unordered_set<const Counted*> visited;
  for (std::vector<const Value*> pending{&root}; !pending.empty();) {
    const Value& owner = *pending.back();
    pending.pop_back();
    if (!owner.is(Value::Tag::Object) || !visited.insert(owner.counted()).second) continue;
    for (size_t slot = 0; const Value& held : children_of(owner)) {
      pending.push_back(&held);
      if (owner.object().type()->fields[slot++].role == Type::Field::Role::Parameter && held.is_tensor())
        ++(held.tensor().is_marked ? counts.marked : counts.unmarked);
    }
  }
  return counts;
}

bool observes_gradients(const Node& node) {
  if (applies(node, "prim::requires_grad") || applies(node, "aten::is_leaf")) return true;
  const auto restores = [](const Use& use) { return applies(*use.user, "aten::set_grad_enabled"); };
  return applies(node, "aten::is_grad_enabled") && !std::ranges::all_of(node.output()->uses(), restores);
}

bool writes_first_argument(const Node& node) {
  return node.is(NodeKind::Operator) && !node.op->schema.parameters.empty() &&
         node.op->schema.parameters[0].written;
}

/// Whether it assigns an attribute that may hold a tensor, or writes to one or to what that holds.
bool may_keep_tensor(const Node& node) {
  if (node.is(NodeKind::SetAttr)) {
    const Type& type = *node.input(1)->type;
    return !type.is(TypeKind::Int) && !type.is(TypeKind::Float) && !type.is(TypeKind::Bool);
  }
  if (!writes_first_argument(node)) return false;
  const Node* maker = node.input(0)->node();
  while (
      maker != nullptr && !maker->inputs().empty() &&
      (maker->is(NodeKind::Cast) || (maker->is(NodeKind::Operator) &&
                                     (maker->op->role == Role::View || maker->op->role == Role::Container ||
                                      writes_first_argument(*maker)))))
    maker = maker->input(0)->node();
  return maker != nullptr && maker->is(NodeKind::GetAttr);
}

class Search {
 public:
  explicit Search(const Value& root) : root_(root) {}

  bool run(const Function& method) {
    for (add(&method); !unread_.empty();) {
      const Function* function = unread_.back();
      unread_.pop_back();
      if (read(*function)) return true;
    }
    if (observes_ || !chooses_fast_path_) return observes_;
    // If the parameters are all alike and the mode stays on, their marks decide, and no history is needed.
    const ParameterCounts counts = count_parameters(root_);
    return counts.marked > 0 && (counts.unmarked > 0 || switches_mode_);
  }

  bool has_kept_tensor() const { return keeps_; }

  MethodEffects find_effects(const Function& method) {
    MethodEffects effects;
    for (add(&method); !unread_.empty();) {
      const Function& function = *unread_.back();
      unread_.pop_back();
      const bool has_own_object = manages_mode(function) || function.schema().name == "__init__";
      for (const Node* node : nodes_if_valid(function)) {
        add_callees(*node);
        effects.observes_grad_mode |= !manages_mode(function) && observes_gradients(*node);
        effects.assigns_attributes |=
            !has_own_object && (node->is(NodeKind::SetAttr) || may_keep_tensor(*node));
        effects.acts_outside |= applies(*node, "aten::backward") || applies(*node, "prim::grad") ||
                                applies(*node, "aten::retain_grad") || applies(*node, "prim::Print") ||
                                (node->is(NodeKind::Operator) && node->op->role == Role::Host);
        effects.has_own_operators |= node->is(NodeKind::Operator) &&
                                     std::ranges::count(find_operators(node->op->schema.name), node->op) == 0;
      }
    }
    return effects;
  }

 private:
  void add(const Function* function) {
    if (function != nullptr && seen_.insert(function).second) unread_.push_back(function);
  }

  void add_callees(const Node& node) {
    add(node.callee);
    if (node.is(NodeKind::CallMethod) && names_.insert(node.attribute("name").string()).second)
      add_methods_named(node.attribute("name").string());
  }

  void add_methods_named(const std::string& name) {
    std::unordered_set<const Counted*> visited;
    for (std::vector<const Value*> pending{&root_}; !pending.empty();) {
      const Value& value = *pending.back();
      pending.pop_back();
      if (!visited.insert(value.counted()).second) continue;
      if (value.is(Value::Tag::Object)) add(value.object().type()->find_method(name));
      for (const Value& child : children_of(value)) pending.push_back(&child);
    }
  }

  bool read(const Function& function) {
    const std::vector<Node*> nodes = nodes_if_valid(function);
    bool& observes = std::ranges::any_of(nodes, is_fast_path) ? chooses_fast_path_ : observes_;
    return std::ranges::any_of(nodes, [&](const Node* node) {
      add_callees(*node);
      switches_mode_ |= applies(*node, "aten::set_grad_enabled");
      observes |= !manages_mode(function) && observes_gradients(*node);
      keeps_ |= !manages_mode(function) && function.schema().name != "__init__" && may_keep_tensor(*node);
      return asks_for_gradients(*node);
    });
  }

  const Value& root_;
  std::unordered_set<const Function*> seen_;
  std::unordered_set<std::string> names_;
  std::vector<const Function*> unread_;
  bool switches_mode_ = false;
  bool chooses_fast_path_ = false;
  bool observes_ = false;
  bool keeps_ = false;
};

}  // namespace

bool takes_gradients(const Function& method, const Value& root) {
  Search search(root);
  if (search.run(method)) return true;
  // What it keeps may be differentiated by a later call of another method, which has to know that it had a
  // history.
  return search.has_kept_tensor() && root.is(Value::Tag::Object) &&
         std::ranges::any_of(root.object().type()->methods, [&](const Function* other) {
           return other != &method && Search(root).run(*other);
         });
}

MethodEffects effects_of(const Function& method, const Value& root) {
  return Search(root).find_effects(method);
}

GradientQueries gradient_queries_of(const Function& method) {
  GradientQueries queries;
  std::unordered_set<const Function*> seen{&method, nullptr};
  for (std::vector<const Function*> unread{&method}; !unread.empty();) {
    const Function* function = unread.back();
    unread.pop_back();
    for (const Node* node : nodes_if_valid(*function)) {
      queries.looks_inside |= node->is(NodeKind::CallMethod) || may_be_set(*node, "create_graph") ||
                              applies(*node, "aten::retain_grad");
      queries.picks_inputs |= applies(*node, "aten::grad");
      if (seen.insert(node->callee).second) unread.push_back(node->callee);
    }
  }
  return queries;
}

bool is_backward_graph(const Graph& graph) {
  return std::ranges::any_of(graph.all_nodes(), [](const Node* node) {
    return node->op != nullptr && (node->op->schema.name.starts_with("prim::Autograd") ||
                                   node->op->schema.name == "aten::_grad_sum_to_size");
  });
}

}  // namespace rushlight::core
