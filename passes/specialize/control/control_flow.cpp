#include "passes/specialize/control/control_flow.h"

#include <algorithm>

#include "interpreter/liveness.h"
#include "passes/specialize/control/branches.h"
#include "runtime/facts/record.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"

namespace rushlight::core::partial {
namespace {

/// A loop with no more trips than this is always unrolled, if the limits allow it.
constexpr int64_t most_short_trips = 16;
constexpr int64_t most_peeled_trips = 2;

bool always_raises(const Block& block) {
  return std::ranges::any_of(block.nodes(), [](const Node* node) {
    return node->is(NodeKind::Missing) || (node->is(NodeKind::Operator) && node->op->role == Role::Raise);
  });
}

bool is_marked_rare(const Block& block) {
  return std::ranges::any_of(block.nodes(), [](const Node* node) {
    return node->is(NodeKind::Operator) && node->op->schema.name == "rl::rarely";
  });
}

/// Whether the samples do not tell the answer: they are guesses at data, or those of one trip.
bool is_beyond_samples(const Condition& condition) {
  return std::ranges::any_of(std::array{condition.left, condition.right}, [](Size size) {
    const Size known = size.simplified();
    return !known.is_constant() && (known.terms()->is_guessed || depth_of(known) > 0);
  });
}

Values reachable_from(const Node& node, const ControlFlow::Blocks& blocks) {
  Values values;
  for (const auto& block : node.blocks()) {
    for (const Var* var : free_variables_of(*block)) values.push_back(blocks.value_of(*var));
  }
  return values;
}

/// Whether the loop picks items of a plain list by its counter, which only unrolling can do.
bool walks_a_list(const Var& counter, const Block& body, const ControlFlow::Blocks& blocks) {
  return std::ranges::any_of(counter.uses(), [&](const Use& use) {
    const Node& user = *use.user;
    if (is_profile(user)) return walks_a_list(*user.output(), body, blocks);
    if (user.op == nullptr || user.op->schema.name != "aten::__getitem__" || user.owner() != &body ||
        user.input(0)->block() == &body)
      return false;
    const Value& list = blocks.value_of(*user.input(0));
    return list.is(Value::Tag::List) && std::ranges::none_of(children_of(list), [](const Value& item) {
             return as_unknown(item) != nullptr && as_unknown(item)->run;
           });
  });
}

/// Why the loop cannot be unrolled, if that is clear before its first trip.
std::optional<std::string> why_keep(const Node& node, const Values& inputs) {
  if (is_switched_off(node, "unroll")) return "a hint keeps the loop from being unrolled";
  if (Unknown* trips = as_unknown(inputs[0])) {
    const Node* counted = node.input(0)->node();
    trips->keeps_changing |=
        counted != nullptr && is_profile(*counted) && observations_of(*counted->input()).values.varies();
    if (trips->keeps_changing || !trips->is_exact || trips->size) return "the number of trips varies";
  }
  if (inputs[0].is(Value::Tag::Size) && !inputs[0].size().is_constant())
    return "the number of trips depends on a size that varies";
  return std::nullopt;
}

}  // namespace

void ControlFlow::check(const Operator& op, const Values& arguments) {
  if (evaluation_.residual.depth() > 0 && (op.role == Role::Host || op.role == Role::Warning))
    throw Barrier{"it calls " + op.schema.name};
  for (KeptLoop* loop : open_loops_) loop->check(op, arguments);
}

const Barrier* ControlFlow::refusal_of(const Node& node) const {
  return evaluation_.notes.refusal_of(site_of(node));
}

/// Starts over without keeping the node, if `work` finds that it cannot be kept.
template <class Work>
Values ControlFlow::attempt(const Node& node, Work work) {
  const int depth = evaluation_.residual.depth();
  const bool is_in_loop = !open_loops_.empty();
  Barrier why;
  try {
    return work();
  } catch (const Barrier& barrier) {
    if (barrier.obstacle == Obstacle::FirstWrite) throw;
    why = {barrier.reason};
  } catch (const InexactSize& cause) {
    // It may concern only the first trip of a loop around the branch.
    if (node.is(NodeKind::If) && is_in_loop) throw;
    why = {cause.what()};
  } catch (const Error& error) {
    why = {error.what()};
  }
  evaluation_.notes.refuse(site_of(node), std::move(why), depth);
  throw Retry{};
}

/// Nothing if the branch goes both ways.
std::optional<bool> ControlFlow::choose_side(const Node& node, const Value& condition) {
  Residual& residual = evaluation_.residual;
  Unknown* unknown = as_unknown(condition);
  if (unknown == nullptr) return residual.deeply_concrete(condition).boolean();
  for (const KeptLoop* loop : open_loops_) {
    if (const std::optional<bool> answer = loop->answer(*unknown)) return answer;
  }
  const auto runs = [&](size_t side) {
    return always_raises(node.block(side)) || is_marked_rare(node.block(side)) ? 0
                                                                               : runs_of(node.block(side));
  };
  const std::optional<uint64_t> then_runs = runs(0);
  const std::optional<uint64_t> else_runs = runs(1);
  const bool is_one_sided = (then_runs == 0) != (else_runs == 0);
  // The operators' script has no profile. There, an int from data that is compared is taken for a size.
  if (!unknown->condition && !unknown->is_exact && (!then_runs || !else_runs) &&
      (!is_one_sided || residual.depth() > 0))
    unknown->condition = evaluation_.sizes.condition_of(*unknown);
  if (unknown->varies_within_call() && then_runs > 0 && else_runs > 0) return std::nullopt;
  if (unknown->condition) {
    if (is_one_sided && is_beyond_samples(*unknown->condition)) residual.pin(*unknown, else_runs == 0);
    return residual.concrete(condition).boolean();
  }
  if (unknown->is_exact) {
    if (std::min(then_runs, else_runs) >= static_cast<uint64_t>(tuning_.live_branch_runs))
      return std::nullopt;
    residual.pin(*unknown, Value(unknown->sample));
    return unknown->sample.boolean();
  }
  if (!is_one_sided) return std::nullopt;
  // The profile says nothing of the runs that do not get here.
  if (depth_of(*unknown->var) < residual.depth()) {
    residual.guard(unknown->var, Fact::equal_to(else_runs == 0));
  } else {
    residual.pin(*unknown, else_runs == 0);
  }
  return else_runs == 0;
}

Values ControlFlow::evaluate_branch(const Node& node, const Value& condition, const Blocks& blocks) {
  if (const std::optional<bool> side = choose_side(node, condition))
    return blocks.evaluate(node.block(*side ? 0 : 1), {});
  if (const Barrier* refusal = refusal_of(node)) {
    const bool says_so = refusal->reason.starts_with("the branch goes both ways");
    throw Barrier{(says_so ? "" : "the branch goes both ways, and ") + refusal->reason};
  }
  return attempt(node, [&] {
    return keep_branch(evaluation_, site_of(node), evaluation_.heap.operand(condition),
                       reachable_from(node, blocks),
                       [&](size_t side) { return blocks.evaluate(node.block(side), {}); });
  });
}

Values ControlFlow::evaluate_loop(const Node& node, const Values& inputs, const Blocks& blocks,
                                  bool is_in_library) {
  const Barrier* refusal = refusal_of(node);
  const std::optional<std::string> why = why_keep(node, inputs);
  if (why && refusal != nullptr) throw Barrier{*why + ", and " + refusal->reason};
  if (why) return keep_loop(node, inputs, blocks);
  const bool is_short = evaluation_.residual.deeply_concrete(inputs[0]).integer() <= most_short_trips;
  const auto noted = evaluation_.notes.kept_loops.find(site_of(node));
  if (refusal == nullptr && noted != evaluation_.notes.kept_loops.end() && (!is_short || noted->second) &&
      !walks_a_list(*node.block().parameters()[0], node.block(), blocks))
    return keep_loop(node, inputs, blocks);
  if (is_short || refusal != nullptr || is_in_library) return unroll(node, inputs, blocks, is_in_library);
  try {
    return unroll(node, inputs, blocks, false);
  } catch (const Barrier& barrier) {
    // A kept loop can do some things that an unrolled one cannot, such as appending to a list in some trips
    // only.
    if (barrier.obstacle == Obstacle::Lasting) prefer_to_keep(node, false);
    throw;
  }
}

/// Starts over if that is news.
void ControlFlow::prefer_to_keep(const Node& loop, bool even_if_short) {
  const auto [noted, is_new] = evaluation_.notes.kept_loops.try_emplace(site_of(loop), even_if_short);
  if (!is_new && (noted->second || !even_if_short)) return;
  noted->second = even_if_short;
  for (const Node* inner : loop.block().all_nodes()) evaluation_.notes.forgive(inner);
  throw Retry{};
}

void ControlFlow::stop_unrolling(const Node& node, const std::string& why) {
  if (const Barrier* refusal = refusal_of(node)) throw Barrier{why + ", and " + refusal->reason};
  prefer_to_keep(node, true);
  throw Barrier{why};
}

Values ControlFlow::unroll(const Node& node, const Values& inputs, const Blocks& blocks, bool is_in_library) {
  Residual& residual = evaluation_.residual;
  const Value hint = find_hint(node, "unroll");
  const bool has_hint = hint.is(Value::Tag::Int) || hint.is(Value::Tag::Bool);
  const int64_t most_trips = residual.deeply_concrete(inputs[0]).integer();
  const size_t first_operator = operators_.residual_count();
  const size_t first_product = operators_.product_count();
  const size_t first_step = steps_;
  Values state(inputs.begin() + 1, inputs.end());
  for (int64_t trip = 0; trip < most_trips; ++trip) {
    if (const Unknown* unknown = as_unknown(state[0]);
        unknown != nullptr && (!unknown->condition || !is_in_library || unknown->varies_within_call()))
      stop_unrolling(node, "the loop's condition is only known while it runs");
    if (!residual.deeply_concrete(state[0]).boolean()) break;
    if (hint.is(Value::Tag::Int) && trip >= hint.integer())
      stop_unrolling(node, "the loop has more trips than its hint unrolls");
    const auto operators = static_cast<int64_t>(operators_.residual_count() - first_operator);
    if (!has_hint && (operators > tuning_.unrolled_operators ||
                      steps_ - first_step + trip > static_cast<size_t>(tuning_.unrolled_steps)))
      stop_unrolling(node, "the loop is too long to unroll");
    // Unrolled maps fuse across trips. Products do not, so unrolling them only takes time and crowds the
    // cache.
    const bool is_better_kept =
        trip == 1 && !has_hint && most_trips > most_short_trips && most_trips != INT64_MAX &&
        (operators_.product_count() > first_product || operators > tuning_.unrolled_operators / most_trips);
    if (is_better_kept && refusal_of(node) == nullptr &&
        !walks_a_list(*node.block().parameters()[0], node.block(), blocks))
      prefer_to_keep(node, false);
    state[0] = trip;
    state = blocks.evaluate(node.block(), state);
  }
  return {state.begin() + 1, state.end()};
}

Values ControlFlow::keep_loop(const Node& node, const Values& inputs, const Blocks& blocks) {
  LoopNotes& known = evaluation_.notes.next_for(site_of(node));
  const bool is_endless = are_equivalent(inputs[0], INT64_MAX);
  Values state(inputs.begin() + 1, inputs.end());
  const auto keep = [&]() -> Values {
    for (int64_t trip = 0; trip < known.peeled; ++trip) {
      Unknown* unknown = as_unknown(state[0]);
      if (unknown != nullptr && !unknown->is_exact) evaluation_.residual.pin(*unknown, true);
      if (!evaluation_.residual.concrete(state[0]).boolean() ||
          (!is_endless && !decide(evaluation_.sizes.with_sizes(inputs[0]).size() > trip)))
        return {state.begin() + 1, state.end()};
      state[0] = trip;
      state = blocks.evaluate(node.block(), state);
    }
    Value trips = is_endless ? Value() : inputs[0];
    if (!is_endless && known.peeled > 0)
      trips = evaluation_.runner.call_helper("rl::sum_of_counts", {trips, -known.peeled});
    if (are_equivalent(state[0], false) || (trips.is(Value::Tag::Int) && trips.integer() <= 0))
      return {state.begin() + 1, state.end()};
    KeptLoop loop(evaluation_, lists, site_of(node), known, trips, state[0]);
    open_loops_.push_back(&loop);
    const auto trip = [&](const Values& arguments) {
      Values next = blocks.evaluate(node.block(), arguments);
      open_loops_.pop_back();
      return next;
    };
    return loop.evaluate({state.begin() + 1, state.end()}, reachable_from(node, blocks), trip,
                         may_record_loops_);
  };
  const auto peel = [&](const std::string& why, int64_t most) -> Values {
    if (known.peeled >= most) throw Barrier{why};
    known = {known.peeled + 1};
    throw Retry{};
  };
  return attempt(node, [&] {
    try {
      return keep();
    } catch (const Unsettled& unsettled) {
      if (unsettled.site != site_of(node)) throw;
      return peel(unsettled.reason, most_peeled_trips);
    } catch (const InexactSize& cause) {
      return peel(cause.what(), 1);
    } catch (const Unsuitable& unsuitable) {
      if (unsuitable.site != site_of(node)) throw;
      return peel(unsuitable.reason, 1);
    }
  });
}

}  // namespace rushlight::core::partial
