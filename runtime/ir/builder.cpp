#include "runtime/ir/builder.h"

#include "runtime/ir/nesting.h"
#include "runtime/ir/value_walk.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

Vars mapped(Vars vars, const VarMap& map) {
  for (Var*& var : vars) {
    if (const auto found = map.find(var); found != map.end()) var = found->second;
  }
  return vars;
}

void copy_block(const Block& from, Block& to, VarMap& map) {
  for (const Var* parameter : from.parameters()) to.add_parameter(parameter->type, parameter->name);
  to.end().set_inputs(Builder(to).copy_body(from, to.parameters(), map));
}

/// The most parts of a constant list or dict, since each part becomes a node.
constexpr uint64_t largest_constant = uint64_t{1} << 22;

void check_size(const Value& value, ValueWalk& walk) {
  if (children_of(value).empty()) return;
  const Nesting nesting;
  for (const Value& child : walk.enter(children_of(value))) check_size(child, walk);
}

bool is_immutable(const Value& value) {
  if (value.is(Value::Tag::List) || value.is(Value::Tag::Dict)) return false;
  for (const Value& child : children_of(value)) {
    if (!is_immutable(child)) return false;
  }
  return true;
}

}  // namespace

Node& Builder::add(NodeKind kind, const Vars& inputs, const std::vector<TypePtr>& outputs) {
  Node& node = before_->owner()->insert(kind, *before_);
  node.location = location;
  node.set_inputs(inputs);
  for (const TypePtr& type : outputs) node.add_output(type);
  return node;
}

Node& Builder::apply(const Operator& op, const Vars& inputs, const std::vector<TypePtr>& outputs) {
  Node& node = add(NodeKind::Operator, inputs, outputs);
  node.op = &op;
  return node;
}

Var* Builder::constant(const Value& value, TypePtr type) {
  ensure(!value.is(Value::Tag::Object), "an object cannot be a constant");
  ValueWalk walk(largest_constant);
  check_size(value, walk);
  if (!type) type = type_of(value);
  if (is_immutable(value)) return add(NodeKind::Constant, {}, {type}).set_attribute("value", value).output();
  Vars items;
  for (size_t index = 0; const Value& child : children_of(value)) {
    if (value.is(Value::Tag::Dict)) items.push_back(constant(value.dict().keys()[index++]));
    items.push_back(constant(child));
  }
  if (value.is(Value::Tag::Dict)) return make(NodeKind::DictConstruct, items, type);
  return make(value.is(Value::Tag::List) ? NodeKind::ListConstruct : NodeKind::TupleConstruct, items, type);
}

Node& Builder::copy(const Node& node, VarMap& map) {
  Node& copy = add(node.kind, mapped(node.inputs(), map));
  copy.op = node.op;
  copy.callee = node.callee;
  copy.attributes = node.attributes;
  copy.payload = node.payload;
  copy.location = node.location;
  for (const auto& block : node.blocks()) copy_block(*block, copy.add_block(), map);
  for (const Var* output : node.outputs()) {
    map[output] = copy.add_output(output->type);
    map[output]->name = output->name;
  }
  return copy;
}

Vars Builder::copy_body(const Block& block, const Vars& arguments, VarMap& map) {
  for (size_t index = 0; index < arguments.size(); ++index)
    map[block.parameters().at(index)] = arguments[index];
  for (const Node* node : block.nodes()) copy(*node, map);
  return mapped(block.results(), map);
}

std::unique_ptr<Graph> copy_graph(const Graph& graph) {
  auto copy = std::make_unique<Graph>();
  VarMap map;
  copy_block(graph, *copy, map);
  return copy;
}

}  // namespace rushlight::core
