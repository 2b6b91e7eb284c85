#include "passes/specialize/chunk_loop.h"

#include <algorithm>

#include "operators/registry.h"
#include "passes/specialize/loops/loop_survey.h"
#include "runtime/facts/record.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

constexpr int64_t shrinkage_of_chunks = 8;

TypePtr int_type() { return Type::of(TypeKind::Int); }

/// start + count * step.
Var* stepped(Builder& builder, Var* start, Var* count, Var* step) {
  return builder.apply(the_operator("aten::__derive_index"), {count, start, step}, {int_type()}).output();
}

/// A region takes its parameters' records from such nodes.
Var* profiled(Builder& builder, Var* var) {
  Node& node = builder.add(var->type->is(TypeKind::Tensor) ? NodeKind::Profile : NodeKind::ProfileValue,
                           {var}, {var->type});
  node.payload = std::make_shared<Record>();
  node.output()->name = var->name;
  return node.output();
}

/// Builds this, where the innermost loop is a copy of the given one:
///
///   done = 0
///   while a whole chunk is left, and its windows fit:
///     for trip in range(trips): ...
///     done = end_chunk(done, trips, lists...)
class Chunker {
 public:
  Chunker(Node& loop, const LoopSurvey& survey, int64_t trips)
      : loop_(loop), survey_(survey), trips_(trips) {}

  void run() {
    Builder before(loop_, loop_.location);
    Var* const chunks =
        before
            .apply(the_operator("aten::__range_length"),
                   {before.constant(trips_ - 1), loop_.input(0), before.constant(trips_)}, {int_type()})
            .output();
    Vars inputs{chunks, loop_.input(1), before.constant(0)};
    inputs.insert(inputs.end(), loop_.inputs().begin() + 2, loop_.inputs().end());
    std::vector<TypePtr> types = types_of(loop_.outputs());
    types.insert(types.begin(), int_type());
    Node& outer = before.add(NodeKind::Loop, inputs, types);
    Block& body = outer.add_block();
    body.add_parameter(int_type());
    Vars state;
    for (const TypePtr& type : types) state.push_back(body.add_parameter(type));

    Builder builder(body, loop_.location);
    Var* const fits = open_windows(builder, state[0]);
    Node& branch = builder.add(NodeKind::If, {fits}, types);
    fill_chunk(branch.add_block(), state);
    branch.add_block().end().set_inputs(state);
    body.add_result(fits);
    for (Var* output : branch.outputs()) body.add_result(output);
    leave_the_rest(outer, before);
  }

 private:
  struct Window {
    Var* part;
    Var* numbers;
  };

  Var* open_windows(Builder& builder, Var* done) {
    Var* const one = builder.constant(1);
    Var* const next = stepped(builder, done, one, one);
    Var* fits = builder.constant(true);
    const TypePtr ints = Type::list(int_type());
    for (const LoopSurvey::Sequence& sequence : survey_.sequences) {
      Vars now, then, reach;
      for (const auto& [user, input, is_bound] : sequence.indices) {
        now.push_back(survey_.in_trip(user->input(input), done, builder));
        then.push_back(survey_.in_trip(user->input(input), next, builder));
        reach.push_back(builder.constant(is_bound ? 0 : 1));
      }
      Vars inputs{survey_.in_trip(sequence.whole, done, builder), builder.constant(sequence.dim)};
      for (const Vars* list : {&now, &then, &reach})
        inputs.push_back(builder.make(NodeKind::ListConstruct, *list, ints));
      inputs.insert(inputs.end(), {builder.constant(trips_), fits});
      const Node& window =
          builder.apply(the_operator("rl::chunk_window"), inputs, {sequence.whole->type, fits->type, ints});
      window.output(0)->name = sequence.whole->name;
      windows_.push_back({window.output(0), window.output(2)});
      fits = window.output(1);
    }
    return fits;
  }

  void fill_chunk(Block& block, const Vars& state) {
    Builder builder(block, loop_.location);
    Vars given;
    for (Var* var : state) given.push_back(profiled(builder, var));
    for (Window& window : windows_)
      window = {profiled(builder, window.part), profiled(builder, window.numbers)};

    Vars ending{state[0], builder.constant(trips_)};
    VarMap map;
    for (Var* list : survey_.appended) {
      ending.insert(ending.end(), {list, builder.make(NodeKind::ListConstruct, {}, list->type)});
      map_with_aliases(list, ending.back(), map);
    }
    std::vector<Vars> numbers;
    for (size_t index = 0; index < windows_.size(); ++index) {
      const std::vector types(2 * survey_.sequences[index].indices.size(), int_type());
      numbers.push_back(builder.add(NodeKind::ListUnpack, {windows_[index].numbers}, types).outputs());
    }
    Node& inner = builder.copy(loop_, map);
    Vars inputs{ending[1], loop_.input(1)};
    inputs.insert(inputs.end(), given.begin() + 1, given.end());
    inner.set_inputs(inputs);
    look_through_windows(inner, given[0], numbers);

    block.add_result(builder.apply(the_operator("rl::end_chunk"), ending, {int_type()}).output());
    for (Var* output : inner.outputs()) block.add_result(output);
  }

  static void map_with_aliases(Var* list, Var* replacement, VarMap& map) {
    map[list] = replacement;
    for (const Use& use : list->uses()) {
      if (is_profile(*use.user) && use.user->owner() == list->block())
        map_with_aliases(use.user->output(), replacement, map);
    }
  }

  void look_through_windows(Node& inner, Var* done, const std::vector<Vars>& numbers) const {
    const std::vector<Node*> originals = loop_.block().all_nodes();
    const std::vector<Node*> copies = inner.block().all_nodes();
    const auto copy_of = [&](const Node* node) {
      return copies[std::ranges::find(originals, node) - originals.begin()];
    };
    Var* const trip = inner.block().parameters()[0];
    count_from(done, inner.block());
    for (size_t index = 0; index < windows_.size(); ++index) {
      const LoopSurvey::Sequence& sequence = survey_.sequences[index];
      for (const Node* reader : sequence.readers) copy_of(reader)->set_input(0, windows_[index].part);
      Var* const* number = numbers[index].data();
      for (const LoopSurvey::Index& moved : sequence.indices) {
        Node& user = *copy_of(moved.user);
        Builder builder(user, user.location);
        user.set_input(moved.input, stepped(builder, number[0], trip, number[1]));
        number += 2;
      }
    }
    // Indices that are no longer used would be worked out in every call.
    for (size_t index = copies.size(); index-- > 0;) {
      if (survey_.is_index_arithmetic(*originals[index]) && copies[index]->output()->uses().empty())
        copies[index]->erase();
    }
  }

  /// Has the block's nodes see a counter that starts at `first`.
  static void count_from(Var* first, Block& body) {
    // The parameters' profile nodes stay in front, where a region finds their records.
    Var* trip = body.parameters()[0];
    Node* position = &body.end();
    for (Node* node : body.nodes()) {
      if (!is_profile(*node)) {
        position = node;
        break;
      }
      if (!node->inputs().empty() && node->input() == trip) trip = node->output();
    }
    Builder builder(*position);
    Var* const shifted = stepped(builder, first, first, builder.constant(1));
    trip->replace_uses_with(shifted);
    shifted->node()->set_input(0, trip);
  }

  void leave_the_rest(const Node& outer, Builder& before) const {
    Var* const done = profiled(before, outer.output(0));
    Vars inputs{stepped(before, loop_.input(0), done, before.constant(-1)), loop_.input(1)};
    inputs.insert(inputs.end(), outer.outputs().begin() + 1, outer.outputs().end());
    loop_.set_inputs(inputs);
    count_from(done, loop_.block());
  }

  Node& loop_;
  const LoopSurvey& survey_;
  int64_t trips_;
  std::vector<Window> windows_;
};

}  // namespace

void chunk_loop(Node& loop, int64_t trips) {
  // A chunk that is too long comes back here, for smaller ones.
  const Value* const count = loop.input(0)->constant();
  const int64_t most = count != nullptr ? count->integer() : INT64_MAX;
  if (!runs_of(loop.block())) return;
  for (; trips > 1; trips /= shrinkage_of_chunks) {
    if (trips >= most) continue;
    const std::optional<LoopSurvey> survey = LoopSurvey::of(loop);
    if (!survey) return;
    Chunker(loop, *survey, trips).run();
  }
}

}  // namespace rushlight::core
