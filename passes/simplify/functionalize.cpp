#include "passes/simplify/functionalize.h"

#include <algorithm>

#include "passes/host_calls.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

class Functionalizer {
 public:
  void run(Graph& graph) {
    follow(graph);
    sink_scatters_to(commit_before(graph.end()));
  }

 private:
  static bool is_write(const Node& node) {
    return node.is(NodeKind::Operator) && node.op->role == Role::Write;
  }

  void follow(Block& block) {
    for (Node* node : block.nodes()) {
      if (is_write(*node)) {
        replace_write(*node);
      } else if (node->is(NodeKind::Operator) && node->op->role == Role::Host) {
        replace_host_call(*node);
      } else if (!node->is(NodeKind::Guard)) {
        read_latest(*node);
        if (!node->blocks().empty()) follow_blocks(*node);
      }
    }
  }

  void read_latest(Node& node) const {
    for (size_t index = 0; index < node.inputs().size(); ++index)
      node.set_input(index, latest(node.input(index)));
  }

  /// The tensors from outside the node to which its blocks write.
  static Vars written_in(const Node& node) {
    Vars bases;
    for (const auto& block : node.blocks()) {
      for (const Node* inner : block->all_nodes()) {
        if (!is_write(*inner)) continue;
        Var* base =
            inner->input(0)->is_made_by(NodeKind::View) ? inner->input(0)->node()->input() : inner->input(0);
        if (depth_of(*base) < depth_of(*block) && std::ranges::count(bases, base) == 0) bases.push_back(base);
      }
    }
    return bases;
  }

  /// What a loop or branch writes becomes one of its results.
  void follow_blocks(Node& node) {
    const Vars bases = written_in(node);
    Vars before;
    for (Var* base : bases) before.push_back(latest(base));
    for (const auto& block : node.blocks()) {
      for (size_t index = 0; index < bases.size(); ++index) {
        if (node.is(NodeKind::Loop)) node.add_input(before[index]);
        set_latest(bases[index],
                   node.is(NodeKind::Loop) ? block->add_parameter(bases[index]->type) : before[index]);
      }
      follow(*block);
      for (Var* base : bases) block->add_result(base);
      read_latest(block->end());
    }
    for (Var* base : bases) set_latest(base, node.add_output(base->type));
  }

  Var* latest(Var* var) const {
    const auto found = latest_.find(var);
    return found == latest_.end() ? var : found->second;
  }

  Var* original(Var* contents) const {
    const auto found = originals_.find(contents);
    return found == originals_.end() ? contents : found->second;
  }

  void set_latest(Var* base, Var* contents) {
    latest_[base] = contents;
    originals_[contents] = base;
  }

  std::vector<Node*> commit_before(Node& position) {
    std::vector<Node*> commits;
    for (Var* tensor : std::exchange(written_inputs_, {})) {
      commits.push_back(&Builder(position).add(NodeKind::Commit, {tensor, latest(tensor)}, {tensor->type}));
      set_latest(tensor, commits.back()->output());
    }
    return commits;
  }

  void replace_host_call(Node& call) {
    const std::vector<Node*> commits = commit_before(call);
    const std::vector<Parameter>& parameters = call.op->schema.parameters;
    Vars under_tensors;
    Vars written;
    Vars inputs = rebuild_arguments(call, [&](Var* contents, size_t argument) {
      Var* base = under_tensors.emplace_back(original(contents));
      if (parameters[argument].written && std::ranges::count(written, base) == 0) written.push_back(base);
      return latest(base);
    });
    Values names;
    for (const Parameter& parameter : parameters) names.emplace_back(parameter.name);
    Shape numbers;
    for (const Var* base : under_tensors) {
      const auto found = std::ranges::find(written, base);
      numbers.push_back(found == written.end() ? -1 : found - written.begin());
    }
    call.kind = NodeKind::AutoFunctionalized;
    call.set_attribute("arguments", make_list(std::move(names)))
        .set_attribute("bases", make_int_list(numbers));
    if (call.outputs().empty()) call.add_output(Type::of(TypeKind::None));
    for (Var* base : written) {
      inputs.push_back(latest(base));
      set_latest(base, call.add_output(base->type));
    }
    call.set_inputs(inputs);
    sink_scatters_to(commits);
  }

  void replace_write(Node& write) {
    Var* target = write.input(0);
    const bool is_view = target->is_made_by(NodeKind::View);
    Var* before = is_view ? target->node()->input() : latest(target);
    Var* base = original(before);
    const auto window =
        std::make_shared<Window>(target->layout(), is_view ? Window::of(*target->node()).offset : 0);

    Builder builder(write, write.location);
    // What is overwritten whole need not be computed or copied.
    const bool is_indexed = writes_by_index(*write.op);
    if (!is_indexed && window->covers(base->layout()))
      before = builder.make(NodeKind::Allocate, {}, base->type);
    Node& scatter = builder.add(NodeKind::Scatter, {before, latest(write.input(1))}, {base->type});
    if (is_indexed) {
      scatter.add_input(latest(write.input(2)));
      scatter.set_attribute("dim", wrap_dim(write.input(3)->constant()->integer(), window->layout.rank()))
          .set_attribute("reduce", *write.input(4)->constant());
    }
    set_hints(scatter, hints_of(write));
    scatter.payload = window;
    if (base->is_made_by(NodeKind::Cast) && std::ranges::count(written_inputs_, base) == 0)
      written_inputs_.push_back(base);
    set_latest(base, scatter.output());
    write.erase();
  }

  /// Past the last point of failure, a write to the caller's tensor needs no undo log.
  void sink_scatters_to(const std::vector<Node*>& commits) const {
    for (Node* commit : commits) sink_unread_scatters(*commit, commits[0]);
  }

  /// A write whose source is overwritten later stays, since it would keep the old contents alive.
  bool may_sink(const Node& scatter) const {
    Var* source = scatter.input(1);
    if (source->is_made_by(NodeKind::View)) source = source->node()->input();
    const Var* now = latest(original(source));
    if (now->is_made_by(NodeKind::Commit)) now = now->node()->input(1);
    return !can_fail(scatter) && (now == source || original(source) == original(scatter.output()));
  }

  void sink_unread_scatters(const Node& commit, Node* position) const {
    const Node* reader = &commit;
    const auto only_feeds = [](const Var* var, const Node* next) {
      for (const Use& use : var->uses()) {
        const bool is_dead_view = use.user->is(NodeKind::View) && use.user->output()->uses().empty();
        if (use.user != next && !is_dead_view) return false;
      }
      return true;
    };
    for (Var* contents = commit.input(1); contents->is_made_by(NodeKind::Scatter) &&
                                          only_feeds(contents, reader) && may_sink(*contents->node());
         contents = position->input(0)) {
      Node& scatter = *contents->node();
      for (const Use use : std::vector(contents->uses().begin(), contents->uses().end())) {
        if (use.user != reader) use.user->erase();
      }
      scatter.move_before(*position);
      reader = position = &scatter;
    }
  }

  VarMap latest_;
  VarMap originals_;
  Vars written_inputs_;  // Since the last commit.
};

}  // namespace

void functionalize(Graph& graph) { Functionalizer().run(graph); }

}  // namespace rushlight::core
