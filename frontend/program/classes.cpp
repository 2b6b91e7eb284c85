#include "frontend/program/classes.h"

#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

bool is_final(const Expression& annotation) {
  return annotation.is(Kind::Subscript) && annotation[0].text == "Final";
}

void set_roles(Type& type, const Value& names, Type::Field::Role role) {
  for (const Value& name : children_of(names)) {
    if (const std::optional<size_t> slot = type.find_field(name.string())) type.fields[*slot].role = role;
  }
}

void read_annotated(const Stmt& stmt, Type& type, Globals& globals) {
  const std::string& name = stmt.exprs[0].text;
  const bool has_value = stmt.exprs.size() > 2;
  const TypePtr declared = evaluate_type(stmt.exprs[1], globals);
  if (has_value) type.constants.emplace_back(name, evaluate_constant(stmt.exprs[2], declared, globals));
  if (!has_value || type.is(TypeKind::Tuple) || !is_final(stmt.exprs[1]))
    type.fields.push_back({name, declared});
}

void read_attributes(const Stmt& definition, Type& type, Globals& globals) {
  Value parameters;
  Value buffers;
  for (const Stmt& stmt : definition.body) {
    if (stmt.is(Stmt::Kind::Annotated)) read_annotated(stmt, type, globals);
    if (!stmt.is(Stmt::Kind::Assign)) continue;
    const Expression& target = stmt.exprs[0];
    const Expression& value = stmt.exprs.back();
    if (target.is(Kind::Subscript) && target[0].text == "__annotations__") {
      type.fields.push_back({evaluate_constant(target[1], globals).string(), evaluate_type(value, globals)});
    } else if (target.text == "__parameters__") {
      parameters = evaluate_constant(value, globals);
    } else if (target.text == "__buffers__") {
      buffers = evaluate_constant(value, globals);
    } else if (!type.is(TypeKind::Tuple)) {
      type.constants.emplace_back(target.text, evaluate_constant(value, globals));
    }
  }
  set_roles(type, parameters, Type::Field::Role::Parameter);
  set_roles(type, buffers, Type::Field::Role::Buffer);
}

/// Until PyTorch 1.5, packed parameters were declared as tensors.
void retype_packed_parameters(Type& type) {
  if (type.name.find(".quantized.") == std::string::npos) return;
  const bool is_convolution = type.name.find(".Conv") != std::string::npos;
  for (Type::Field& field : type.fields) {
    if (field.name == "_packed_params" && field.type->is(TypeKind::Tensor))
      field = {field.name, find_packed_type(is_convolution ? "QuantizedConvolution" : "QuantizedWeights")};
  }
}

TypeKind kind_for_base(std::string_view base, Dialect dialect) {
  if (base == "NamedTuple") return TypeKind::Tuple;
  if (base == "Enum" || base == "IntEnum") return TypeKind::Enum;
  if (base == "Interface" || base == "ModuleInterface") return TypeKind::Interface;
  if (base.empty() || base == "object" || (base == "Module" && dialect == Dialect::Archive))
    return TypeKind::Class;
  refuse("a script's class cannot derive from {}; save a module with torch.jit.script(module).save(path)",
         base);
}

}  // namespace

std::shared_ptr<Type> evaluate_class(const Stmt& definition, std::string name, Globals& globals) {
  const std::string base = definition.exprs.empty() ? "" : definition.exprs[0].text;
  auto type = std::make_shared<Type>();
  type->kind = kind_for_base(base, globals.dialect);
  type->name = std::move(name);
  type->is_module = base == "Module";
  read_attributes(definition, *type, globals);
  if (type->is_module) retype_packed_parameters(*type);
  std::vector<TypePtr> members;
  if (type->is(TypeKind::Tuple)) {
    for (const Type::Field& field : type->fields) members.push_back(field.type);
  } else if (type->is(TypeKind::Enum)) {
    for (const auto& [member, value] : type->constants) members.push_back(type_of(value));
    members = {Type::of(TypeKind::String), join(members)};
  }
  type->parts = Type::tuple(std::move(members))->parts;  // Which checks their size.
  return type;
}

}  // namespace rushlight::core
