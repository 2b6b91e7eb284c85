#include "api/library/passes.h"

#include "api/include/rushlight/ir.hpp"
#include "api/library/bridge.h"
#include "frontend/script/library_function.h"
#include "runtime/facts/record.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/printer.h"
#include "runtime/support/float_environment.h"
#include "runtime/value/state.h"

namespace rushlight::core {

/// One run of a custom pass over a graph. Profile nodes are hidden from the host: a handle always refers to
/// the value that goes into the profile node.
struct PassRun {
  enum class Stage : uint8_t { Instrument, Rewrite };

  const ir::Pass& pass;
  std::shared_ptr<std::mutex> mutex;
  Stage stage;

  ir::Graph handle(Block& graph) { return {graph, *this}; }
  ir::Node handle(Node& node) { return {node, *this}; }
  std::vector<ir::Var> handles(const Vars& vars) {
    std::vector<ir::Var> found;
    for (Var* var : vars) {
      while (var->node() != nullptr && is_profile(*var->node())) var = var->node()->input();
      found.push_back({*var, *this});
    }
    return found;
  }

  void require(Stage wanted, std::string_view function) const {
    if (stage != wanted)
      throw rushlight::Error(
          fmt::format("{} works only in {}", function, wanted == Stage::Rewrite ? "rewrite" : "instrument"));
  }
};

namespace {

/// Whatever the host's code throws becomes an Error that names the pass.
template <class Work>
void run_for(const std::string& pass, std::mutex& mutex, const Work& work) try {
  const std::lock_guard lock(mutex);
  const HostFloatScope as_in_the_host;
  work();
} catch (const std::exception& error) {
  fail("the pass {} failed: {}", pass, error.what());
}

struct HostObserver final : Observer {
  HostObserver(const PassRun& run, std::shared_ptr<ir::Observer> given)
      : owner(&run.pass), name(run.pass.name()), mutex(run.mutex), observer(std::move(given)) {}

  void see(const Value& value) override {
    run_for(name, *mutex, [&] { observer->see(Bridge::wrap(value)); });
  }

  const ir::Pass* owner;
  std::string name;
  std::shared_ptr<std::mutex> mutex;
  std::shared_ptr<ir::Observer> observer;
};

Node* profile_node_of(const Var& var) {
  for (const Use& use : var.uses()) {
    if (record_of(*use.user) != nullptr) return use.user;
  }
  return nullptr;
}

bool is_hidden(const Node& node) {
  return is_profile(node) || node.is(NodeKind::Guard) || node.is(NodeKind::Return);
}

/// Library functions last as long as the process, so each text is compiled once.
const Function& function_of(std::string_view script) {
  static std::mutex mutex;
  static auto* const known = new std::map<std::string, const Function*>;
  const std::lock_guard lock(mutex);
  const Function*& function = (*known)[std::string(script)];
  if (function == nullptr) function = &define_library_function("<replacement>", std::string(script) + "\n");
  return *function;
}

void replace_by_call(Node& node, const Function& function) {
  const Schema& schema = function.schema();
  if (!node.is(NodeKind::Operator) || node.outputs().size() != 1)
    fail("only an operator with one result can be replaced");
  const auto fits = [](const Var* input, const Parameter& parameter) {
    return is_subtype(*input->type, *parameter.type);
  };
  if (!std::ranges::equal(node.inputs(), schema.parameters, fits) ||
      !is_subtype(*function.graph().results()[0]->type, *node.output()->type))
    fail("{} does not take and return the types of {}", schema.name, to_string(node.op->schema));
  node.kind = NodeKind::Call;
  node.op = nullptr;
  node.callee = &function;
}

}  // namespace

std::vector<CustomPass> adapt_passes(const std::vector<std::shared_ptr<ir::Pass>>& passes) {
  const auto mutex = std::make_shared<std::mutex>();
  std::vector<CustomPass> adapted;
  for (const std::shared_ptr<ir::Pass>& pass : passes) {
    if (!pass) fail("a pass is a null pointer");
    const auto step = [&](PassRun::Stage stage, void (ir::Pass::*function)(const ir::Graph&)) {
      return [pass, mutex, stage, function, name = pass->name()](Block& graph) {
        PassRun run{*pass, mutex, stage};
        run_for(name, *mutex, [&] { ((*pass).*function)(run.handle(graph)); });
      };
    };
    adapted.push_back({pass->name(), step(PassRun::Stage::Instrument, &ir::Pass::instrument),
                       step(PassRun::Stage::Rewrite, &ir::Pass::rewrite)});
  }
  return adapted;
}

}  // namespace rushlight::core

namespace rushlight::ir {

using Stage = core::PassRun::Stage;

std::string Var::name() const { return var_->name; }
std::string Var::type() const { return to_string(*var_->type); }

std::optional<Node> Var::producer() const {
  return var_->node() != nullptr ? std::optional(run_->handle(*var_->node())) : std::nullopt;
}

std::vector<Node> Var::users() const {
  std::vector<Node> found;
  for (std::vector<const core::Var*> pending{var_}; !pending.empty();) {
    const core::Var* var = pending.back();
    pending.pop_back();
    for (const core::Use& use : var->uses()) {
      if (is_profile(*use.user)) pending.push_back(use.user->output());
      if (!core::is_hidden(*use.user)) found.push_back(run_->handle(*use.user));
    }
  }
  return found;
}

std::optional<Value> Var::constant() const {
  if (var_->constant() == nullptr) return std::nullopt;
  return Bridge::wrap(clone_state(*var_->constant(), core::Epoch(), nullptr));
}

Facts Var::facts() const {
  const core::Observations seen = observations_of(*var_);
  Facts facts{seen.runs, seen.nones, seen.undefined, seen.trues, {}, {}, {}, {}};
  if (seen.layout && !seen.dtypes.varies())
    facts.dtype = Bridge::wrap(core::Tensor::meta(*seen.layout)).dtype();
  if (seen.layout && !seen.sizes.varies())
    facts.sizes.emplace(seen.layout->sizes.begin(), seen.layout->sizes.end());
  if (seen.layout && !seen.strides.varies())
    facts.strides.emplace(seen.layout->strides.begin(), seen.layout->strides.end());
  if (!seen.latest.is_none() && !seen.values.varies()) facts.value = Bridge::wrap(seen.latest);
  return facts;
}

bool Var::observe(std::shared_ptr<Observer> observer) const {
  run_->require(Stage::Instrument, "observe");
  if (!observer) throw Error("an observer is a null pointer");
  const core::Node* node = core::profile_node_of(*var_);
  if (node != nullptr)
    record_of(*node)->observers.push_back(std::make_shared<core::HostObserver>(*run_, std::move(observer)));
  return node != nullptr;
}

std::shared_ptr<Observer> Var::observer() const {
  const core::Node* node = core::profile_node_of(*var_);
  if (node == nullptr) return nullptr;
  for (const auto& observer : record_of(*node)->observers) {
    if (const auto& own = static_cast<core::HostObserver&>(*observer); own.owner == &run_->pass)
      return own.observer;
  }
  return nullptr;
}

void Var::assume(const Value& value) const {
  run_->require(Stage::Rewrite, "assume");
  core::Node* node = core::profile_node_of(*var_);
  if (node == nullptr) return;
  in_public([&] {
    core::Builder(*node)
        .add(core::NodeKind::Guard, {var_})
        .set_attribute("value", clone_state(Bridge::inside(value), core::Epoch(), nullptr));
  });
}

std::string Node::kind() const {
  return node_->op != nullptr ? node_->op->schema.name : std::string(name_of(node_->kind));
}
std::vector<Var> Node::inputs() const { return run_->handles(node_->inputs()); }
std::vector<Var> Node::outputs() const { return run_->handles(node_->outputs()); }
std::string Node::source() const { return node_->location ? to_string(*node_->location) : ""; }
uint64_t Node::runs() const { return runs_of(*node_->owner()).value_or(0); }

void Node::replace(std::string_view script) const {
  run_->require(Stage::Rewrite, "replace");
  const core::LibraryFloatScope float_scope;
  in_public([&] { core::replace_by_call(*node_, core::function_of(script)); });
}

std::vector<Var> Graph::parameters() const { return run_->handles(graph_->parameters()); }
std::vector<Var> Graph::results() const { return run_->handles(graph_->results()); }
std::string Graph::text() const { return to_string(*graph_); }

std::vector<Node> Graph::nodes() const {
  std::vector<Node> found;
  for (core::Node* node : graph_->all_nodes()) {
    if (!core::is_hidden(*node)) found.push_back(run_->handle(*node));
  }
  return found;
}

}  // namespace rushlight::ir
