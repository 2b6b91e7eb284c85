
#include "frontend/program/ir_parser.h"
#include "frontend/program/program_impl.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

/// Builds a model whose root has no attributes, only methods made from plain graphs.
class BareModule {
 public:
  explicit BareModule(const std::shared_ptr<const Source>& source)
      : program_(std::make_shared<Program>([source](std::string_view) { return source; },
                                           Program::Impl::typed_version)) {
    program_->expect_encodings_of(source->text);
    type_->kind = TypeKind::Class;
    type_->name = "Module";
    type_->is_module = true;
  }

  Program::Impl& program() const { return program_->impl(); }
  bool has_method(std::string_view name) const { return type_->find_method(name) != nullptr; }

  /// `schema` and `graph` lack the parameter for the object.
  void add_method(std::string name, Schema schema, const std::shared_ptr<const Graph>& graph) {
    schema.name = std::move(name);
    schema.parameters.insert(schema.parameters.begin(), {"self", type_});
    type_->methods.push_back(program().add_function(std::move(schema), [graph, self = type_] {
      auto method = std::make_unique<Graph>();
      method->add_parameter(self, "self");
      Vars arguments;
      for (const Var* parameter : graph->parameters())
        arguments.push_back(method->add_parameter(parameter->type, parameter->name));
      VarMap map;
      method->end().set_inputs(Builder(*method).copy_body(*graph, arguments, map));
      return method;
    }));
  }

  Model finish() const { return {program_, Ref<Object>::make(type_, 0), {}}; }

 private:
  std::shared_ptr<Program> program_;
  std::shared_ptr<Type> type_ = std::make_shared<Type>();
};

/// Drops the layouts that IR text declares. They are unchecked, and the optimizer would trust them.
void forget_layouts(const Vars& vars) {
  for (Var* var : vars) {
    var->type = map_leaves(var->type, [](const TypePtr& leaf) {
      return leaf->is(TypeKind::Tensor) ? Type::of(TypeKind::Tensor) : leaf;
    });
  }
}

/// Drops the inputs' layouts, but keeps whether each is defined, which every call checks.
void forget_input_layouts(const Graph& graph) {
  const bool is_backward = is_backward_graph(graph);
  for (Var* input : graph.parameters()) {
    const std::optional<bool> is_defined = input->type->layout ? true : input->type->is_defined;
    forget_layouts({input});
    if (is_backward && is_defined) input->type = Type::gradient(*is_defined);
  }
}

bool may_appear_in_a_model(NodeKind kind) {
  return kind < NodeKind::Profile && kind != NodeKind::CreateObject;
}

/// Reduces a parsed graph to what script could have made.
void sanitize(Graph& graph) {
  forget_input_layouts(graph);
  for (Node* node : graph.all_nodes()) {
    forget_layouts(node->outputs());
    if (const HintedBody* hinted = HintedBody::of(*node)) sanitize(hinted->body());
    for (const auto& block : node->blocks()) forget_layouts(block->parameters());
    if (node->is(NodeKind::Profile) || node->is(NodeKind::ProfileValue)) continue;
    if (!may_appear_in_a_model(node->kind) ||
        (node->op != nullptr && node->op->schema.name.starts_with("rl::"))) {
      refuse("{}: {} belongs to optimized graphs, which cannot be loaded; use the source graph",
             to_string(*node->location), node->op != nullptr ? node->op->schema.name : name_of(node->kind));
    }
  }
  if (const std::string fault = find_fault(graph); !fault.empty()) fail("{}", fault);
  for (Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Profile) && !node->is(NodeKind::ProfileValue)) continue;
    if (!node->inputs().empty()) node->output()->replace_uses_with(node->input());
    node->erase();
  }
}

/// Gives the graph one result, and no parameter for an object that it does not use.
void make_function_of(Graph& graph) {
  const Vars results = graph.results();
  if (results.size() != 1) {
    Builder builder(graph);
    graph.end().set_inputs(
        {results.empty() ? builder.constant({})
                         : builder.make(NodeKind::TupleConstruct, results, Type::tuple(types_of(results)))});
  }
  const Var* first = graph.parameters().empty() ? nullptr : graph.parameters()[0];
  if (first != nullptr && first->type->is(TypeKind::Class) && first->uses().empty()) graph.erase_parameter(0);
}

}  // namespace

Model model_from_script(std::shared_ptr<const Source> source) {
  const Pool::Scope outlives_the_call(nullptr);
  BareModule module(source);
  const std::vector<const Function*> functions = module.program().define_all();
  if (functions.empty())
    fail("{} defines no function; write one such as `def forward(x): ...`", source->name);
  const auto add = [&](const std::string& name, const Function& function) {
    // The program owns the graph, so this pointer need not.
    module.add_method(name, function.schema(), {std::shared_ptr<void>(), &function.graph()});
  };
  for (const Function* function : functions) add(function->schema().name, *function);
  if (!module.has_method("forward")) add("forward", *functions.back());
  return module.finish();
}

Model model_from_ir(std::shared_ptr<const Source> source) {
  const Pool::Scope outlives_the_call(nullptr);
  const std::shared_ptr<Graph> graph = parse_graph(source);
  sanitize(*graph);
  make_function_of(*graph);
  Schema schema;
  for (const Var* parameter : graph->parameters()) {
    const std::string name = parameter->name.substr(0, parameter->name.find('.'));
    schema.parameters.push_back(
        {name.empty() ? fmt::format("argument_{}", schema.parameters.size()) : name, parameter->type});
  }
  schema.results = types_of(graph->results());
  BareModule module(source);
  module.add_method("forward", std::move(schema), graph);
  return module.finish();
}

}  // namespace rushlight::core
