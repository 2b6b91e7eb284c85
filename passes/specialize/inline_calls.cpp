#include "passes/specialize/inline_calls.h"

#include <algorithm>

#include "runtime/ir/builder.h"
#include "runtime/ir/function.h"
#include "runtime/ir/hints.h"

namespace rushlight::core {
namespace {

constexpr size_t most_inlined_nodes = 200'000;
constexpr size_t deepest_inlining = 64;

class Inliner {
 public:
  void inline_in(Block& block) {
    for (Node* node : block.all_nodes()) {
      if (node->is(NodeKind::Call)) inline_call(*node);
    }
  }

 private:
  const Graph* body_to_inline(const Function* callee) const {
    if (inlined_ > most_inlined_nodes || open_.size() > deepest_inlining ||
        std::ranges::count(open_, callee) > 0) {
      return nullptr;
    }
    try {
      return &callee->graph();
    } catch (const Error&) {
      return nullptr;  // The call raises this again if it is ever reached.
    }
  }

  void inline_call(Node& call) {
    const Graph* callee = body_to_inline(call.callee);
    if (callee == nullptr) return;
    Block body;
    VarMap map;
    body.add_result(Builder(body).copy_body(*callee, call.inputs(), map).at(0));
    for (Node* node : body.all_nodes()) {
      ++inlined_;
      inherit_hints(*node, call);
      if (!node->location) continue;
      auto located = std::make_shared<Location>(*node->location);
      located->caller = call.location;
      node->location = std::move(located);
    }
    Var* result = body.results()[0];
    body.end().set_inputs({});
    std::vector<Node*> inner_calls = body.all_nodes();
    std::erase_if(inner_calls, [](const Node* node) { return !node->is(NodeKind::Call); });
    for (Node* node : body.nodes()) node->move_before(call);
    // Attributes are found by static type, so the declared one must survive.
    if (!is_subtype(*call.output()->type, *result->type)) {
      result = Builder(call, call.location).make(NodeKind::Cast, {result}, call.output()->type);
    }
    call.output()->replace_uses_with(result);
    open_.push_back(call.callee);
    const std::shared_ptr<Payload> owner_of_callee = call.payload;
    call.erase();
    for (Node* inner : inner_calls) inline_call(*inner);
    open_.pop_back();
  }

  std::vector<const Function*> open_;
  size_t inlined_ = 0;
};

}  // namespace

void inline_calls(Graph& graph) { Inliner().inline_in(graph); }

}  // namespace rushlight::core
