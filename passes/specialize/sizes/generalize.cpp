#include "passes/specialize/sizes/generalize.h"

#include <algorithm>

#include "passes/call_sample.h"
#include "passes/specialize/hoist_guards.h"
#include "passes/specialize/sizes/relations.h"
#include "runtime/facts/fact.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

using partial::SizeTrial;

/// Rewrites the first trial's graph, with stand-ins for the numbers in which the second's differs.
class Unifier {
 public:
  Unifier(Graph& first, const Graph& second, const SizeRelations& relations,
          std::shared_ptr<SizeVariables> variables)
      : graph_(first), relations_(relations), variables_(std::move(variables)) {
    std::vector<Node*> mine = first.nodes();
    std::vector<Node*> theirs = second.nodes();
    mine.push_back(&first.end());
    theirs.push_back(&second.end());
    require(mine.size() == theirs.size());
    VarMap twins;
    for (size_t index = 0; index < first.parameters().size(); ++index)
      twins[first.parameters()[index]] = second.parameters()[index];
    for (size_t index = 0; index < mine.size(); ++index) pair_up(*mine[index], *theirs[index], twins);
  }

  /// Returns the rl::BindSizes, still without inputs.
  Node& run() {
    for (const auto& [node, twin] : pairs_) unify(*node, *twin);
    std::ranges::sort(constants_);
    constants_.erase(std::unique(constants_.begin(), constants_.end()), constants_.end());
    variables_->choose_primes(constants_);
    binding_ = &Builder(*pairs_[0].first).add(NodeKind::BindSizes, {}, {Type::of(TypeKind::Any)});
    binding_->payload = variables_;
    binding_->output()->name = "sizes";
    for (const auto& [node, twin] : pairs_) unify(*node, *twin);
    hoist_reads(graph_);
    return *binding_;
  }

 private:
  void pair_up(Node& node, const Node& twin, VarMap& twins) {
    require(
        node.kind == twin.kind && node.op == twin.op && node.outputs().size() == twin.outputs().size() &&
        node.attributes.size() == twin.attributes.size() &&
        std::ranges::equal(node.inputs(), twin.inputs(), {}, [&](const Var* input) { return twins[input]; }));
    for (size_t index = 0; index < node.outputs().size(); ++index)
      twins[node.output(index)] = twin.output(index);
    pairs_.emplace_back(&node, &twin);
  }

  /// The first walk only gathers the constants, which the primes must not divide.
  int64_t unify(int64_t first, int64_t second) {
    const Monomial monomial = relations_.meaning_of(Value::Tag::Int, first, second);
    if (binding_ != nullptr) return variables_->stand_in_for(monomial);
    constants_.push_back(monomial.coefficient);
    // Packing rounds a weight's size up to whole tiles.
    for (const int64_t width : {4, 8, 12, 16, 24, 32, 48, 64})
      constants_.push_back((monomial.coefficient - 1) / width + 1);
    return first;
  }

  TypePtr unify(const TypePtr& first, const TypePtr& second) {
    require(first->kind == second->kind && first->layout.has_value() == second->layout.has_value());
    if (first->is(TypeKind::Tuple) && first->name.empty()) {
      require(first->parts.size() == second->parts.size());
      std::vector<TypePtr> parts;
      for (const TypePtr& part : first->parts) parts.push_back(unify(part, second->parts[parts.size()]));
      return Type::tuple(std::move(parts));
    }
    if (!first->layout || !second->layout) return first;
    Layout layout = *first->layout;
    const Layout& other = *second->layout;
    require(layout.dtype == other.dtype && layout.rank() == other.rank());
    for (int64_t dim = 0; dim < layout.rank(); ++dim) {
      layout.sizes[dim] = unify(layout.sizes[dim], other.sizes[dim]);
      layout.strides[dim] = unify(layout.strides[dim], other.strides[dim]);
    }
    return Type::tensor(std::move(layout));
  }

  void unify_number(Node& node, const Value& first, const Value& second) {
    require(first.tag() == second.tag());
    const auto bits = [](const Value& number) { return static_cast<int64_t>(bits_of_number(number)); };
    const Value stand_in =
        first.is(Value::Tag::Int) ? Value(unify(first.integer(), second.integer())) : first;
    if (identical(first, second)) return;
    const Monomial monomial = relations_.meaning_of(first.tag(), bits(first), bits(second));
    if (binding_ == nullptr) return;
    node.kind = NodeKind::Size;
    node.add_input(binding_->output());
    node.attributes = {{"slot", variables_->slot_of(monomial)}, {"stand_in", stand_in}};
  }

  void unify(Node& node, const Node& twin) {
    for (size_t index = 0; index < node.outputs().size(); ++index)
      node.output(index)->type = unify(node.output(index)->type, twin.output(index)->type);
    if (const Value* offset = node.find_attribute("offset"))
      node.set_attribute("offset", unify(offset->integer(), twin.attribute("offset").integer()));
    if (node.is(NodeKind::Constant)) {
      const Value value = node.attribute("value");
      const Value& other = twin.attribute("value");
      if (value.is_number()) return unify_number(node, value, other);
      // A tensor is the model's own, or one that a pass has assumed.
      require(value.is_tensor() || identical(value, other));
    }
    if (!node.is(NodeKind::Guard)) return;
    const auto text = [](const Node& guard) { return guard.payload->summary(); };
    require(text(node) == text(twin));
  }

  Graph& graph_;
  const SizeRelations& relations_;
  std::shared_ptr<SizeVariables> variables_;
  std::vector<std::pair<Node*, const Node*>> pairs_;
  std::vector<int64_t> constants_;
  Node* binding_ = nullptr;
};

/// Says whether the result fits the call at hand.
bool unify(const std::array<SizeTrial, 2>& trials, Graph& first, const Graph& second,
           const CallSample& call) {
  const auto variables = std::make_shared<SizeVariables>();
  const SizeRelations relations(trials[0], trials[1], *variables);
  Node& binding = Unifier(first, second, relations, variables).run();
  const std::vector<Node*> nodes = first.nodes();
  const std::unordered_set<const Node*> later(std::ranges::find(nodes, &binding), nodes.end());
  std::vector<const Value*> sources;
  for (const SizeTrial::Event& event : trials[0].events()) {
    if (event.kind != SizeTrial::Event::Kind::Source) continue;
    require(!later.contains(event.var->node()));
    binding.add_input(event.var);
    sources.push_back(&event.real);
    if (!binding.location && !event.var->uses().empty())
      binding.location = event.var->uses()[0].user->location;
  }
  Context context;
  context.accelerator = call.accelerator;
  return !variables->primes().empty() && variables->program.run(sources, context).empty();
}

}  // namespace

SizeChanges find_size_changes(const Graph& graph, const CallSample& call) {
  SizeChanges changes = SizeChanges::None;
  const auto consider = [&](const Observations& seen) {
    if (!seen.history.changed.empty() && seen.sizes.count() > 0)
      changes = std::max(changes, seen.sizes.keeps_changing() ? SizeChanges::Constant : SizeChanges::Some);
  };
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    Observations seen = observations_of(*graph.parameters()[index]);
    seen.add(call.inputs[index]);
    consider(seen);
  }
  for (const Node* node : graph.all_nodes()) {
    if (node->is(NodeKind::GetAttr)) consider(observations_of(*node->output()));
  }
  return changes;
}

Specialization generalize(const Graph& graph, const CallSample& call, bool tape_escapes, const Tuning& tuning,
                          bool takes_all_ints) {
  Specialization none{nullptr, nullptr, "no other sizes could be found that the graph takes"};
  for (const SizeTrial::Way way : SizeTrial::ways) {
    std::array trials{SizeTrial(way, 0, takes_all_ints), SizeTrial(way, 1, takes_all_ints)};
    Specialization first = partial_evaluate(graph, call, tape_escapes, tuning, trials.data());
    if (!first.graph && first.obstacle != Obstacle::Passing) return {nullptr, nullptr, first.reason};
    if (!first.graph) continue;
    const Specialization second = partial_evaluate(graph, call, tape_escapes, tuning, &trials[1]);
    if (!second.graph) continue;
    try {
      if (unify(trials, *first.graph, *second.graph, call)) return first;
    } catch (const TrialsDiffer& difference) {
      if (none.barrier == nullptr) none = {nullptr, difference.at, "its work depends on a size that varies"};
    }
  }
  return none;
}

}  // namespace rushlight::core
