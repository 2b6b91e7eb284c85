#include "frontend/script/emitter.h"
#include "runtime/ir/text/notation.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

struct BinaryOperator {
  std::string_view symbol;
  std::string_view name;
  std::string_view in_place;
  std::string_view method;
  /// The equivalent operator with the operands exchanged, for a number on the left of a tensor.
  std::string_view exchanged;
};

constexpr BinaryOperator binary_operators[] = {
    {"+", "aten::add", "aten::add_", "__add__", "aten::add"},
    {"-", "aten::sub", "aten::sub_", "__sub__", "aten::rsub"},
    {"*", "aten::mul", "aten::mul_", "__mul__", "aten::mul"},
    {"/", "aten::div", "aten::div_", "__truediv__", ""},
    {"//", "aten::floordiv", "aten::floor_divide_", "__floordiv__", ""},
    {"%", "aten::remainder", "aten::remainder_", "__mod__", ""},
    {"**", "aten::pow", "aten::pow_", "__pow__", ""},
    {"@", "aten::matmul", "", "__matmul__", ""},
    {"&", "aten::__and__", "aten::__iand__", "__and__", "aten::__and__"},
    {"|", "aten::__or__", "aten::__ior__", "__or__", "aten::__or__"},
    {"^", "aten::__xor__", "aten::__ixor__", "__xor__", "aten::__xor__"},
    {"<<", "aten::__lshift__", "aten::__ilshift__", "__lshift__", ""},
    {">>", "aten::__rshift__", "aten::__irshift__", "__rshift__", ""},
    {"==", "aten::eq", "", "__eq__", "aten::eq"},
    {"!=", "aten::ne", "", "__ne__", "aten::ne"},
    {"<", "aten::lt", "", "__lt__", "aten::gt"},
    {">", "aten::gt", "", "__gt__", "aten::lt"},
    {"<=", "aten::le", "", "__le__", "aten::ge"},
    {">=", "aten::ge", "", "__ge__", "aten::le"},
    {"is", "aten::__is__", "", "", ""},
    {"is not", "aten::__isnot__", "", "", ""},
};

const BinaryOperator& binary_operator(std::string_view symbol) {
  for (const BinaryOperator& op : binary_operators) {
    if (op.symbol == symbol) return op;
  }
  fail("script has no operator '{}'", symbol);
}

/// The attributes of tensors and devices that are not `prim` operators of their own name.
constexpr std::pair<std::string_view, std::string_view> attribute_operators[] = {
    {"shape", "aten::size"}, {"ndim", "aten::dim"},  {"T", "aten::numpy_T"},
    {"mT", "aten::mT"},      {"mH", "aten::mH"},     {"H", "aten::matrix_H"},
    {"real", "aten::real"},  {"imag", "aten::imag"}, {"is_leaf", "aten::is_leaf"}};

std::string operator_for_attribute(const std::string& name) {
  for (const auto& [attribute, op] : attribute_operators) {
    if (attribute == name) return std::string(op);
  }
  return "prim::" + name;
}

/// Where a named tuple, an enum's member or a result such as `max`'s keeps the attribute.
std::optional<size_t> position_of(const Type& type, std::string_view name) {
  if (type.is(TypeKind::Tuple) && !type.name.empty()) return type.find_field(name);
  if (type.parts.size() != 2) return std::nullopt;
  const bool is_enum = type.is(TypeKind::Enum);
  if (name == (is_enum ? "name" : "values")) return 0;
  if (name == (is_enum ? "value" : "indices")) return 1;
  return std::nullopt;
}

bool is_number(const Var* var) {
  return !is_never(var) && is_subtype(*var->type, *Type::of(TypeKind::Scalar));
}

}  // namespace

Var* Emitter::emit(const Expression& expr) {
  const Descent step(*this, expr.offset);
  switch (expr.kind) {
    case Kind::Literal: return constant(expr.value);
    case Kind::Name:
    case Kind::Attribute: return emit_path(expr);
    case Kind::Call:
      return is_isinstance(expr) ? emit_isinstance(expr).var : call_expr(expr[0], expr.from(1));
    case Kind::Subscript: return subscript_place(emit(expr[0]), expr[1]).load();
    case Kind::Tuple: return make_tuple(emit_all(expr.parts));
    case Kind::List: return make_list(emit_all(expr.parts));
    case Kind::Dict: return emit_dict(expr);
    case Kind::Unary: return emit_unary(expr);
    case Kind::Binary: {
      Var* left = emit(expr[0]);
      return emit_binary(expr.text, left, emit(expr[1]));
    }
    case Kind::Comparison:
      return expr.is_none_test() ? emit_condition(expr).var : emit_comparison(emit(expr[0]), expr.from(1));
    case Kind::Not:
    case Kind::And:
    case Kind::Or: return emit_condition(expr).var;
    case Kind::Conditional:
      return choose(
          emit_condition(expr[0]), [&] { return emit(expr[1]); }, [&] { return emit(expr[2]); });
    case Kind::ListComprehension:
    case Kind::DictComprehension: return emit_comprehension(expr);
    default: fail("a slice, '...', '*' or a named argument cannot stand here");
  }
}

Var* Emitter::emit_as(const Expression& expr, const TypePtr& type, std::string_view what) {
  const Descent step(*this, expr.offset);
  if (expr.is(Kind::Call) && expr.parts.size() == 1 && expr[0].is(Kind::Attribute) &&
      expr[0].text == "tolist") {
    return emit_tolist(emit(expr[0][0]), type);
  }
  if (!expr.is(Kind::Subscript) || !type->is(TypeKind::Interface)) return convert(emit(expr), type, what);
  Var* container = emit(expr[0]);
  if (container->type->is_module) return submodule_at(container, emit(expr[1]), type);
  return convert(subscript_place(container, expr[1]).load(), type, what);
}

Vars Emitter::emit_all(std::span<const Expression> exprs) {
  Vars vars;
  for (const Expression& expr : exprs) {
    if (!expr.is(Kind::Starred)) {
      vars.push_back(emit(expr));
      continue;
    }
    Var* tuple = emit(expr[0]);
    if (!has_kind(tuple, TypeKind::Tuple)) fail("'*' spreads only tuples, not {}", to_string(*tuple->type));
    for (Var* item : unpack_tuple(tuple)) vars.push_back(item);
  }
  return vars;
}

Var* Emitter::emit_dict(const Expression& expr) {
  Vars items;
  TypePtr parts[] = {Type::of(TypeKind::String), Type::of(TypeKind::Tensor)};
  for (const Expression& part : expr.parts) {
    TypePtr& type = parts[items.size() % 2];
    items.push_back(emit(part));
    type = items.size() <= 2 ? items.back()->type : join(type, items.back()->type);
  }
  return builder.make(NodeKind::DictConstruct, items, Type::dict(parts[0], parts[1]));
}

Var* Emitter::emit_unary(const Expression& expr) {
  Var* operand = emit(expr[0]);
  if (expr.text == "+") return operand;
  if (expr.text == "~") {
    if (has_kind(operand, TypeKind::Int)) return call("aten::sub", {constant(-1), operand});
    return call("aten::bitwise_not", {operand});
  }
  const Value* known = operand->constant();
  if (known == nullptr || !known->is_number()) return call("aten::neg", {operand});
  return constant(negated(*known));
}

Var* Emitter::emit_binary(std::string_view symbol, Var* left, Var* right) {
  if (symbol == "not in") return negate(emit_binary("in", left, right));
  if (symbol == "in") {
    if (has_kind(right, TypeKind::Class)) return truth_of(call_method("__contains__", {{right, left}}));
    return call("aten::__contains__", {right, left});
  }
  const BinaryOperator& op = binary_operator(symbol);
  if (op.method.empty()) return call(op.name, {left, right});
  if (has_kind(left, TypeKind::Class)) return call_method(op.method, {{left, right}});
  if (symbol == "+" && has_kind(left, TypeKind::Tuple) && has_kind(right, TypeKind::Tuple)) {
    Vars items = unpack_tuple(left);
    for (Var* item : unpack_tuple(right)) items.push_back(item);
    return make_tuple(items);
  }
  if (symbol == "%" && has_kind(left, TypeKind::String)) return call("aten::percentFormat", {left, right});
  if (is_number(left) && has_kind(right, TypeKind::Tensor)) {
    return op.exchanged.empty() ? emit_reflected(op.name, left, right) : call(op.exchanged, {right, left});
  }
  if (symbol == "//" && has_kind(left, TypeKind::Tensor)) return call("aten::floor_divide", {left, right});
  return call_torch(op.name.substr(std::string_view("aten::").size()), {{left, right}});
}

/// A number on the left of a tensor, where the order matters.
Var* Emitter::emit_reflected(std::string_view name, Var* number, Var* tensor) {
  if (name == "aten::div") return call("aten::mul", {call("aten::reciprocal", {tensor}), number});
  if (name == "aten::pow" || name == "aten::remainder") return call(name, {number, tensor});
  Var* wrapped = wrap_number(number, call("aten::result_type", {tensor, number}));
  return call(name == "aten::floordiv" ? "aten::floor_divide" : name, {wrapped, tensor});
}

/// Returns `left` itself where it was changed in place.
Var* Emitter::emit_in_place(std::string_view symbol, Var* left, Var* right) {
  const std::string_view in_place = binary_operator(symbol).in_place;
  if (in_place.empty() || !(has_kind(left, TypeKind::Tensor) || has_kind(left, TypeKind::List))) {
    return emit_binary(symbol, left, right);
  }
  call(in_place, {left, right});
  return left;
}

Var* Emitter::emit_comparison(Var* left, std::span<const Expression> links) {
  const Nesting nesting;
  Var* right = emit(links[0][0]);
  Var* outcome = emit_binary(links[0].text, left, right);
  if (links.size() == 1) return outcome;
  return choose(
      {truth_of(outcome)}, [&] { return truth_of(emit_comparison(right, links.subspan(1))); },
      [&] { return false_; });
}

std::string Emitter::global_path(const Expression& expr) {
  const Expression* root = &expr;
  while (root->is(Kind::Attribute)) root = &root->parts[0];
  return root->is(Kind::Name) && !locals_.find(root->text).is_bound() ? globals_.path_of(expr) : "";
}

Var* Emitter::emit_path(const Expression& expr) {
  const std::string path = global_path(expr);
  if (!path.empty()) {
    if (const std::optional<Value> value = find_named_constant(path, globals_)) return constant(*value);
  }
  if (expr.is(Kind::Name)) return read(expr.text);
  if (path.starts_with("torch.") || path.starts_with("math."))
    fail("{} is no constant that script knows", path);
  return get_attribute(emit(expr[0]), expr.text);
}

Var* Emitter::get_attribute(Var* object, const std::string& name) {
  const Type& type = *object->type;
  if (is_never(object)) return object;
  if (type.is(TypeKind::Tensor) || type.is(TypeKind::Device))
    return call(operator_for_attribute(name), {object});
  if (type.is(TypeKind::Tuple) || type.is(TypeKind::Enum)) {
    if (const std::optional<size_t> position = position_of(type, name))
      return tuple_item(object, constant(*position));
  }
  if (type.is(TypeKind::Class)) {
    if (const std::optional<size_t> slot = type.find_field(name)) {
      return builder.add(NodeKind::GetAttr, {object}, {type.fields[*slot].type})
          .set_attribute("name", name)
          .output();
    }
    for (const auto& [known, value] : type.constants) {
      if (known == name) return constant(value);
    }
    if (const Function* getter = type.find_method("__" + name + "_getter")) return call(*getter, {{object}});
  }
  fail("{} has no attribute '{}'", to_string(type), name);
}

void Emitter::set_attribute(Var* object, const std::string& name, Var* value) {
  const Type& type = *object->type;
  if (is_never(object)) return;
  if (const Function* setter = type.find_method("__" + name + "_setter")) {
    call(*setter, {{object, value}});
    return;
  }
  const std::optional<size_t> slot = type.is(TypeKind::Class) ? type.find_field(name) : std::nullopt;
  if (!slot) fail("{} declares no attribute '{}' that can be set", to_string(type), name);
  value = convert(value, type.fields[*slot].type, "the attribute " + name);
  builder.add(NodeKind::SetAttr, {object, value}).set_attribute("name", name);
}

}  // namespace rushlight::core
