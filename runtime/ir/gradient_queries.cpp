#include "runtime/ir/gradient_queries.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

bool asks_for_gradients(const Node& node) {
  if (!node.is(NodeKind::Operator)) return false;
  const Schema& schema = node.op->schema;
  for (size_t index = 0; index < schema.parameters.size(); ++index) {
    const Value* flag = node.input(index)->constant();
    if (schema.parameters[index].name == "requires_grad" && (flag == nullptr || !identical(*flag, false)))
      return true;
  }
  // Operators that read or set the gradient mode are not listed: inference code uses them and needs no tape.
  return std::ranges::count(std::array{"aten::grad", "aten::backward", "prim::grad", "aten::retain_grad",
                                       "aten::requires_grad_"},
                            schema.name) > 0;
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
    return false;
  }

 private:
  void add(const Function* function) {
    if (function != nullptr && seen_.insert(function).second) unread_.push_back(function);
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

  bool read(const Function& function) try {
    return std::ranges::any_of(function.graph().all_nodes(), [this](const Node* node) {
      add(node->callee);
      if (node->is(NodeKind::CallMethod) && names_.insert(node->attribute("name").string()).second)
        add_methods_named(node->attribute("name").string());
      return asks_for_gradients(*node);
    });
  } catch (const Error&) {
    return false;  // A call raises this again if it is ever reached.
  }

  const Value& root_;
  std::unordered_set<const Function*> seen_;
  std::unordered_set<std::string> names_;
  std::vector<const Function*> unread_;
};

}  // namespace

bool takes_gradients(const Function& method, const Value& root) { return Search(root).run(method); }

bool is_backward_graph(const Graph& graph) {
  return std::ranges::any_of(graph.all_nodes(), [](const Node* node) {
    return node->op != nullptr && (node->op->schema.name.starts_with("prim::Autograd") ||
                                   node->op->schema.name == "aten::_grad_sum_to_size");
  });
}

}  // namespace rushlight::core
