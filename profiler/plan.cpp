#include "profiler/plan.h"

#include <algorithm>

#include "autograd/tape_fragment.h"
#include "interpreter/undo_log.h"
#include "passes/specialize/insert_profiling.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/text/printer.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

Exit run_specialized(const Bytecode& code, std::span<Value> inputs, std::span<Value> outputs,
                     Context& context, const Supervision& supervision) {
  const uint64_t host_calls = context.counters.host_calls;
  try {
    const Transaction transaction(context);
    const Exit exit = run(code, inputs, Inputs::Keep, outputs, context, supervision);
    if (exit == Exit::Returned) transaction.commit();
    return exit;
  } catch (const OutOfMemory&) {
    // If the arena could not be allocated, nothing has run, and the interpreter can take over. After that the
    // graph may have written something, so the call cannot start over.
    if (context.arena.size() >= code.arena_size) throw;
    return Exit::KernelFailed;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    if (context.counters.host_calls != host_calls) throw;
    return Exit::KernelFailed;
  }
}

std::vector<const Fact*> facts_of(const Plan& plan) {
  std::vector<const Fact*> facts;
  for (const Node* guard : plan.guards()) {
    if (guard->is(NodeKind::BindSizes)) continue;
    for (const Fact& fact : guard->payload_as<Guards>().facts) facts.push_back(&fact);
  }
  return facts;
}

}  // namespace

Plan::Plan(Kind given, std::unique_ptr<Graph> made, std::string why)
    : kind(given),
      graph(std::move(made)),
      reason(std::move(why)),
      code(compile_bytecode(*graph, Profiling::Off)) {
  code.is_specialized = kind == Kind::Specialized;
  reason.resize(std::min(reason.size(), reason.find('\n')));
  has_varying_sizes = code.sizes && !code.sizes->stages[0].sources.empty();
  for (const Fact* fact : facts_of(*this)) {
    if (fact->epoch) epochs_.push_back(fact->epoch_lifetime);
  }
}

bool Plan::is_stale() const {
  return std::ranges::any_of(epochs_, [](const auto& epoch) { return epoch.expired(); });
}

Exit Plan::attempt(std::span<Value> inputs, std::span<Value> outputs, Context& context,
                   const Supervision& supervision) const {
  if (kind == Kind::GuardedBackward) return run(code, inputs, Inputs::Keep, outputs, context);
  if (tape_mode != tape_mode_of(context)) return Exit::GuardFailed;
  if (!fragment) return run_specialized(code, inputs, outputs, context, supervision);
  SmallVector<Value, 8> results(outputs.size() + 1);
  const Exit exit = run_specialized(code, inputs, {results.data(), results.size()}, context, supervision);
  if (exit != Exit::Returned) return exit;
  std::move(results.begin(), results.end() - 1, outputs.begin());
  fragment->play(children_of(results.back()), *context.tape);
  return exit;
}

bool Plan::covers(const Plan& other) const {
  const std::vector<const Fact*> mine = facts_of(*this);
  const std::vector<const Fact*> theirs = facts_of(other);
  if (!has_varying_sizes || other.has_varying_sizes || other.kind != kind || other.tape_mode != tape_mode ||
      mine.size() != theirs.size())
    return false;
  const SizeStage& stage = code.sizes->stages[0];
  std::vector<int64_t> table(code.sizes->program.slot_count());
  std::vector<bool> is_read(stage.sources.size());
  for (size_t index = 0; index < mine.size(); ++index) {
    const Fact& general = *mine[index];
    Fact exact = *theirs[index];
    if (general.size_source && exact.layout) {
      if (stage.read(*general.size_source, *exact.layout, table.data()) == SizeStage::Outcome::Misfit)
        return false;
      is_read[*(exact.size_source = general.size_source)] = true;
    }
    if (to_string(general) != to_string(exact) || general.epoch != exact.epoch ||
        general.identity != exact.identity)
      return false;
  }
  return std::ranges::count(is_read, false) == 0 && code.sizes->program.run(0, table.data()) == nullptr;
}

std::vector<const Node*> Plan::guards() const {
  std::vector<const Node*> found;
  for (const Node* node : graph->all_nodes()) {
    const bool checks =
        node->is(NodeKind::TypeCheck) || node->is(NodeKind::Guard) || node->is(NodeKind::BindSizes);
    if (checks && is_guarded()) found.push_back(node);
  }
  return found;
}

std::vector<std::pair<const Launch*, LocationPtr>> Plan::launches() const {
  std::vector<std::pair<const Launch*, LocationPtr>> found;
  for (const Node* node : graph->all_nodes()) {
    if (node->is(NodeKind::Launch)) found.emplace_back(&node->payload_as<Launch>(), node->location);
    if (!node->is(NodeKind::Replay)) continue;
    for (const Replay::Task& task : node->payload_as<Replay>().tasks) {
      for (const auto& launch : task.launches) found.emplace_back(launch.get(), nullptr);
    }
  }
  return found;
}

std::vector<const Replay*> Plan::replays() const {
  std::vector<const Replay*> found;
  for (const Node* node : graph->all_nodes()) {
    if (node->is(NodeKind::Replay)) found.push_back(&node->payload_as<Replay>());
  }
  return found;
}

std::vector<const Node*> Plan::declined() const {
  std::vector<const Node*> found;
  for (const Node* node : graph->all_nodes()) {
    if (node->is(NodeKind::Operator) && kind == Kind::Specialized &&
        dynamic_cast<const Declined*>(node->payload.get()) != nullptr)
      found.push_back(node);
  }
  return found;
}

std::string Plan::outcome() const {
  constexpr const char* names[] = {"specialized", "guarded", "cut", "interpreted"};
  return names[static_cast<size_t>(kind)];
}

std::string Plan::text() const {
  const std::unique_ptr<Graph> shown = copy_graph(*graph);
  remove_profiling(*shown);
  return (is_guarded() ? "" : "# Not specialized: " + reason + "\n") + to_string(*shown);
}

std::string source_of(const LocationPtr& location) { return location ? to_string(*location) : ""; }

}  // namespace rushlight::core
