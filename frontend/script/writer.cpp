#include "frontend/script/writer.h"

#include <algorithm>

#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

Vars all_of(const Arguments& arguments) {
  Vars vars = arguments.positional;
  for (const auto& [name, var] : arguments.named) vars.push_back(var);
  return vars;
}

bool mentions_a_class(const Type& type) {
  return type.is(TypeKind::Class) ||
         std::ranges::any_of(type.parts, [](const TypePtr& part) { return mentions_a_class(*part); });
}

NodeKind constructor_of(const Type& type) {
  if (type.is(TypeKind::Tuple)) return NodeKind::TupleConstruct;
  return type.is(TypeKind::List) ? NodeKind::ListConstruct : NodeKind::DictConstruct;
}

[[noreturn]] void fail_to_match(std::string_view name, const Arguments& arguments) {
  std::string candidates;
  for (const Operator* op : find_operators(name)) {
    const std::vector<Parameter>& parameters = op->schema.parameters;
    if (parameters.empty() || parameters.back().name != "out") candidates += "\n  " + to_string(op->schema);
  }
  fail("{} cannot take {}. Its forms are:{}", name, to_string(arguments), candidates);
}

}  // namespace

Var* Writer::constant(const Value& value) {
  const TypePtr type = type_of(value);
  return mentions_a_class(*type) ? missing("objects as constants") : builder.constant(value, type);
}

Var* Writer::wrap_number(Var* number, Var* dtype) { return call("rl::scalar_tensor", {number, dtype}); }

Var* Writer::missing(std::string name, const Vars& inputs) {
  Node& node = builder.add(NodeKind::Missing, inputs, {Type::of(TypeKind::Never)});
  return node.set_attribute("name", std::move(name)).output();
}

Var* Writer::cast(Var* var, const TypePtr& type) {
  const bool fits = is_subtype(*var->type, *type);
  if (fits && is_subtype(*type, *var->type)) return var;
  if (fits && is_fresh_literal(*var) && has_kind(var, type->kind)) {
    var->type = type;
    return var;
  }
  return builder.make(NodeKind::Cast, {var}, type);
}

Var* Writer::convert(Var* var, const TypePtr& type, std::string_view what) {
  if (is_subtype(*var->type, *type)) return var;
  const auto [cost, target] = plan_conversion(*var, type);
  if (cost >= Impossible) fail("{} must be {}, but is {}", what, to_string(*type), to_string(*var->type));
  if (target->is(TypeKind::Device)) return call("aten::device", {var});
  return target->parts.empty() && !target->is(TypeKind::Tuple) ? convert_number(var, target->kind)
                                                               : convert_container(var, target);
}

Var* Writer::convert_number(Var* var, TypeKind wanted) {
  if (wanted == TypeKind::Scalar) return call("aten::ScalarImplicit", {var});
  const bool to_float = wanted == TypeKind::Float;
  if (has_kind(var, TypeKind::Tensor))
    return call(to_float ? "aten::FloatImplicit" : "aten::IntImplicit", {var});
  if (const Value* known = var->constant(); known != nullptr && to_float) return constant(known->real());
  return call(to_float ? "aten::Float" : "aten::Int", {var});
}

Var* Writer::convert_container(Var* var, const TypePtr& wanted) {
  Vars items = has_kind(var, TypeKind::Tuple) ? unpack_tuple(var) : var->node()->inputs();
  for (size_t index = 0; index < items.size(); ++index) {
    items[index] = convert(items[index], wanted->parts[index % wanted->parts.size()], "an item");
  }
  return builder.make(constructor_of(*wanted), items, wanted);
}

Var* Writer::make_tuple(const Vars& items) {
  return builder.make(NodeKind::TupleConstruct, items, Type::tuple(types_of(items)));
}

Var* Writer::make_list(const Vars& items) {
  const TypePtr element = items.empty() ? Type::of(TypeKind::Tensor) : join(types_of(items));
  return builder.make(NodeKind::ListConstruct, items, Type::list(element));
}

Vars Writer::unpack_tuple(Var* tuple) {
  if (tuple->is_made_by(NodeKind::TupleConstruct) &&
      types_of(tuple->node()->inputs()) == tuple->type->parts) {
    return tuple->node()->inputs();
  }
  return builder.add(NodeKind::TupleUnpack, {tuple}, tuple->type->parts).outputs();
}

Var* Writer::tuple_item(Var* tuple, Var* index) {
  index = convert(index, Type::of(TypeKind::Int), "a tuple's index");
  const std::vector<TypePtr>& members = tuple->type->parts;
  const Value* known = index->constant();
  if (known == nullptr) return builder.make(NodeKind::TupleIndex, {tuple, index}, join(members));
  const auto count = static_cast<int64_t>(members.size());
  const int64_t position = known->integer() < 0 ? known->integer() + count : known->integer();
  if (position < 0 || position >= count) fail("{} has no item {}", to_string(*tuple->type), known->integer());
  if (tuple->is_made_by(NodeKind::TupleConstruct))
    return cast(tuple->node()->input(position), members[position]);
  return builder.make(NodeKind::TupleIndex, {tuple, index}, members[position]);
}

Vars Writer::inputs_for(const Schema& schema, const Match& match) {
  Vars inputs;
  for (const Match::Slot& slot : match.slots) {
    const Parameter& parameter = schema.parameters[inputs.size()];
    if (slot.given.empty()) {
      const Value& value = *parameter.default_value;
      inputs.push_back(builder.constant(
          value, value.is(Value::Tag::List) && slot.type->is(TypeKind::List) ? slot.type : nullptr));
    } else {
      inputs.push_back(
          convert(slot.gathered ? make_list(slot.given) : slot.given[0], slot.type, parameter.name));
    }
  }
  inputs.insert(inputs.end(), match.extra.begin(), match.extra.end());
  return inputs;
}

Var* Writer::apply(const Operator& op, const Match& match) {
  const Vars& outputs = builder.apply(op, inputs_for(op.schema, match), match.results).outputs();
  if (outputs.empty()) return constant({});
  return outputs.size() == 1 ? outputs[0] : make_tuple(outputs);
}

Var* Writer::call(std::string_view name, const Arguments& arguments) {
  const std::vector<const Operator*>& overloads = find_operators(name);
  const Vars vars = all_of(arguments);
  if (overloads.empty()) return missing(std::string(name), vars);
  if (const auto never = std::ranges::find_if(vars, is_never); never != vars.end()) return *never;

  // An archive converts tensors to numbers explicitly. An implicit conversion would hide a missing overload.
  int least_cost = dialect_ == Dialect::Archive ? FromTensor : Impossible;
  const Operator* chosen = nullptr;
  Match best;
  for (const Operator* op : overloads) {
    std::optional<Match> match = match_schema(op->schema, arguments);
    if (!match || match->cost >= least_cost) continue;
    least_cost = match->cost;
    chosen = op;
    best = *std::move(match);
    if (least_cost == Free) break;
  }
  if (chosen != nullptr) return apply(*chosen, best);
  if (dialect_ != Dialect::Archive) fail_to_match(name, arguments);
  return missing(std::string(name) + to_string(arguments), vars);
}

Vars Writer::arrange(const Schema& schema, const Arguments& arguments) {
  const std::optional<Match> match = match_schema(schema, arguments);
  if (!match) fail("{} cannot take {}", to_string(schema), to_string(arguments));
  return inputs_for(schema, *match);
}

Var* Writer::call(const Function& function, const Arguments& arguments) {
  Node& node =
      builder.add(NodeKind::Call, arrange(function.schema(), arguments), {result_of(function.schema())});
  node.callee = &function;
  return node.output();
}

Var* Writer::call_method(std::string_view name, const Arguments& arguments) {
  Var* object = arguments.positional[0];
  if (is_never(object)) return object;
  const Function* method = object->type->find_method(name);
  if (method == nullptr) fail("{} has no method '{}'", to_string(*object->type), name);
  if (!has_kind(object, TypeKind::Interface)) return call(*method, arguments);
  Node& node =
      builder.add(NodeKind::CallMethod, arrange(method->schema(), arguments), {result_of(method->schema())});
  return node.set_attribute("name", std::string(name)).output();
}

}  // namespace rushlight::core
