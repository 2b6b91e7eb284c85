#include "passes/specialize/specialize_gradients.h"

#include <algorithm>

#include "operators/registry.h"
#include "passes/specialize/insert_guards.h"
#include "runtime/facts/record.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

/// What is known of a gradient or an optional size. For a size, Zero means None.
enum class State : uint8_t { Unknown, Zero, NonZero };
using States = std::unordered_map<const Var*, State>;

bool is_named(const Node* node, std::string_view name) {
  return node != nullptr && node->is(NodeKind::Operator) && node->op->schema.name == name;
}

const Var* origin_of(const Var* var) {
  while (var->node() != nullptr && is_profile(*var->node())) var = var->node()->input();
  return var;
}

/// The overload that takes these inputs.
Var* apply(Builder& builder, std::string_view name, const Vars& inputs, TypeKind result) {
  const auto fits = [&](const Operator* op) {
    return op->schema.variadic || std::ranges::equal(inputs, op->schema.parameters,
                                                     [](const Var* input, const Parameter& parameter) {
                                                       return suits(*input->type, parameter.type);
                                                     });
  };
  const std::vector<const Operator*>& overloads = find_operators(name);
  return builder.apply(**std::ranges::find_if(overloads, fits), inputs, {Type::of(result)}).output();
}

/// How often one input was absent or present, over all its profile nodes, and how the graph uses it.
struct ProfiledFacts {
  uint64_t absent = 0;
  uint64_t present = 0;
  bool is_gradient = false;
  bool is_size = false;

  void add_uses_of(const Var& var) {
    for (const auto& [user, index] : var.uses()) {
      is_size |= is_named(user, "aten::_grad_sum_to_size") && index == 1;
      is_gradient |= is_named(user, "prim::AutogradAdd") || is_named(user, "prim::AutogradAnyNonZero");
      if (!is_profile(*user)) continue;
      if (const auto* record = dynamic_cast<const Record*>(user->payload.get())) {
        const Observations seen = record->observations();
        absent += seen.nones + seen.undefined;
        present += seen.present() - seen.undefined;
      }
      add_uses_of(*user->output());
    }
  }

  State state() const {
    if (absent > 0 && present == 0 && (is_size || is_gradient)) return State::Zero;
    return present > 0 && absent == 0 && is_gradient ? State::NonZero : State::Unknown;
  }
};

State declared_state(const Type& type) {
  if (type.is(TypeKind::None) || type.is_defined == false) return State::Zero;
  return type.layout || type.is_defined == true ? State::NonZero : State::Unknown;
}

/// Moves the graph's nodes into the then-branch of a check on these inputs.
Node& insert_guard(Graph& graph, const Vars& sizes, const Vars& nonzeros, const Vars& zeros) {
  const std::vector<Node*> body = graph.nodes();
  Builder builder(graph);
  Vars checks;
  Var* none = sizes.empty() ? nullptr : builder.constant({});
  for (Var* size : sizes) checks.push_back(apply(builder, "aten::__is__", {size, none}, TypeKind::Bool));
  if (!nonzeros.empty())
    checks.push_back(apply(builder, "prim::AutogradAllNonZero", nonzeros, TypeKind::Bool));
  if (!zeros.empty()) checks.push_back(apply(builder, "prim::AutogradAllZero", zeros, TypeKind::Bool));
  Var* list = builder.make(NodeKind::ListConstruct, checks, Type::list(Type::of(TypeKind::Bool)));
  return guard_body(graph, body, apply(builder, "aten::all", {list}, TypeKind::Bool));
}

class Simplifier {
 public:
  explicit Simplifier(States states) : states_(std::move(states)) {}

  void simplify(Block& block) {
    for (Node* node : block.nodes()) simplify(*node);
  }

 private:
  State state_of(const Var* var) const {
    var = origin_of(var);
    if (const auto known = states_.find(var); known != states_.end()) return known->second;
    const Node* maker = var->node();
    if (is_named(maker, "prim::AutogradZero") || var->type->is(TypeKind::None)) return State::Zero;
    if (maker == nullptr || !maker->is(NodeKind::Operator) || !var->type->is(TypeKind::Tensor) ||
        maker->outputs().size() > 1)
      return State::Unknown;
    if (is_named(maker, "prim::AutogradAdd") || is_named(maker, "aten::_grad_sum_to_size"))
      return State::Unknown;
    // These operators fail on an undefined tensor and never return one, so their result is defined.
    const Role role = maker->op->role;
    return role == Role::Compute || role == Role::View || role == Role::Composite || role == Role::Write
               ? State::NonZero
               : State::Unknown;
  }

  static void replace(Node& node, const Vars& values) {
    for (size_t index = 0; index < values.size(); ++index)
      node.output(index)->replace_uses_with(values[index]);
    node.erase();
  }

  void simplify_add(Node& node) {
    const State first = state_of(node.input(0));
    const State second = state_of(node.input(1));
    if (first == State::Zero || second == State::Zero)
      return replace(node, {node.input(first == State::Zero ? 1 : 0)});
    if (first == State::NonZero && second == State::NonZero) {
      Builder builder(node, node.location);
      return replace(node, {apply(builder, "aten::add", {node.input(0), node.input(1), builder.constant(1)},
                                  TypeKind::Tensor)});
    }
    if (first == State::NonZero || second == State::NonZero) states_[node.output()] = State::NonZero;
  }

  void simplify_sum(Node& node) {
    if (state_of(node.input(1)) == State::Zero) return replace(node, {node.input(0)});
    states_[node.output()] = state_of(node.input(0));
  }

  /// The index of the branch's block that is sure to run, if that is known.
  std::optional<size_t> known_side(const Node& branch) const {
    const Node* test = origin_of(branch.input())->node();
    if (!is_named(test, "prim::AutogradAnyNonZero")) return std::nullopt;
    const auto count = [&](State state) {
      return std::ranges::count(test->inputs(), state, [this](const Var* input) { return state_of(input); });
    };
    if (count(State::NonZero) > 0) return 0;
    return count(State::Zero) == std::ssize(test->inputs()) ? std::optional<size_t>(1) : std::nullopt;
  }

  void simplify_branch(Node& branch) {
    const std::optional<size_t> side = known_side(branch);
    if (!side) {
      for (const auto& block : branch.blocks()) simplify(*block);
      for (size_t index = 0; index < branch.outputs().size(); ++index) {
        const State state = state_of(branch.block(0).results()[index]);
        if (state == state_of(branch.block(1).results()[index])) states_[branch.output(index)] = state;
      }
      return;
    }
    Block& taken = branch.block(*side);
    simplify(taken);
    for (Node* node : taken.nodes()) {
      const bool counts_runs = is_profile(*node) && node->inputs().empty();
      if (!counts_runs) node->move_before(branch);
    }
    replace(branch, Vars(taken.results()));
  }

  void simplify(Node& node) {
    if (is_named(&node, "prim::AutogradAdd")) return simplify_add(node);
    if (is_named(&node, "aten::_grad_sum_to_size")) return simplify_sum(node);
    if (node.is(NodeKind::If)) return simplify_branch(node);
    for (const auto& block : node.blocks()) simplify(*block);
  }

  States states_;
};

void remove_leftovers(Block& block) {
  const std::vector<Node*> nodes = block.all_nodes();
  std::for_each(nodes.rbegin(), nodes.rend(), [](Node* node) {
    const bool is_inert = is_profile(*node) || is_named(node, "prim::AutogradZero") ||
                          is_named(node, "prim::AutogradAnyNonZero");
    if (is_inert && !node->outputs().empty() && node->output()->uses().empty()) node->erase();
  });
}

}  // namespace

Node* specialize_gradients(Graph& graph) {
  States states;
  Vars sizes;
  Vars nonzeros;
  Vars zeros;
  for (Var* input : graph.parameters()) {
    State& state = states[input] = declared_state(*input->type);
    if (state != State::Unknown) continue;
    ProfiledFacts seen;
    seen.add_uses_of(*input);
    state = seen.state();
    if (state != State::Unknown)
      (seen.is_size ? sizes : state == State::Zero ? zeros : nonzeros).push_back(input);
  }
  Node* guard = sizes.empty() && nonzeros.empty() && zeros.empty()
                    ? nullptr
                    : &insert_guard(graph, sizes, nonzeros, zeros);
  Block& body = guard != nullptr ? guard->block() : graph;
  Simplifier(std::move(states)).simplify(body);
  remove_leftovers(body);
  return guard;
}

}  // namespace rushlight::core
