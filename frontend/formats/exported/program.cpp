#include "frontend/formats/exported/program.h"

#include <algorithm>

#include "frontend/formats/exported/input_checks.h"
#include "frontend/formats/exported/relax_views.h"
#include "frontend/formats/exported/translator.h"
#include "frontend/program/program_impl.h"
#include "frontend/script/compile.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core::exported {
namespace {

constexpr int64_t schema_version = 8;

bool is_for_the_caller(const Json& output_spec) { return output_spec.choice().first == "user_output"; }

bool is_only_for_its_result(const Node& node) {
  if (node.op == nullptr) return node.is(NodeKind::GetAttr);
  const std::string& name = node.op->schema.name;
  if (name == "aten::to") {
    const Node* maker = node.input(0)->node();
    return maker != nullptr && maker->op != nullptr && maker->op->schema.name == "torchao::dequantize_affine";
  }
  return name.starts_with("quantized_decomposed::dequantize_") || name == "torchao::dequantize_affine" ||
         name == "aten::t" || name == "aten::permute";
}

/// The tensor itself, or a named tuple of those that a subclass wraps.
Value as_weight(const Value& found) {
  if (found.is_tensor()) return found;
  const auto type = std::make_shared<Type>();
  type->kind = TypeKind::Tuple;
  type->name = "TensorSubclass";
  Values items;
  for (const Value& name : found.dict().keys()) {
    items.push_back(as_weight(found.dict().values()[items.size()]));
    type->parts.push_back(type_of(items.back()));
    type->fields.push_back({name.string(), type->parts.back()});
  }
  return make_tuple_value(std::move(items), type);
}

/// Maps the flat graph's inputs and outputs to the method's arguments and results, and to the module's state.
class Signature {
 public:
  explicit Signature(const Json& program)
      : program_(program),
        graph_(program["graph_module"]["graph"]),
        inputs_(read_arguments(graph_["inputs"])),
        output_specs_(program["graph_module"]["signature"]["output_specs"].items()) {
    read_input_specs(program["graph_module"]["signature"]["input_specs"].items());
    const std::vector<Json> calls = program["graph_module"]["module_call_graph"].items();
    if (calls.empty()) fail("it has no signature");
    read_trees(calls[0]["signature"]);
  }

  const std::vector<Type::Field>& fields() const { return fields_; }
  void set_subclass(size_t slot, TypePtr type) { fields_[slot] = {fields_[slot].name, std::move(type)}; }

  Schema schema(const TypePtr& self) const {
    std::vector<TypePtr> types;
    for (const Argument& input : user_inputs_) types.push_back(input.type);
    std::span<const TypePtr> rest = types;
    Schema schema{.name = "forward", .parameters = {{"self", self}}, .results = {result_type()}};
    for (size_t index = 0; index < argument_trees_.size(); ++index) {
      const size_t first_leaf = types.size() - rest.size();
      Parameter& parameter = schema.parameters.emplace_back(
          Parameter{argument_names_[index], argument_trees_[index].type(rest, true)});
      // The export fixed this argument's value, so that becomes its default.
      if (argument_trees_[index].kind == Tree::Kind::Leaf &&
          user_inputs_[first_leaf].kind == Argument::Kind::Literal)
        parameter.default_value = user_inputs_[first_leaf].literal;
    }
    return schema;
  }

  std::unique_ptr<Graph> compile(const Schema& schema) const {
    auto graph = std::make_unique<Graph>();
    for (const Parameter& parameter : schema.parameters) graph->add_parameter(parameter.type, parameter.name);
    Writer writer(*graph, Dialect::Archive);
    const Vars inputs = flat_inputs(*graph, writer);
    std::vector<std::string> expendable;
    for (const Json& spec : output_specs_) {
      if (const std::optional<size_t> input = mutated_input(spec)) expendable.push_back(inputs_[*input].name);
    }
    const Vars outputs = Translator(graph_, writer, expendable).run(inputs);
    Vars results;
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::optional<size_t> input = mutated_input(output_specs_[index]);
      if (input) writer.call("rl::write_back", {inputs[*input], outputs[index]});
      if (is_for_the_caller(output_specs_[index])) results.push_back(outputs[index]);
    }
    std::span<Var* const> rest = results;
    graph->add_result(result_tree_.assemble(writer, rest));
    relax_views(*graph);
    remove_scaffolding(*graph);
    // An export may list a tensor again under a name that it never reads. A write to the tensor would then
    // seem to overlap another input, and cut the region.
    // The interpreter would also dequantize the operands of products that have taken their integers instead.
    std::vector<Node*> nodes = graph->all_nodes();
    std::ranges::reverse(nodes);
    for (Node* node : nodes) {
      if (is_only_for_its_result(*node) && node->output()->uses().empty()) node->erase();
    }
    if (const std::string fault = find_fault(*graph); !fault.empty())
      fail("the exported graph is faulty: {}", fault);
    return graph;
  }

 private:
  void read_input_specs(const std::vector<Json>& specs) {
    if (specs.size() != inputs_.size() || output_specs_.size() != graph_["outputs"].items().size())
      fail("its signature does not fit its graph");
    for (const Json& spec : specs) {
      const auto [kind, details] = spec.choice();
      if (kind == "token") {
        if (token_count_++ != attribute_names_.size()) fail("its tokens do not come first");
        attribute_names_.emplace_back();
        continue;
      }
      const bool is_state = kind == "parameter" || kind == "buffer" || kind == "tensor_constant";
      if (!is_state && kind != "user_input" && kind != "constant_input")
        refuse("an input of the kind {:?} is not supported", kind);
      if (!is_state) user_inputs_.push_back(inputs_[attribute_names_.size()]);
      const std::string& name =
          attribute_names_.emplace_back(is_state ? details[fmt::format("{}_name", kind)].text() : "");
      using Role = Type::Field::Role;
      const Role role = kind == "parameter" ? Role::Parameter
                        : kind == "buffer"  ? Role::Buffer
                                            : Role::Attribute;
      if (!name.empty()) fields_.push_back({name, Type::of(TypeKind::Tensor), role});
    }
  }

  void read_trees(const Json& call) {
    const std::optional<Json> named_tuples = program_["graph_module"].find("treespec_namedtuple_fields");
    result_tree_ = Tree::parse(call["out_spec"].text(), named_tuples);
    const Tree whole = Tree::parse(call["in_spec"].text(), named_tuples);
    if (whole.children.size() != 2 || whole.leaf_count() != user_inputs_.size())
      fail("its signature does not fit its graph");
    const std::optional<Json> listed = call.find("forward_arg_names");
    const std::vector<Json> names = listed ? listed->items() : std::vector<Json>();
    for (const Tree& positional : whole.children[0].children) {
      const size_t index = argument_trees_.size();
      argument_names_.push_back(index < names.size() ? names[index].text() : fmt::format("args_{}", index));
      argument_trees_.push_back(positional);
    }
    for (size_t index = 0; const Value& keyword : whole.children[1].keys) {
      argument_names_.push_back(keyword.string());
      argument_trees_.push_back(whole.children[1].children[index++]);
    }
  }

  TypePtr result_type() const {
    const std::vector<Argument> outputs = read_arguments(graph_["outputs"]);
    std::vector<TypePtr> types;
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (is_for_the_caller(output_specs_[index])) types.push_back(outputs[index].type);
    }
    std::span<const TypePtr> rest = types;
    return result_tree_.type(rest, false);
  }

  /// The position of the input to which an output is the new value, if there is one.
  std::optional<size_t> mutated_input(const Json& spec) const {
    const auto [kind, details] = spec.choice();
    if (kind == "user_output" || kind == "token") return std::nullopt;
    if (!kind.ends_with("_mutation"))
      refuse("an output of the kind {:?} is not supported; export the forward pass alone", kind);
    const std::string name = details[fmt::format("{}_name", kind.substr(0, kind.rfind('_')))].text();
    for (size_t index = 0; index < inputs_.size(); ++index) {
      if (name == (kind == "user_input_mutation" ? inputs_[index].name : attribute_names_[index]))
        return index;
    }
    fail("it mutates {:?}, which is none of its inputs", name);
  }

  Vars flat_inputs(const Graph& graph, Writer& writer) const {
    const Vars arguments(graph.parameters().begin() + 1, graph.parameters().end());
    InputChecks checks(program_, user_inputs_, writer);
    for (size_t index = 0; index < arguments.size(); ++index)
      checks.add_argument(argument_trees_[index], arguments[index], argument_names_[index]);
    checks.add_guards();
    if (checks.leaves().size() + fields_.size() + token_count_ != inputs_.size())
      fail("its signature does not fit its graph");
    Vars inputs(token_count_, writer.uninitialized(Type::of(TypeKind::Tensor)));
    for (size_t next_leaf = 0, slot = 0;
         const std::string& name : std::span(attribute_names_).subspan(token_count_)) {
      inputs.push_back(
          name.empty()
              ? checks.leaves()[next_leaf++]
              : writer.builder.add(NodeKind::GetAttr, {graph.parameters()[0]}, {fields_[slot++].type})
                    .set_attribute("name", name)
                    .output());
    }
    return inputs;
  }

  Json program_;
  Json graph_;
  std::vector<Argument> inputs_;
  std::vector<Json> output_specs_;
  std::vector<std::string> attribute_names_;  // For each input; empty for the caller's.
  std::vector<Argument> user_inputs_;
  size_t token_count_ = 0;  // Tokens only order effects. Our nodes run in order anyway.
  std::vector<Type::Field> fields_;
  std::vector<Tree> argument_trees_;
  std::vector<std::string> argument_names_;
  Tree result_tree_;
};

}  // namespace

Model model_from_program(const Json& program, const TensorFinder& find_tensor) {
  if (const int64_t major = program["schema_version"]["major"].integer(); major != schema_version)
    refuse("its schema has version {}, and only {} is known; export it with PyTorch 2.8 to 2.15", major,
           schema_version);
  const auto type = std::make_shared<Type>();
  const auto signature = [&] {
    const Pool::Scope outlives_the_call(nullptr);
    return std::make_shared<Signature>(program);
  }();
  Values weights;
  for (const Type::Field& field : signature->fields()) {
    const Value& weight = weights.emplace_back(as_weight(find_tensor(field.name)));
    if (!weight.is_tensor()) signature->set_subclass(weights.size() - 1, weight.tuple().type());
  }
  Model model;
  {
    const Pool::Scope outlives_the_call(nullptr);
    type->kind = TypeKind::Class;
    type->name = "ExportedProgram";
    type->is_module = true;
    type->fields = signature->fields();
    const Schema schema = signature->schema(type);
    model.program =
        std::make_shared<Program>([](std::string_view) { return nullptr; }, Program::Impl::typed_version);
    type->methods.push_back(model.program->impl().add_function(
        schema, [signature, schema] { return signature->compile(schema); }));
  }
  model.root = Ref<Object>::make(type, type->fields.size());
  for (size_t slot = 0; slot < type->fields.size(); ++slot)
    model.root.object().initialize(slot, weights[slot]);
  return model;
}

}  // namespace rushlight::core::exported
