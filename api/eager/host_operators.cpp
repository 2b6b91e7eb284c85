#include "api/eager/host_operators.h"

#include <map>

#include "api/eager/placement.h"
#include "api/eager/session.h"
#include "api/eager/shared_module.h"
#include "interpreter/interpret.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/typing.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {
namespace {

std::unique_ptr<Graph> graph_applying(const Operator& op) {
  auto graph = std::make_unique<Graph>();
  for (const Parameter& parameter : op.schema.parameters)
    graph->add_parameter(parameter.type, parameter.name);
  Builder builder(*graph);
  const Vars results = builder.apply(op, graph->parameters(), op.schema.results).outputs();
  graph->add_result(results.size() == 1 ? results[0]
                    : results.empty()
                        ? builder.constant({})
                        : builder.make(NodeKind::TupleConstruct, results, result_of(op.schema)));
  return graph;
}

/// As in libtorch, an undefined tensor stands for None, and one number for a list of equal ones.
void fit_argument(Value& argument, const Parameter& parameter, const Schema& schema) {
  if (argument.is(Value::Tag::Tensor) && !argument.is_tensor()) argument = Value();
  if (parameter.repeat > 1 && argument.is(Value::Tag::List) && children_of(argument).size() == 1)
    argument = make_list(Values(parameter.repeat, children_of(argument)[0]));
  if (conforms(argument, *parameter.type)) return;
  std::optional<Value> fitted = coerce(argument, parameter.type);
  if (!fitted) {
    fail("the argument '{}' of {} must be {}, but it is {}", parameter.name, schema.name,
         to_string(*parameter.type), argument.is_none() ? "undefined" : describe(argument));
  }
  argument = std::move(*fitted);
}

}  // namespace

const EagerOperator& EagerOperator::find(std::string_view name, size_t overload) {
  static std::mutex mutex;
  static auto* known = new std::map<const Operator*, EagerOperator>;
  const Pool::Scope outlives_the_call(nullptr);
  const std::vector<const Operator*>& overloads = find_operators(name);
  if (overload >= overloads.size()) refuse("there is no operator {} with an overload {}", name, overload);
  const std::lock_guard lock(mutex);
  return known->try_emplace(overloads[overload], *overloads[overload]).first->second;
}

EagerOperator::EagerOperator(const Operator& op)
    : op_(op),
      function_(op.schema, [&op] { return graph_applying(op); }),
      walks_(op.schema.name == "aten::grad" || op.schema.name == "aten::backward") {}

Value EagerOperator::apply(Values arguments) const {
  const Schema& schema = op_.schema;
  if (arguments.size() != schema.parameters.size())
    fail("{} takes {} arguments, not {}", schema.name, schema.parameters.size(), arguments.size());
  const LibraryFloatScope float_scope;
  Tensors tensors;
  for (size_t index = 0; index < arguments.size(); ++index) {
    fit_argument(arguments[index], schema.parameters[index], schema);
    list_tensors(arguments[index], tensors);
  }
  const bool is_enabled = thread_settings().is_grad_enabled;
  const bool asks = op_.role == Role::Gradient || schema.name == "aten::retain_grad";
  // The tape must know a detached view, or it would share a history that a later write gives its base.
  const bool detaches = is_enabled && schema.name == "aten::detach";
  const bool on_tape = detaches || std::ranges::any_of(tensors, [&](const TensorRef& tensor) {
                         return is_enabled || asks ? may_have_history(*tensor) || tensor->has_expired_history
                                                   : tensor->storage().is_tracked();
                       });
  const std::optional<int> gpu = gpu_among(tensors);
  Value result = walks_ ? walk_back(arguments, gpu) : run(arguments, gpu, on_tape);
  if (!gpu) return result;
  settle_all(tensors);
  place_results(result, Workplace::of_thread(gpu).context,
                [&](const Storage& storage) { return has_storage(tensors, storage); });
  return result;
}

Value EagerOperator::run(Values& arguments, std::optional<int> gpu, bool on_tape) const {
  Workplace& place = Workplace::of_thread(gpu);
  Context& context = place.context;
  const Pool::Scope scope(&context.pool);
  const StreamLoan stream(context);
  if (!on_tape) return interpret(function_, span_of(arguments), context);
  SharedTape& shared = SharedTape::get();
  const std::lock_guard lock(shared.mutex);
  Value result;
  const auto work = [&](Tape& tape) {
    tape.is_enabled = thread_settings().is_grad_enabled;
    result = interpret(function_, span_of(arguments), context);
  };
  place.method->with_tape(context, &shared.history, std::ref(work));
  return result;
}

Value EagerOperator::walk_back(Values& arguments, std::optional<int> gpu) const {
  SharedTape& shared = SharedTape::get();
  std::shared_ptr<SharedModule> recorder;  // If it has to be freed here, that happens without the lock.
  const std::lock_guard lock(shared.mutex);
  ++shared.walks;
  const auto& parameters = op_.schema.parameters;
  if (arguments[std::ranges::find(parameters, "create_graph", &Parameter::name) - parameters.begin()]
          .boolean())
    shared.has_seen_create_graph = true;
  Value result;
  const auto walk = [&](Method& method, Context& context) {
    const Pool::Scope scope(&context.pool);
    const auto work = [&](Tape& /*tape*/) {
      result = method.pull_back(function_, span_of(arguments), context);
    };
    method.with_tape(context, &shared.history, std::ref(work));
  };
  recorder = shared.last_recorder.lock();
  if (!recorder || !recorder->try_backward(gpu, std::ref(walk))) {
    Workplace& place = Workplace::of_thread(gpu);
    walk(*place.method, place.context);
  }
  return result;
}

}  // namespace rushlight::core
