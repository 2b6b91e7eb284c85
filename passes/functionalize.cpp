#include "passes/functionalize.h"

#include "passes/scatter.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/hints.h"
#include "runtime/ops/operator.h"

namespace rushlight::core {
namespace {

class Functionalizer {
 public:
  void run(Graph& graph) {
    for (Node* node : graph.nodes()) {
      if (node->is(NodeKind::Operator) && node->op->role == Role::Write) {
        replace_write(*node);
      } else if (!node->is(NodeKind::Guard)) {
        for (size_t index = 0; index < node->inputs().size(); ++index)
          node->set_input(index, latest(node->input(index)));
      }
    }
    for (Var* tensor : written_inputs_) sink_unread_scatters(latest(tensor), graph.end());
    for (Var* tensor : written_inputs_) Builder(graph).add(NodeKind::Commit, {tensor, latest(tensor)});
  }

 private:
  Var* latest(Var* var) const {
    const auto found = latest_.find(var);
    return found == latest_.end() ? var : found->second;
  }

  void replace_write(Node& write) {
    Var* target = write.input(0);
    const bool is_view = target->is_made_by(NodeKind::View);
    Var* before = is_view ? target->node()->input() : latest(target);
    Var* base = originals_.contains(before) ? originals_[before] : before;
    const Window window{target->layout(), is_view ? target->node()->attribute("offset").integer() : 0};

    Builder builder(write, write.location);
    // What is overwritten whole need not be computed or copied.
    if (window.covers(base->layout())) before = builder.make(NodeKind::Allocate, {}, base->type);
    Node& scatter = builder.add(NodeKind::Scatter, {before, latest(write.input(1))}, {base->type});
    set_hints(scatter, hints_of(write));
    scatter.set_attribute("offset", window.offset);
    scatter.set_attribute("sizes", make_int_list(window.layout.sizes));
    scatter.set_attribute("strides", make_int_list(window.layout.strides));
    if (base->is_made_by(NodeKind::Cast) && !latest_.contains(base)) written_inputs_.push_back(base);
    latest_[base] = scatter.output();
    originals_[scatter.output()] = base;
    write.erase();
  }

  /// Past the last point of failure, a partial write can go straight into the caller's tensor.
  static void sink_unread_scatters(Var* contents, Node& end) {
    Node* position = &end;
    const auto only_feeds = [](const Var* var, const Node* next) {
      for (const Use& use : var->uses()) {
        const bool is_dead_view = use.user->is(NodeKind::View) && use.user->output()->uses().empty();
        if (use.user != next && !is_dead_view) return false;
      }
      return true;
    };
    for (; contents->is_made_by(NodeKind::Scatter) && only_feeds(contents, position);
         contents = position->input(0)) {
      Node& scatter = *contents->node();
      for (const Use use : std::vector(contents->uses().begin(), contents->uses().end())) {
        if (use.user != position) use.user->erase();
      }
      scatter.move_before(*position);
      position = &scatter;
    }
  }

  VarMap latest_;
  VarMap originals_;
  Vars written_inputs_;
};

}  // namespace

void functionalize(Graph& graph) { Functionalizer().run(graph); }

}  // namespace rushlight::core
