#include "passes/lower/scalar/lower_loop.h"

#include <algorithm>

#include "interpreter/liveness.h"
#include "passes/lower/scalar/terms.h"
#include "runtime/facts/record.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/scalar/arithmetic.h"

namespace rushlight::core::scalar {
namespace {

using Kind = Term::Kind;
using Request = NativeLoop::Request;
using Steps = std::vector<Step>;

/// The limit on a loop's nodes, profile nodes included. Register allocation takes more than linear time.
constexpr size_t most_nodes = 4096;
/// Lowering recurses, perhaps on a thread of the host's with a small stack.
constexpr int deepest_nesting = 64;
constexpr int64_t trips_between_polls = 1024;
/// A loop is compiled only if it gives up, to the interpreter, at most once in this many trips.
constexpr uint64_t trips_per_tolerable_exit = 4;
/// Running both sides of a branch costs less than a wrong prediction, up to this many steps.
constexpr size_t most_speculated_steps = 12;

bool has_no_effect(const Operator& op) {
  return (op.role == Role::Pure || op.role == Role::Container) &&
         std::ranges::none_of(op.schema.parameters, &Parameter::written);
}

bool raises(const Node* node) {
  return node->is(NodeKind::Missing) || (node->is(NodeKind::Operator) && node->op->role == Role::Raise);
}

bool is_cheap_and_safe(const Step& step) {
  using enum Action;
  constexpr Action cheap[] = {Move, Add, Subtract, Multiply, Select, And, Or, Xor, ShiftLeft, ShiftRight};
  return !step.result.is_real && std::ranges::count(cheap, step.action) > 0;
}

bool nests_deeper_than(const Block& block, int depth) {
  return depth < 0 || std::ranges::any_of(block.nodes(), [&](const Node* node) {
           return std::ranges::any_of(
               node->blocks(), [&](const auto& inner) { return nests_deeper_than(*inner, depth - 1); });
         });
}

bool is_bool(const Term& term) { return term.is(Kind::Number) && term.number.tag == Value::Tag::Bool; }

class Lowering {
 public:
  explicit Lowering(const Node& loop) : root_(loop) {}

  std::shared_ptr<NativeLoop> lower() {
    const Vars& parameters = root_.block().parameters();
    Terms state;
    for (size_t index = 1; index < parameters.size(); ++index)
      state.push_back(import_carried(*parameters[index], *root_.input(index + 1)));
    for (const Var* var : free_variables_of(root_.block())) import(*var);
    const Datum trip = writer_.load(NativeLoop::Trip, false);
    const Datum most_trips = writer_.load(NativeLoop::MostTrips, false);
    writer_.assign(fuel_, Datum::word(trips_between_polls));
    prologue_ = std::exchange(steps(), {});

    const int64_t end = writer_.new_label();
    if (!repeat(root_.block(), trip, most_trips, state, end) || gives_up_often_) return nullptr;
    writer_.bind(end);
    writer_.store(NativeLoop::HasEnded, Datum::word(1));
    // The state changes only between trips, so here it is always that of a trip's start.
    writer_.bind(writer_.give_up);
    writer_.store(NativeLoop::Trip, trip);
    for (size_t index = 0; index < state.size(); ++index) terms_.store(loop_->carried[index], state[index]);

    steps().insert(steps().begin(), prologue_.begin(), prologue_.end());
    writer_.program.helper = loop_->program.helper;
    loop_->program = std::move(writer_.program);
    return loop_;
  }

 private:
  /// One side of a branch, lowered to steps of its own. It has no results if it always gives up.
  struct Side {
    Steps steps;
    std::optional<Terms> results;
  };

  Steps& steps() { return writer_.program.steps; }
  void append(const Steps& more) { steps().insert(steps().end(), more.begin(), more.end()); }

  /// A carried value that is not a number must be unchanged by every trip that the code completes.
  Term import_carried(const Var& parameter, const Var& initial) {
    NativeLoop::Place& place = loop_->carried.emplace_back(terms_.place_for(parameter));
    Term term = terms_.load(place);
    if (term.is(Kind::Opaque) && initial.is_made_by(NodeKind::Uninitialized))
      place = terms_.hand_over(term = {});
    term.is_invariant = term.is(Kind::Opaque);
    return term;
  }

  void import(const Var& var) {
    if (var.constant() != nullptr) {
      known_[&var] = terms_.constant(*var.constant());
      return;
    }
    const NativeLoop::Place place = loop_->free_variables.emplace_back(terms_.place_for(var));
    Term& term = known_[&var] = var.is_made_by(NodeKind::Uninitialized) ? Term() : terms_.load(place);
    term.is_invariant = true;
  }

  Terms inputs_of(const Node& node) const {
    Terms inputs;
    for (const Var* input : node.inputs()) inputs.push_back(known_.at(input));
    return inputs;
  }

  std::optional<Terms> lower_block(const Block& block) {
    for (const Node* node : block.nodes()) {
      const size_t first_step = steps().size();
      std::optional<Terms> results = lower_node(*node, inputs_of(*node));
      if (!results || results->size() != node->outputs().size()) {
        steps().resize(first_step);
        give_up_in(block);
        return std::nullopt;
      }
      for (size_t index = 0; index < results->size(); ++index)
        known_[node->output(index)] = std::move((*results)[index]);
    }
    return inputs_of(block.end());
  }

  void give_up_in(const Block& block) {
    writer_.jump(writer_.give_up);
    const bool is_frequent =
        runs_of(block).value_or(0) * trips_per_tolerable_exit > runs_of(root_.block()).value_or(0);
    gives_up_often_ |=
        &block == &root_.block() || (is_frequent && std::ranges::none_of(block.nodes(), raises));
  }

  /// Nothing if the interpreter must run it.
  std::optional<Terms> lower_node(const Node& node, Terms inputs) {
    switch (node.kind) {
      case NodeKind::Constant: return Terms{terms_.constant(node.attribute("value"))};
      case NodeKind::Uninitialized: return Terms(1);
      case NodeKind::Cast:
      case NodeKind::Profile:
      case NodeKind::ProfileValue: return inputs;
      case NodeKind::Operator: return lower_operator(node, inputs);
      case NodeKind::If: return lower_if(node, inputs[0]);
      case NodeKind::Loop: return lower_inner_loop(node, inputs);
      case NodeKind::GetAttr: return get_attribute(node, inputs);
      case NodeKind::TupleConstruct:
        // Tuples of tuples could double in size with each node.
        if (std::ranges::count(inputs, Kind::Tuple, &Term::kind) > 0) return std::nullopt;
        return Terms{{.kind = Kind::Tuple, .items = std::move(inputs)}};
      case NodeKind::TupleIndex: return tuple_item(inputs[0], inputs[1]);
      case NodeKind::TupleUnpack:
      case NodeKind::ListUnpack:
        return inputs[0].is(Kind::Tuple) ? inputs[0].items : ask({Request::Kind::Unpack}, node, inputs);
      default: return std::nullopt;
    }
  }

  static std::optional<Terms> tuple_item(const Term& tuple, const Term& index) {
    const int64_t size = std::ssize(tuple.items);
    for (int64_t at = -size; at < size && index.number.tag == Value::Tag::Int && !index.presence; ++at) {
      if (index.number.datum.is(at)) return Terms{tuple.items[(at + size) % size]};
    }
    return std::nullopt;
  }

  std::optional<Terms> lower_operator(const Node& node, const Terms& inputs) {
    // A place warns only once, and the interpreter has been here.
    if (node.op->role == Role::Warning && runs_of(*node.owner()) != 0) return Terms();
    if (const std::optional<bool> if_none = result_for_nones(*node.op);
        if_none && inputs[0].presence && inputs[1].is(Kind::None))
      return Terms{
          Term::of(Number::boolean({Relation::Equal, *inputs[0].presence, Datum::word(0), !*if_none}))};
    std::vector<Number> numbers;
    for (const Term& input : inputs) {
      if (input.is(Kind::Number)) numbers.push_back(input.number);
    }
    if (numbers.size() == inputs.size() && can_write(*node.op, numbers)) {
      for (const Term& input : inputs) terms_.present(input);
      return Terms{Term::of(write_operator(writer_, *node.op, numbers))};
    }
    return has_no_effect(*node.op) ? ask({Request::Kind::Operator, node.op}, node, inputs) : std::nullopt;
  }

  /// Nothing that the code does can change an attribute, so one read serves all its trips.
  std::optional<Terms> get_attribute(const Node& node, const Terms& inputs) {
    const std::optional<size_t> slot = node.input()->type->find_field(node.attribute("name").string());
    if (!slot || !inputs[0].is(Kind::Opaque)) return std::nullopt;
    if (inputs[0].is_invariant) std::swap(steps(), prologue_);
    std::optional<Terms> results = ask({Request::Kind::GetAttr, nullptr, *slot}, node, inputs);
    if (inputs[0].is_invariant) std::swap(steps(), prologue_);
    results->at(0).is_invariant = inputs[0].is_invariant;
    return results;
  }

  std::optional<Terms> ask(Request request, const Node& node, const Terms& inputs) {
    for (const Term& input : inputs) {
      if (input.is(Kind::Tuple)) return std::nullopt;
      request.inputs.push_back(terms_.hand_over(input));
    }
    ask(std::ssize(loop_->requests));
    Terms results;
    for (const Var* output : node.outputs())
      results.push_back(terms_.load(request.outputs.emplace_back(terms_.place_for(*output))));
    loop_->requests.push_back(std::move(request));
    return results;
  }

  void ask(int64_t request) {
    writer_.ask(request);
    writer_.require({Relation::Equal, writer_.load(NativeLoop::MayGoOn, false), Datum::word(0), true});
  }

  Side lower_apart(const Block& block) {
    Steps outer = std::exchange(steps(), {});
    std::optional<Terms> results = lower_block(block);
    return {std::exchange(steps(), std::move(outer)), std::move(results)};
  }

  /// Whether `side` yields something other than a number where `other` yields nothing, as an early `return`
  /// of a tuple does. No register can hold that, so the interpreter runs that last trip.
  static bool returns_early(const Side& side, const Side& other) {
    const auto can_join = [](const Term& own, const Term& others) {
      return own.is(Kind::Number) || own.is(Kind::None) || !others.is(Kind::None);
    };
    return side.results && other.results && !std::ranges::equal(*side.results, *other.results, can_join);
  }

  std::optional<Terms> lower_if(const Node& node, const Term& condition) {
    if (!is_bool(condition)) return std::nullopt;
    const Test test = terms_.present(condition).truth();
    Side yes = lower_apart(node.block(0));
    Side no = lower_apart(node.block(1));
    if (returns_early(yes, no)) yes.results.reset();
    if (returns_early(no, yes)) no.results.reset();
    if (yes.results && no.results) return join(test, yes, no);
    if (!yes.results && !no.results) return std::nullopt;
    writer_.require(yes.results ? test : test.negated());
    append(yes.results ? yes.steps : no.steps);
    return yes.results ? yes.results : no.results;
  }

  /// A variable for each result of a branch that is a number. Any other result must be the same on both
  /// sides.
  std::optional<Terms> variables_for(const Terms& yes, const Terms& no) {
    Terms variables = yes;
    for (size_t index = 0; index < yes.size(); ++index) {
      const Term& a = yes[index];
      const Term& b = no.at(index);
      if (!a.is(Kind::Number) && TermWriter::fits(b, a)) continue;
      const bool may_be_none = a.is(Kind::None) || b.is(Kind::None) || a.presence || b.presence;
      variables[index] = terms_.variable((a.is(Kind::None) ? b : a).number.tag, may_be_none);
      if (!TermWriter::fits(a, variables[index]) || !TermWriter::fits(b, variables[index]))
        return std::nullopt;
    }
    return variables;
  }

  std::optional<Terms> join(const Test& test, const Side& yes, const Side& no) {
    std::optional<Terms> results = variables_for(*yes.results, *no.results);
    if (!results) return std::nullopt;
    if (yes.steps.size() + no.steps.size() + results->size() <= most_speculated_steps &&
        std::ranges::all_of(yes.steps, is_cheap_and_safe) &&
        std::ranges::all_of(no.steps, is_cheap_and_safe)) {
      speculate(test, yes, no, *results);
      return results;
    }
    const auto take = [&](const Side& side) {
      append(side.steps);
      for (size_t index = 0; index < results->size(); ++index)
        terms_.assign((*results)[index], (*side.results)[index]);
    };
    const int64_t otherwise = writer_.new_label();
    const int64_t end = writer_.new_label();
    writer_.jump_if(test.negated(), otherwise);
    take(yes);
    writer_.jump(end);
    writer_.bind(otherwise);
    take(no);
    writer_.bind(end);
    return results;
  }

  /// Runs both sides, and selects among their results.
  void speculate(const Test& test, const Side& yes, const Side& no, Terms& results) {
    append(yes.steps);
    append(no.steps);
    for (size_t index = 0; index < results.size(); ++index) {
      Term& result = results[index];
      if (!result.is(Kind::Number)) continue;
      const Term a = terms_.shaped_like((*yes.results)[index], result);
      const Term b = terms_.shaped_like((*no.results)[index], result);
      result.number.datum = writer_.select(test, a.number.datum, b.number.datum);
      if (result.presence) result.presence = writer_.select(test, *a.presence, *b.presence);
    }
  }

  std::optional<Terms> lower_inner_loop(const Node& node, const Terms& inputs) {
    if (inputs[0].number.tag != Value::Tag::Int || !is_bool(inputs[1])) return std::nullopt;
    Terms state;
    for (size_t index = 2; index < inputs.size(); ++index) {
      state.push_back(terms_.variable_for(*node.block().parameters().at(index - 1), inputs[index]));
      if (!TermWriter::fits(inputs[index], state.back())) return std::nullopt;
      terms_.assign(state.back(), inputs[index]);
    }
    const Datum most_trips = terms_.present(inputs[0]).datum;
    const Datum trip = writer_.copy(Datum::word(0), false);
    const int64_t end = writer_.new_label();
    writer_.jump_if(terms_.present(inputs[1]).truth().negated(), end);
    if (!repeat(node.block(), trip, most_trips, state, end)) return std::nullopt;
    writer_.bind(end);
    return state;
  }

  /// Jumps to `end` when the loop is over. False if the body's results do not fit its state.
  bool repeat(const Block& body, Datum trip, Datum most_trips, const Terms& state, int64_t end) {
    known_[body.parameters()[0]] = Term::of(Number::integer(trip));
    for (size_t index = 0; index < state.size(); ++index) known_[body.parameters()[index + 1]] = state[index];
    const int64_t head = writer_.new_label();
    writer_.bind(head);
    if (!most_trips.is(INT64_MAX)) writer_.jump_if({Relation::LessEqual, most_trips, trip}, end);
    const std::optional<Terms> results = lower_block(body);
    if (!results) return true;
    if (!is_bool(results->at(0)) ||
        !std::ranges::equal(std::span(*results).subspan(1), state, TermWriter::fits))
      return false;

    // Each result may name a register of the state, so all are copied before any is assigned.
    Test goes_on = terms_.present(results->at(0)).truth();
    for (Datum* side : {&goes_on.left, &goes_on.right}) {
      if (!side->is_constant()) *side = writer_.copy(*side, side->is_real);
    }
    Terms next;
    for (size_t index = 0; index < state.size(); ++index) {
      next.push_back(terms_.variable_like(state[index]));
      terms_.assign(next[index], (*results)[index + 1]);
    }
    for (size_t index = 0; index < state.size(); ++index) terms_.assign(state[index], next[index]);
    writer_.assign(trip, writer_.apply(Action::Add, trip, Datum::word(1)));
    if (outcome_of(goes_on) != true) writer_.jump_if(goes_on.negated(), end);

    writer_.assign(fuel_, writer_.apply(Action::Subtract, fuel_, Datum::word(1)));
    writer_.jump_if({Relation::Equal, fuel_, Datum::word(0), true}, head);
    ask(NativeLoop::poll);
    writer_.assign(fuel_, Datum::word(trips_between_polls));
    writer_.jump(head);
    return true;
  }

  const Node& root_;
  const std::shared_ptr<NativeLoop> loop_ = std::make_shared<NativeLoop>();
  Writer writer_;
  TermWriter terms_{*loop_, writer_};
  /// Trips, of any of the loops, until the next poll.
  const Datum fuel_ = writer_.fresh(false);
  Steps prologue_;
  std::unordered_map<const Var*, Term> known_;
  bool gives_up_often_ = false;
};

}  // namespace

std::shared_ptr<NativeLoop> lower_loop(const Node& loop) {
  if (nests_deeper_than(loop.block(), deepest_nesting) || loop.block().all_nodes().size() > most_nodes)
    return nullptr;
  return Lowering(loop).lower();
}

}  // namespace rushlight::core::scalar
