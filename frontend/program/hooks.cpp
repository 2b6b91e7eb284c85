#include "frontend/program/hooks.h"

#include "frontend/script/writer.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

constexpr std::string_view hooks_before = "__forward_pre_hooks__";
constexpr std::string_view hooks_after = "__forward_hooks__";

std::vector<std::string> hook_names(const Type& module, std::string_view list) {
  std::vector<std::string> names;
  for (const auto& [known, value] : module.constants) {
    if (known != list) continue;
    for (const Value& name : children_of(value)) names.push_back(name.string());
  }
  return names;
}

/// A hook that returns None leaves the arguments, or the result, as they are.
std::unique_ptr<Graph> graph_with_hooks(const Type& module, const Schema& schema) {
  auto graph = std::make_unique<Graph>();
  for (const Parameter& parameter : schema.parameters) graph->add_parameter(parameter.type, parameter.name);
  Writer writer(*graph, Dialect::Archive);
  Var* self = graph->parameters()[0];
  Var* inputs = writer.make_tuple({graph->parameters().begin() + 1, graph->parameters().end()});
  for (const std::string& name : hook_names(module, hooks_before)) {
    Var* changed = writer.call_method(name, {{self, inputs}});
    if (has_kind(changed, TypeKind::None)) continue;
    inputs = has_kind(changed, TypeKind::Tuple) ? changed : writer.make_tuple({changed});
  }
  Vars arguments = writer.unpack_tuple(inputs);
  arguments.insert(arguments.begin(), self);
  Var* result = writer.call_method("forward", {arguments});
  for (const std::string& name : hook_names(module, hooks_after)) {
    Var* changed = writer.call_method(name, {{self, inputs, result}});
    if (!has_kind(changed, TypeKind::None)) result = changed;
  }
  graph->add_result(result);
  return graph;
}

}  // namespace

std::optional<std::pair<Schema, Function::Compiler>> hooked_forward(const Type& module) {
  const Function* forward = module.find_method("forward");
  const std::vector<std::string> after = hook_names(module, hooks_after);
  if (forward == nullptr || (after.empty() && hook_names(module, hooks_before).empty())) return std::nullopt;
  Schema schema = forward->schema();
  schema.name = "__call__";
  for (const std::string& name : after) {
    const Function* hook = module.find_method(name);
    if (hook != nullptr && !hook->schema().results[0]->is(TypeKind::None))
      schema.results = hook->schema().results;
  }
  return {{schema, [&module, schema] { return graph_with_hooks(module, schema); }}};
}

}  // namespace rushlight::core
