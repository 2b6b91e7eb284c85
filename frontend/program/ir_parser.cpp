#include "frontend/program/ir_parser.h"

#include <algorithm>
#include <cstring>

#include "frontend/script/hints_wrapper.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

/// A value as its definition spells it: `%x : int`.
struct Declared {
  std::string_view name;
  TypePtr type;
};

/// A node's line, after the `=`.
struct Head {
  std::string name;
  Node::Attributes attributes;
  std::shared_ptr<Payload> payload;
  Vars inputs;
};

bool accepts(const Schema& schema, const Vars& inputs, size_t output_count) {
  if (schema.results.size() != output_count ||
      (inputs.size() > schema.parameters.size() && !schema.variadic)) {
    return false;
  }
  for (size_t index = 0; index < schema.parameters.size(); ++index) {
    const Parameter& parameter = schema.parameters[index];
    if (index < inputs.size() ? !suits(*inputs[index]->type, parameter.type) : !parameter.default_value)
      return false;
  }
  return true;
}

template <class T>
TensorRef tensor_holding(DType dtype, T element) {
  TensorRef tensor = Tensor::empty(dtype, {});
  std::memcpy(tensor->edit(), &element, sizeof element);
  return tensor;
}

/// Tracing leaves Python's numbers in a graph as tensors like this.
TensorRef scalar_tensor(const Value& number, const Type& type) {
  switch (type.layout ? type.layout->dtype : dtype_of_number(number)) {
    case DType::I64: return tensor_holding(DType::I64, number.integer());
    case DType::F64: return tensor_holding(DType::F64, number.real());
    case DType::F32: return tensor_holding(DType::F32, static_cast<float>(number.real()));
    default: refuse("IR text can hold only Long, Float and Double scalars as tensor constants");
  }
}

class GraphParser {
 public:
  explicit GraphParser(const std::shared_ptr<const Source>& source)
      : source_(source), tokens_(*source, Syntax::Ir) {}

  std::unique_ptr<Graph> parse() {
    auto graph = std::make_unique<Graph>();
    tokens_.expect("graph");
    read_block(*graph, "return");
    tokens_.expect(Token::Kind::End, "the end of the text");
    return graph;
  }

 private:
  Declared read_declared() {
    const std::string_view name = tokens_.expect(Token::Kind::Variable, "a value such as %x").text;
    return {name, tokens_.take(":") ? read_type(tokens_) : Type::of(TypeKind::Tensor)};
  }

  void define(std::string_view name, Var* var) {
    if (!vars_.emplace(name, var).second) tokens_.reject(fmt::format("{} is defined twice", name));
    defined_.push_back(name);
    if (name.find_first_not_of("%0123456789") != std::string_view::npos) var->name = name.substr(1);
  }

  Vars read_vars() {
    tokens_.expect("(");
    Vars vars;
    for (bool first = true; tokens_.more_before(")", first); tokens_.next()) {
      const auto found = vars_.find(tokens_.peek().text);
      if (found == vars_.end()) tokens_.expected("a value that is defined here");
      vars.push_back(found->second);
    }
    return vars;
  }

  void read_block(Block& block, std::string_view ending) {
    const Nesting nesting;
    const size_t outer_count = defined_.size();
    tokens_.expect("(");
    for (bool first = true; tokens_.more_before(")", first);) {
      const Declared parameter = read_declared();
      define(parameter.name, block.add_parameter(parameter.type));
    }
    tokens_.expect(":");
    while (!tokens_.take(ending)) read_node(block);
    block.end().set_inputs(read_vars());
    for (; defined_.size() > outer_count; defined_.pop_back()) vars_.erase(defined_.back());
  }

  /// The key is a name or a string.
  void read_hint(Head& head) {
    std::string key = tokens_.at(Token::Kind::Name) ? tokens_.expect_name() : read_literal(tokens_).string();
    tokens_.expect("=");
    head.attributes.emplace_back(std::move(key), read_literal(tokens_));
  }

  /// The node's block cannot refer to outer values. Several outputs are treated as one tuple.
  Vars read_hints_wrapper(Builder& builder, Head head, const std::vector<TypePtr>& outputs) {
    if (!tokens_.peek().text.starts_with("block")) tokens_.expected("the body's block");
    tokens_.next();
    auto body = std::make_shared<Graph>();
    auto outer = std::exchange(vars_, {});
    read_block(*body, "->");
    vars_ = std::move(outer);
    const Vars results = body->results();
    if (results.size() != outputs.size())
      fail_at(*source_, builder.location->offset, "its body has another number of results");
    if (results.size() != 1)
      body->end().set_inputs(
          {Builder(*body).make(NodeKind::TupleConstruct, results, Type::tuple(types_of(results)))});
    Var* result =
        add_hints_wrapper(builder, std::make_shared<Hinted>(body, std::move(head.attributes)), head.inputs)
            .output();
    return results.size() == 1 ? Vars{result}
                               : builder.add(NodeKind::TupleUnpack, {result}, result->type->parts).outputs();
  }

  Vars read_operation(Builder& builder, const std::vector<TypePtr>& outputs) {
    Head head = read_head();
    if (head.name == hints_wrapper_name) return read_hints_wrapper(builder, std::move(head), outputs);
    Node& node = add_node(builder, std::move(head), outputs);
    while (tokens_.peek().text.starts_with("block")) {
      tokens_.next();
      read_block(node.add_block(), "->");
    }
    return node.outputs();
  }

  void read_attribute(Head& head) {
    if (head.name == hints_wrapper_name) return read_hint(head);
    std::string key = tokens_.expect_name();
    if (key == "hints") tokens_.reject("hints belong to a prim::hints_wrapper");
    tokens_.expect("=");
    if (key == "types") {
      tokens_.expect("[");
      std::vector<TypePtr> types;
      for (bool first = true; tokens_.more_before("]", first);) types.push_back(read_type(tokens_));
      head.payload = std::make_shared<TypePayload>(Type::one_of(types));
    } else if (key == "profiled_type") {
      read_type(tokens_);
    } else if (key == "none_counts") {
      while (!tokens_.take("}") && !tokens_.at(Token::Kind::End)) tokens_.next();
    } else if (tokens_.at("<")) {
      tokens_.reject("the text leaves out this constant's contents; make it a parameter of the graph");
    } else {
      const bool braced = tokens_.take("{");
      head.attributes.emplace_back(std::move(key), read_literal(tokens_));
      if (braced) tokens_.expect("}");
    }
  }

  Head read_head() {
    Head head;
    head.name = tokens_.expect_name();
    tokens_.expect("::");
    head.name += "::" + tokens_.expect_name();
    if (tokens_.take("[")) {
      for (bool first = true; tokens_.more_before("]", first);) read_attribute(head);
    }
    head.inputs = read_vars();
    if (tokens_.at(",")) tokens_.skip_line();  // A traced node's scope.
    return head;
  }

  void read_node(Block& block) {
    const size_t offset = tokens_.peek().offset;
    Builder builder(block, std::make_shared<Location>(Location{source_, offset, nullptr, nullptr}));
    std::vector<std::string_view> names;
    std::vector<TypePtr> types;
    for (bool first = true; tokens_.more_before("=", first);) {
      const Declared output = read_declared();
      names.push_back(output.name);
      types.push_back(output.type);
    }
    const Vars outputs = read_operation(builder, types);
    for (size_t index = 0; index < names.size(); ++index) define(names[index], outputs.at(index));
  }

  Node& add_node(Builder& builder, Head head, const std::vector<TypePtr>& outputs) {
    const std::optional<NodeKind> kind = find_node_kind(head.name);
    if (!kind) return add_operator(builder, head, outputs);
    if (kind == NodeKind::Call && !head.inputs.empty() &&
        std::ranges::count(fallbacks_, head.inputs[0]) > 0) {
      return builder.add(NodeKind::Missing, {}, outputs)
          .set_attribute("name", "the fallback of a graph that PyTorch has specialized for other inputs");
    }
    if (kind == NodeKind::Call || kind == NodeKind::CallMethod) {
      fail_at(*source_, builder.location->offset,
              "the text holds no function to call; print the inlined_graph instead");
    }
    if (kind == NodeKind::Constant && outputs.size() == 1) return add_constant(builder, head, outputs[0]);
    Node& node = builder.add(*kind, head.inputs, outputs);
    node.attributes = std::move(head.attributes);
    node.payload = std::move(head.payload);
    return node;
  }

  Node& add_constant(Builder& builder, const Head& head, const TypePtr& type) {
    if (type->is(TypeKind::Never)) {
      Node& function = builder.add(NodeKind::Uninitialized, {}, {type});
      if (std::ranges::count(head.attributes, "fallback", &Node::Attributes::value_type::first) > 0)
        fallbacks_.push_back(function.output());
      return function;
    }
    Value value = head.attributes.empty() ? Value() : fit_literal(head.attributes[0].second, type);
    if (type->is(TypeKind::Tensor) && value.is_number()) value = scalar_tensor(value, *type);
    if (!conforms(value, *type)) {
      fail_at(*source_, builder.location->offset,
              fmt::format("{} is no {}", literal_text_of(value), to_string(*type)));
    }
    return *builder.constant(value, type)->node();
  }

  Node& add_operator(Builder& builder, Head& head, const std::vector<TypePtr>& outputs) {
    const std::vector<const Operator*>& overloads = find_operators(head.name);
    for (const Operator* op : overloads) {
      if (!accepts(op->schema, head.inputs, outputs.size())) continue;
      for (size_t index = head.inputs.size(); index < op->schema.parameters.size(); ++index) {
        head.inputs.push_back(builder.constant(*op->schema.parameters[index].default_value));
      }
      return builder.apply(*op, head.inputs, outputs);
    }
    if (overloads.empty())
      return builder.add(NodeKind::Missing, head.inputs, outputs).set_attribute("name", head.name);
    std::string message =
        fmt::format("no overload of {} takes the {} and has {} results. There are:", head.name,
                    to_string(*Type::tuple(types_of(head.inputs))), outputs.size());
    for (const Operator* op : overloads) message += "\n  " + to_string(op->schema);
    fail_at(*source_, builder.location->offset, message);
  }

  std::shared_ptr<const Source> source_;
  Tokens tokens_;
  std::unordered_map<std::string_view, Var*> vars_;
  Vars fallbacks_;
  std::vector<std::string_view> defined_;  // In order, so that a block's names go out of scope with it.
};

}  // namespace

std::unique_ptr<Graph> parse_graph(const std::shared_ptr<const Source>& source) {
  return GraphParser(source).parse();
}

std::unique_ptr<Graph> parse_graph(std::string text) {
  return parse_graph(std::make_shared<Source>(Source{"<graph>", std::move(text), {}}));
}

}  // namespace rushlight::core
