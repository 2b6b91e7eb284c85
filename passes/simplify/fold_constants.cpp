#include "passes/simplify/fold_constants.h"

#include <algorithm>

#include "operators/elementwise/copy.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// A large result is only folded if it is not much larger than what it is made from.
constexpr int64_t most_growth = 4;

int64_t stored_elements(const Value& value) {
  if (value.is_tensor()) return value.tensor().layout().reach().high - value.tensor().layout().reach().low;
  int64_t total = 0;
  for (const Value& child : children_of(value)) total += stored_elements(child);
  return total;
}

Value seen_through(const Node& node, const Tensor& base) {
  const Window& window = Window::of(node);
  return base.view(window.layout.sizes, window.layout.strides, window.offset);
}

Value scatter(const Node& node, const Values& inputs) {
  const TensorRef result = Tensor::empty(exact(node.output()->layout()));
  std::fill_n(result->storage().edit(), result->storage().size(), std::byte{0});
  if (inputs[0].is_tensor()) copy_elements(*result, inputs[0].tensor());
  const Value target = seen_through(node, *result);
  if (const std::optional<Scattering> how = scattering_of(node)) {
    scatter_elements(target.tensor(), inputs[1].tensor(), inputs[2].tensor(), *how);
  } else {
    copy_elements(target.tensor(), inputs[1].tensor());
  }
  return result;
}

/// Whether the node is a view or container that a custom operator gets. It must not be folded, since the
/// operator sees how its arguments lie in their bases.
bool is_held_for_host(const Node& node) {
  return holds_its_inputs(node) && std::ranges::any_of(node.output()->uses(), [](const Use& use) {
           return use.user->is(NodeKind::AutoFunctionalized) || is_held_for_host(*use.user);
         });
}

class Folder {
 public:
  Folder(const Tuning& tuning, ConstantStore& store) : tuning_(tuning), store_(store) {}

  void run(Graph& graph) {
    const std::vector<Node*> nodes = graph.all_nodes();
    for (const Node* node : nodes) evaluate(*node);
    for (Node* node : nodes) {
      if (node->outputs().empty() || !known_.contains(node->output())) replace_known_inputs(*node);
      for (const auto& block : node->blocks()) replace_known_inputs(block->end());
    }
    replace_known_inputs(graph.end());
    // remove_dead_code keeps any node that might fail. These have just run without failing, so they can go.
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const auto is_spent = [&](const Var* output) {
        return known_.contains(output) && output->uses().empty();
      };
      if (!(*node)->outputs().empty() && std::ranges::all_of((*node)->outputs(), is_spent)) (*node)->erase();
    }
  }

 private:
  void replace_known_inputs(Node& node) {
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      Var* input = node.input(index);
      const auto known = known_.find(input);
      if (known == known_.end() || input->constant() != nullptr) continue;
      // Writing a constant part costs less than copying a constant whole.
      const bool is_built_on =
          node.is(NodeKind::Scatter) && index == 0 && input->is_made_by(NodeKind::Scatter);
      if (is_built_on || !known->second.is_tensor()) {
        replace_known_inputs(*input->node());
        continue;
      }
      Var*& constant = constants_[input];
      if (constant == nullptr) {
        constant = Builder(*input->node()).constant(frozen(known->second.tensor()), input->type);
      }
      node.set_input(index, constant);
    }
  }

  /// Many threads will read it, and versions share one copy. So do all the views of one result.
  TensorRef frozen(Tensor& known) {
    Ref<Storage>& shared = interned_[&known.storage()];
    if (!shared && known.storage().is_plainly_writable()) shared = Ref(&store_.intern(known)->storage());
    return shared ? known.over_copy(shared) : TensorRef(&known);
  }

  static bool varies(const Node& node) {
    const auto has_varying_layout = [](const Var* output) {
      return output->type->layout && !is_constant(output->layout());
    };
    const auto* window = dynamic_cast<const Window*>(node.payload.get());
    return (window != nullptr && window->varies()) || std::ranges::any_of(node.outputs(), has_varying_layout);
  }

  void evaluate(const Node& node) {
    if (node.is(NodeKind::Constant)) known_[node.output()] = node.attribute("value");
    if (node.outputs().empty() || node.is(NodeKind::Constant) || is_held_for_host(node) || varies(node))
      return;
    Values inputs;
    for (const Var* input : node.inputs()) {
      const bool is_blank_base =
          node.is(NodeKind::Scatter) && inputs.empty() && input->is_made_by(NodeKind::Allocate);
      if (!is_blank_base && !known_.contains(input)) return;
      inputs.push_back(is_blank_base ? Value() : known_[input]);
    }
    if (const std::optional<Value> result = compute(node, inputs)) {
      for (size_t index = 0; index < node.outputs().size(); ++index) {
        known_[node.output(index)] = node.outputs().size() == 1 ? *result : result->tuple().items()[index];
      }
    }
  }

  std::optional<Value> compute(const Node& node, const Values& inputs) {
    if (node.is(NodeKind::ListConstruct)) return make_list(inputs);
    if (node.is(NodeKind::View)) return seen_through(node, inputs[0].tensor());
    if (!node.is(NodeKind::Scatter) && !(node.is(NodeKind::Operator) && node.op->role == Role::Compute))
      return std::nullopt;
    if (node.output()->layout().numel().exact() >
        std::max(tuning_.folded_elements, most_growth * stored_elements(make_list(inputs))))
      return std::nullopt;
    const size_t bytes =
        node.output()->layout().numel().exact() * element_size(node.output()->layout().dtype);
    if (!store_.budget->has_room_for(computed_bytes_ + bytes)) return std::nullopt;
    computed_bytes_ += bytes;
    try {
      const BriefReading reading(span_of(inputs));
      if (node.is(NodeKind::Scatter)) return scatter(node, inputs);
      return node.op->run({*node.op, span_of(inputs), context_});
    } catch (const Error&) {
      return std::nullopt;  // It stays, and fails when it runs.
    }
  }

  const Tuning& tuning_;
  ConstantStore& store_;
  size_t computed_bytes_ = 0;
  Context context_;
  std::unordered_map<const Var*, Value> known_;
  std::unordered_map<const Storage*, Ref<Storage>> interned_;
  VarMap constants_;
};

}  // namespace

void fold_constants(Graph& graph, const Tuning& tuning, ConstantStore& store) {
  Folder(tuning, store).run(graph);
}

}  // namespace rushlight::core
