#include "frontend/script/recompute.h"

#include <algorithm>

#include "frontend/script/writer.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

constexpr std::string_view derivative_name = "the derivative by recomputation";

std::vector<TypePtr> results_of(const Function& function) {
  const TypePtr& result = function.schema().results[0];
  return result->is(TypeKind::Tuple) ? result->parts : std::vector{result};
}

std::unique_ptr<Graph> graph_taking(const Schema& schema) {
  auto graph = std::make_unique<Graph>();
  for (const Parameter& parameter : schema.parameters) graph->add_parameter(parameter.type, parameter.name);
  return graph;
}

Vars tensors_from(Writer& writer, const Function& function, const Vars& arguments) {
  Var* result = writer.call(function, Arguments{arguments});
  return has_kind(result, TypeKind::Tuple) ? writer.unpack_tuple(result) : Vars{result};
}

}  // namespace

bool Recomputed::suits(const Function& function) {
  const std::vector<TypePtr> results = results_of(function);
  const auto is_tensor = [](const TypePtr& type) { return type->is(TypeKind::Tensor); };
  return !results.empty() && std::ranges::all_of(results, is_tensor) && !takes_gradients(function, {});
}

bool Recomputed::is_derivative(const Function& function) { return function.schema().name == derivative_name; }

Recomputed::Recomputed(const Function& function) : function_(function) {
  Schema schema{"rl::recomputed", function.schema().parameters, results_of(function)};
  for (const char* name : {"seed", "offset"}) schema.parameters.push_back({name, Type::of(TypeKind::Int)});
  operator_ = {.schema = schema, .role = Role::Composite, .derivatives = &derivatives_};
  operator_.body = &functions_.emplace_back(schema, [this, schema] { return forward_graph(schema); });

  Schema backward{std::string(derivative_name), {}, {Type::of(TypeKind::Tensor)}};
  for (const TypePtr& result : schema.results) backward.parameters.push_back({"grad", result});
  Derivative derivative;
  for (const Parameter& parameter : schema.parameters) {
    backward.parameters.push_back(parameter);
    derivative.sources.push_back({Derivative::Source::Kind::Argument, derivative.sources.size()});
  }
  derivatives_.has_formulas = true;
  for (size_t index = 0; index < schema.parameters.size(); ++index) {
    derivative.for_real = derivative.for_complex = &functions_.emplace_back(
        backward, [this, backward, index] { return derivative_graph(backward, index); });
    derivatives_.by_argument.push_back(derivative);
  }
}

Var* Recomputed::apply(Builder& builder, Vars arguments) const {
  const Operator& read_state = the_operator("rl::generator_state");
  for (Var* part : builder.apply(read_state, {}, read_state.schema.results).outputs())
    arguments.push_back(part);
  const Vars& results = builder.apply(operator_, arguments, operator_.schema.results).outputs();
  const TypePtr& type = function_.schema().results[0];
  return type->is(TypeKind::Tuple) ? builder.make(NodeKind::TupleConstruct, results, type) : results[0];
}

std::unique_ptr<Graph> Recomputed::forward_graph(const Schema& schema) const {
  std::unique_ptr<Graph> graph = graph_taking(schema);
  Writer writer(*graph, Dialect::Library);
  const Vars results =
      tensors_from(writer, function_, {graph->parameters().begin(), graph->parameters().end() - 2});
  graph->add_result(results.size() == 1 ? results[0] : writer.make_tuple(results));
  return graph;
}

std::unique_ptr<Graph> Recomputed::derivative_graph(const Schema& schema, size_t argument) const {
  std::unique_ptr<Graph> graph = graph_taking(schema);
  Writer writer(*graph, Dialect::Library);
  const Vars& given = graph->parameters();
  const auto first_argument = given.begin() + std::ssize(operator_.schema.results);
  Vars arguments(first_argument, given.end() - 2);

  Var* is_recorded = writer.call("aten::is_grad_enabled", Arguments{});
  const Vars place_now = writer.unpack_tuple(writer.call("rl::generator_state", Arguments{}));
  writer.call("aten::set_grad_enabled", {writer.constant(true)});
  writer.call("rl::set_generator_state", Arguments{{given.end() - 2, given.end()}});
  Var* input = arguments[argument] = writer.call("rl::separate_input", {arguments[argument]});
  Var* outputs = writer.make_list(tensors_from(writer, function_, arguments));
  writer.call("rl::set_generator_state", Arguments{place_now});
  writer.call("aten::set_grad_enabled", {is_recorded});
  graph->add_result(
      writer.call("rl::gradient_of_input",
                  {outputs, writer.make_list({given.begin(), first_argument}), input, is_recorded}));
  return graph;
}

}  // namespace rushlight::core
