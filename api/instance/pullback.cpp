#include "api/instance/pullback.h"

#include <algorithm>
#include <unordered_set>

#include "api/instance/map_leaves.h"
#include "autograd/walk.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

/// A copy of the value's containers, with a meta tensor for each differentiable tensor and None for all else.
Value outline_of(const Value& value) {
  if (!is_container(value)) return is_differentiable(value) ? Value(Tensor::meta(Layout{})) : Value();
  Values items;
  for (const Value& item : children_of(value)) items.push_back(outline_of(item));
  if (value.is(Value::Tag::Tuple)) return make_tuple_value(std::move(items));
  if (value.is(Value::Tag::List)) return make_list(std::move(items));
  auto dict = Ref<Dict>::make();
  for (size_t index = 0; index < items.size(); ++index)
    dict->set(snapshot_of(value.dict().keys()[index]), items[index]);
  return dict;
}

/// Text such as " from aten::argmax" for an error message, if the graph shows which operator made the output.
std::string maker_of_output(const Graph& graph, size_t index, size_t count) {
  const Var* var = graph.results()[0];
  if (var->is_made_by(NodeKind::TupleConstruct) && var->node()->inputs().size() == count)
    var = var->node()->input(index);
  return var->is_made_by(NodeKind::Operator) ? " from " + var->node()->op->schema.name : "";
}

}  // namespace

/// Gives each input a new leaf, so that the host's own tensor is not marked as requiring a gradient.
void Pullback::mark_inputs(Tape& tape, std::span<Value> arguments) {
  if (!positions_) {
    positions_.emplace();
    for (int64_t position = 0; position < std::ssize(arguments); ++position) {
      if (is_differentiable(arguments[position])) positions_->push_back(position);
    }
  }
  const auto marked = [&](const Value& leaf) -> Value {
    if (!is_differentiable(leaf)) return leaf;
    const TensorRef tensor = alias_of(leaf.tensor());
    tensor->is_marked = true;
    input_edges_.push_back(tape.history.edge_of(*tensor));
    return tensor;
  };
  Values outlines;
  for (const int64_t position : *positions_) {
    if (position < 0 || position >= std::ssize(arguments))
      fail("inputs names argument {}, but there are {}", position, arguments.size());
    if (std::ranges::count(*positions_, position) > 1) fail("inputs names argument {} twice", position);
    Value& argument = arguments[position];
    if (!is_container(argument) && !is_differentiable(argument)) {
      fail("argument {} of {} is {}, and only a floating-point tensor has a gradient", position, entry.name(),
           describe(argument));
    }
    argument = map_leaves(argument, Rebuild::IfChanged, marked);
    outlines.push_back(outline_of(argument));
  }
  inputs_ = make_list(std::move(outlines));
}

void Pullback::find_parameters(Tape& tape) {
  std::unordered_set<const Counted*> seen;
  for (Attribute& attribute : instance->attributes()) {
    const Value& value = attribute.value();
    if (attribute.field().role == Type::Field::Role::Parameter && value.is_tensor() &&
        seen.insert(value.counted()).second)
      parameters_.emplace_back(std::move(attribute.name), tape.history.edge_of(value.tensor()));
  }
}

void Pullback::add_outputs(Tape& tape, const Value& value) {
  const Nesting nesting;
  if (value.is_tensor()) {
    outputs_.push_back({tape.history.edge_of(value.tensor()), value.tensor().layout()});
  } else if (!is_container(value)) {
    outputs_.emplace_back();
  } else {
    for (const Value& item : children_of(value)) add_outputs(tape, item);
  }
}

Value Pullback::record(std::span<Value> arguments, Context& context, Edges& edges) {
  Tape& tape = *context.tape;
  mark_inputs(tape, arguments.subspan(1));
  find_parameters(tape);
  Value result = entry.method().call(arguments, context);
  add_outputs(tape, result);
  for (const Output& output : outputs_) edges.push_back(output.edge);
  return result;
}

Value Pullback::seed_for(size_t index, const Value& gradient) const {
  if (!gradient.is_tensor() && (gradient.is_none() || gradient.is(Value::Tag::Tensor))) return TensorRef();
  const std::optional<Layout>& layout = outputs_[index].layout;
  if (!layout || category(layout->dtype) < category(DType::F32)) {
    fail("output {}{} is {}, so its gradient must be None", index,
         maker_of_output(entry.graph(), index, outputs_.size()), layout ? to_string(*layout) : "no tensor");
  }
  if (!gradient.is_tensor() || gradient.tensor().sizes() != layout->sizes)
    fail("output {} is {}, but its gradient is {}", index, to_string(*layout), describe(gradient));
  return gradient.tensor().dtype() == layout->dtype ? gradient
                                                    : contiguous_copy(gradient.tensor(), layout->dtype);
}

Value Pullback::pull(std::span<const Value> gradients, bool with_parameters, Context& context) const {
  if (gradients.size() != outputs_.size()) {
    fail("there are {} outputs, but {} gradients; pass None for an output that has none", outputs_.size(),
         gradients.size());
  }
  BackwardRequest request{
      .outputs = {}, .wanted = input_edges_, .gradients = {}, .keeps_saved = true, .copies_results = true};
  for (size_t index = 0; index < outputs_.size(); ++index) {
    Value seed = seed_for(index, gradients[index]);
    if (!outputs_[index].edge) continue;
    request.outputs.push_back(outputs_[index].edge);
    request.gradients.push_back(std::move(seed));
  }
  for (const auto& [name, edge] : parameters_) {
    if (edge && with_parameters) request.wanted.push_back(edge);
  }
  const Values found = entry.method().pull_back(request, context);
  size_t taken = 0;
  const auto take = [&] {
    const Value& gradient = found[taken++];
    return gradient.is_tensor() ? gradient : Value();
  };
  Value inputs = map_leaves(inputs_, Rebuild::Always, [&](const Value& /*outline*/) { return take(); });
  auto parameters = Ref<Dict>::make();
  for (const auto& [name, edge] : parameters_) {
    if (with_parameters) parameters->set(name, edge ? take() : Value());
  }
  return make_tuple_value({std::move(inputs), parameters});
}

}  // namespace rushlight::core
