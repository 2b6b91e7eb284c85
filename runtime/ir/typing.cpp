#include "runtime/ir/typing.h"

#include "runtime/ir/coerce.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

bool is_plain_tuple(const Type& type) { return type.is(TypeKind::Tuple) && type.name.empty(); }

Value device_named(std::string_view name) {
  if (const std::optional<Device> device = parse_device(name)) return *device;
  refuse("the device '{}' is not supported", name);
}

Value fit_sequence(std::span<const Value> items, const TypePtr& type) {
  const bool is_list = type->is(TypeKind::List);
  Values fitted;
  for (const Value& item : items)
    fitted.push_back(fit_literal(item, type->parts[is_list ? 0 : fitted.size()]));
  return is_list ? make_list(std::move(fitted))
                 : make_tuple_value(std::move(fitted), type->name.empty() ? nullptr : type);
}

}  // namespace

std::vector<TypePtr> types_of(const Vars& vars) {
  std::vector<TypePtr> types;
  types.reserve(vars.size());
  for (const Var* var : vars) types.push_back(var->type);
  return types;
}

std::vector<TypePtr> members_of(const TypePtr& type) {
  return type->is(TypeKind::Union) ? type->parts : std::vector{type};
}

TypePtr without_none(const TypePtr& type) {
  if (!type->is(TypeKind::Union)) return type;
  std::vector<TypePtr> members = type->parts;
  std::erase_if(members, [](const TypePtr& member) { return member->is(TypeKind::None); });
  return Type::one_of(members);
}

TypePtr join(const TypePtr& a, const TypePtr& b) {
  if (is_subtype(*b, *a)) return a;
  if (!is_plain_tuple(*a) || !is_plain_tuple(*b) || a->parts.size() != b->parts.size())
    return Type::one_of({a, b});
  std::vector<TypePtr> members;
  for (size_t index = 0; index < a->parts.size(); ++index)
    members.push_back(join(a->parts[index], b->parts[index]));
  return Type::tuple(std::move(members));
}

TypePtr join(const std::vector<TypePtr>& types) {
  TypePtr joined = Type::of(TypeKind::Never);
  for (const TypePtr& type : types) joined = join(joined, type);
  return joined;
}

TypePtr result_of(const Schema& schema) {
  if (schema.results.empty()) return Type::of(TypeKind::None);
  return schema.results.size() == 1 ? schema.results.front() : Type::tuple(schema.results);
}

TypePtr map_leaves(const TypePtr& type, const std::function<TypePtr(const TypePtr&)>& replace) {
  if (type->parts.empty()) return replace(type);
  std::vector<TypePtr> parts;
  for (const TypePtr& part : type->parts) parts.push_back(map_leaves(part, replace));
  if (parts == type->parts) return type;
  switch (type->kind) {
    case TypeKind::List: return Type::list(parts[0]);
    case TypeKind::Dict: return Type::dict(parts[0], parts[1]);
    case TypeKind::Union: return Type::one_of(parts);
    default: return Type::tuple(std::move(parts));
  }
}

bool suits(const Type& type, const TypePtr& parameter) {
  const auto erase = [](const TypePtr& leaf) {
    return leaf->is(TypeKind::Variable) ? Type::of(TypeKind::Any) : leaf;
  };
  return is_subtype(type, *parameter) || is_subtype(type, *map_leaves(parameter, erase));
}

Value fit_literal(const Value& value, const TypePtr& type, int repeat) {
  const TypePtr wanted = without_none(type);
  if (value.is_number()) {
    if (wanted->is(TypeKind::Float)) return value.real();
    if (wanted->is(TypeKind::Complex)) return value.complex();
    if (wanted->is(TypeKind::Bool) && value.is(Value::Tag::Int)) return value.integer() != 0;
    if (wanted->is(TypeKind::List) && repeat > 0)
      return make_list(Values(repeat, fit_literal(value, wanted->parts[0])));
  }
  if (value.is(Value::Tag::String) && wanted->is(TypeKind::Device)) return device_named(value.string());
  if (value.is(Value::Tag::List) || value.is(Value::Tag::Tuple)) {
    const std::span<const Value> items = children_of(value);
    if (wanted->is(TypeKind::List) || (wanted->is(TypeKind::Tuple) && wanted->parts.size() == items.size())) {
      return fit_sequence(items, wanted);
    }
  }
  return value;
}

}  // namespace rushlight::core
