#include "autograd/loop_backward.h"

#include <algorithm>
#include <set>

#include "runtime/ir/builder.h"
#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

Var* applied(Builder& builder, std::string_view name, const Vars& inputs) {
  const Operator& op = the_operator(name);
  return builder.apply(op, inputs, op.schema.results).output();
}

std::shared_ptr<const Function> as_function(std::unique_ptr<Graph> made, std::vector<TypePtr> results,
                                            const BackwardPlan& plan) {
  Schema schema{"loop_backward", {}, std::move(results)};
  for (const Var* parameter : made->parameters())
    schema.parameters.push_back({parameter->name, parameter->type});
  const std::shared_ptr<const Graph> graph = std::move(made);
  // The plan owns the functions of inner loops, which the graph calls.
  return std::make_shared<Function>(std::move(schema), [graph, plan] { return copy_graph(*graph); });
}

}  // namespace

LoopBackward::LoopBackward(std::vector<Carried> carried, std::vector<Edge> filled, uint64_t first_order)
    : carried_(std::move(carried)), filled_(std::move(filled)) {
  find_entries(first_order);
  for (const Carried& one : carried_) {
    if (one.next) plan_.seeds.push_back(slot_of(one.next));
    plan_.wanted.push_back(slot_of(one.inside));
  }
  for (const Edge& edge : filled_) plan_.seeds.push_back(slot_of(edge));
  std::vector<size_t> running;
  for (const Edge& edge : captured_) running.push_back(slot_of(edge));
  plan_.running = std::move(running);
  for (TapeEntry* entry : entries_) {
    for (const Branch& branch : entry->branches) {
      plan_.transfers.push_back(transfer_of(*entry, branch, slot_of({Ref(entry)}), slot_of(branch.target)));
      if (!takes_saved(plan_.transfers)) continue;
      saved_.insert(saved_.end(), branch.saved.begin(), branch.saved.end());
      if (branch.size) saved_.push_back({*branch.size});
    }
  }
}

void LoopBackward::find_entries(uint64_t first_order) {
  std::set<std::pair<const TapeEntry*, size_t>> seen;
  const auto visit = [&](const Edge& edge) {
    if (!edge) return;
    // A leaf gets its entry when it is first used, which may be within the trip.
    const bool is_inside = edge.entry->order >= first_order && edge.entry->kind == TapeEntry::Kind::Operation;
    if (!seen.emplace(edge.entry.get(), is_inside ? 0 : edge.output).second) return;
    if (is_inside) {
      entries_.push_back(edge.entry.get());
    } else {
      captured_.push_back(edge);
    }
  };
  for (const Carried& one : carried_) visit(one.next);
  std::ranges::for_each(filled_, visit);
  for (size_t next = 0; next < entries_.size(); ++next) {
    for (const Branch& branch : entries_[next]->branches) visit(branch.target);
  }
  std::ranges::sort(entries_, std::greater{}, &TapeEntry::order);
}

size_t LoopBackward::slot_of(const Edge& edge) {
  const auto [first, is_new] = first_slots_.try_emplace(edge.entry.get(), plan_.slot_count);
  if (is_new) plan_.slot_count += edge.entry->outputs.size();
  return first->second + edge.output;
}

std::shared_ptr<const Function> LoopBackward::make_function(std::span<const Source> sources) const {
  const TypePtr tensor = Type::of(TypeKind::Tensor);
  const TypePtr integer = Type::of(TypeKind::Int);
  const std::unique_ptr<Graph> trip = make_backward_graph(plan_);
  auto graph = std::make_unique<Graph>();
  Builder outside(*graph);
  Vars state;
  while (state.size() < carried_.size()) state.push_back(graph->add_parameter(tensor, "grad"));
  Vars wholes;
  while (wholes.size() < filled_.size()) wholes.push_back(graph->add_parameter(tensor, "grad"));
  Var* trips = graph->add_parameter(integer, "trips");
  // Otherwise each trip would lay out the whole gradient, to take its part of it.
  for (Var*& whole : wholes) {
    // A call, since an operator's result counts as defined.
    Node& call =
        outside.add(NodeKind::Call, {whole, graph->add_parameter(Type::list(integer), "stride")}, {tensor});
    call.callee = the_operator("rl::laid_out_gradient").body;
    whole = call.output();
  }
  state.resize(carried_.size() + 2 * captured_.size(), applied(outside, "prim::AutogradZero", {}));

  Var* always = outside.constant(true);
  Node& loop = outside.add(NodeKind::Loop, {trips, always}, std::vector(state.size(), tensor));
  Block& body = loop.add_block();
  Builder inside(body);
  Var* index = applied(inside, "rl::trip_from_end", {body.add_parameter(integer, "count"), trips});
  Vars arguments;
  for (size_t position = 0; position < state.size(); ++position) {
    loop.add_input(state[position]);
    Var* parameter = body.add_parameter(tensor, "grad");
    if (position >= carried_.size() || carried_[position].next) arguments.push_back(parameter);
  }
  arguments.insert(arguments.end() - std::ssize(captured_) * 2, wholes.begin(), wholes.end());
  for (const Source source : sources) {
    const Var& wanted = *trip->parameters()[arguments.size()];
    Var* given = graph->add_parameter(source == Source::Same  ? wanted.type
                                      : source == Source::Row ? tensor
                                                              : integer,
                                      wanted.name);
    if (source == Source::Row) given = applied(inside, "rl::row_of_trip", {given, index});
    if (source == Source::Stepped)
      given = applied(inside, "aten::__derive_index", {index, given, graph->add_parameter(integer, "step")});
    arguments.push_back(given);
  }
  VarMap copies;
  body.add_result(always);
  for (Var* result : inside.copy_body(*trip, arguments, copies)) body.add_result(result);

  Vars results(loop.outputs().begin(), loop.outputs().begin() + std::ssize(carried_));
  for (size_t total = carried_.size(); total < state.size(); total += 2)
    results.push_back(applied(outside, "prim::AutogradAdd", {loop.output(total), loop.output(total + 1)}));
  std::vector<TypePtr> types(results.size(), tensor);
  graph->add_result(outside.make(NodeKind::TupleConstruct, results, Type::tuple(types)));
  return as_function(std::move(graph), std::move(types), plan_);
}

}  // namespace rushlight::core
