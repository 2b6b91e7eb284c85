#include "runtime/ir/type.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "runtime/ir/function.h"

namespace rushlight::core {
namespace {

constexpr int deepest_type = 64;
constexpr int largest_type = 20000;
constexpr size_t most_searched_fields = 64;

/// Limits a type's depth and size. Types share their parts, so a few lines of script could otherwise make one
/// that takes exponential time to walk.
void check_size(const Type& type, int depth, int& size) {
  if (depth > deepest_type || ++size > largest_type) {
    refuse("a type nests more than {} levels deep or has more than {} parts", deepest_type, largest_type);
  }
  for (const TypePtr& part : type.parts) check_size(*part, depth + 1, size);
}

std::shared_ptr<Type> make_type(TypeKind kind, std::vector<TypePtr> parts = {}) {
  auto type = std::make_shared<Type>();
  type->kind = kind;
  type->parts = std::move(parts);
  int size = 0;
  check_size(*type, 0, size);
  return type;
}

void add_member(std::vector<TypePtr>& members, const TypePtr& added) {
  if (added->is(TypeKind::Union)) {
    for (const TypePtr& part : added->parts) add_member(members, part);
    return;
  }
  if (std::ranges::any_of(members, [&](const TypePtr& known) { return is_subtype(*added, *known); })) return;
  std::erase_if(members, [&](const TypePtr& known) { return is_subtype(*known, *added); });
  members.push_back(added);
}

bool parts_are_subtypes(const Type& type, const Type& wanted) {
  return std::ranges::equal(type.parts, wanted.parts,
                            [](const TypePtr& a, const TypePtr& b) { return is_subtype(*a, *b); });
}

bool implements(const Type& type, const Type& interface) {
  if (!type.is(TypeKind::Class) && !type.is(TypeKind::Interface)) return false;
  return std::ranges::all_of(interface.methods, [&](const Function* wanted) {
    const Function* method = type.find_method(wanted->schema().name);
    return method != nullptr && method->schema().parameters.size() == wanted->schema().parameters.size();
  });
}

bool fits_union(const Type& type, const Type& wanted) {
  if (std::ranges::any_of(wanted.parts, [&](const TypePtr& part) { return is_subtype(type, *part); }))
    return true;
  const auto holds = [&](TypeKind kind) { return is_subtype(*Type::of(kind), wanted); };
  return type.is(TypeKind::Scalar) && holds(TypeKind::Bool) && holds(TypeKind::Int) && holds(TypeKind::Float);
}

std::string spell_generic(std::string_view name, std::span<const TypePtr> parts) {
  std::string text;
  for (const TypePtr& part : parts) text += (text.empty() ? "" : ", ") + to_string(*part);
  return fmt::format("{}[{}]", name, parts.empty() ? "()" : text);
}

}  // namespace

TypePtr Type::of(TypeKind kind) {
  static const auto plain_types = [] {
    std::array<TypePtr, static_cast<size_t>(TypeKind::Tensor) + 1> types;
    for (size_t index = 0; index < types.size(); ++index)
      types[index] = make_type(static_cast<TypeKind>(index));
    return types;
  }();
  return plain_types.at(static_cast<size_t>(kind));
}

TypePtr Type::gradient(bool is_defined) {
  auto type = std::make_shared<Type>();
  type->kind = TypeKind::Tensor;
  type->is_defined = is_defined;
  return type;
}

TypePtr Type::tensor(SymbolicLayout layout) {
  auto type = make_type(TypeKind::Tensor);
  type->layout = std::move(layout);
  return type;
}

TypePtr Type::list(TypePtr element) { return make_type(TypeKind::List, {std::move(element)}); }
TypePtr Type::tuple(std::vector<TypePtr> members) { return make_type(TypeKind::Tuple, std::move(members)); }
TypePtr Type::dict(TypePtr key, TypePtr value) {
  return make_type(TypeKind::Dict, {std::move(key), std::move(value)});
}
TypePtr Type::optional(TypePtr present) { return one_of({std::move(present), of(TypeKind::None)}); }

TypePtr Type::one_of(const std::vector<TypePtr>& members) {
  std::vector<TypePtr> distinct{of(TypeKind::Never)};
  for (const TypePtr& member : members) add_member(distinct, member);
  if (distinct.size() == 1) return distinct.front();
  std::stable_partition(distinct.begin(), distinct.end(),
                        [](const TypePtr& member) { return !member->is(TypeKind::None); });
  return make_type(TypeKind::Union, std::move(distinct));
}

struct Type::FieldIndex {
  std::map<std::string, size_t, std::less<>> slots;
  size_t count = 0;  // Fields are added while a class is being defined.
};

std::optional<size_t> Type::find_field(std::string_view field) const {
  if (fields.size() <= most_searched_fields) {
    const auto found = std::ranges::find(fields, field, &Field::name);
    return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!field_index_) field_index_ = std::make_shared<FieldIndex>();
  auto& [slots, count] = *field_index_;
  for (; count < fields.size(); ++count) slots.emplace(fields[count].name, count);
  const auto found = slots.find(field);
  return found == slots.end() ? std::nullopt : std::optional(found->second);
}

const Function* Type::find_method(std::string_view method) const {
  for (const Function* function : methods) {
    if (function->schema().name == method) return function;
  }
  return nullptr;
}

bool is_subtype(const Type& type, const Type& wanted) {
  if (&type == &wanted || type.is(TypeKind::Never) || wanted.is(TypeKind::Any)) return true;
  if (type.is(TypeKind::Union)) {
    return std::ranges::all_of(type.parts, [&](const TypePtr& part) { return is_subtype(*part, wanted); });
  }
  switch (wanted.kind) {
    case TypeKind::Union: return fits_union(type, wanted);
    case TypeKind::Interface: return implements(type, wanted);
    case TypeKind::Tensor:
      return type.is(TypeKind::Tensor) &&
             (!wanted.layout || (type.layout && same(*type.layout, *wanted.layout)));
    case TypeKind::Scalar:
      return type.is(TypeKind::Bool) || type.is(TypeKind::Int) || type.is(TypeKind::Float) ||
             type.is(TypeKind::Complex) || type.is(TypeKind::Scalar);
    default:
      return type.is(wanted.kind) && (wanted.name.empty() || type.name == wanted.name) &&
             parts_are_subtypes(type, wanted);
  }
}

std::string to_string(const Type& type) {
  if (!type.name.empty()) return type.name;
  switch (type.kind) {
    case TypeKind::Never: return "Never";
    case TypeKind::None: return "None";
    case TypeKind::Bool: return "bool";
    case TypeKind::Int: return "int";
    case TypeKind::Float: return "float";
    case TypeKind::Complex: return "complex";
    case TypeKind::Scalar: return "Scalar";
    case TypeKind::String: return "str";
    case TypeKind::Device: return "Device";
    case TypeKind::Tensor: return "Tensor";
    case TypeKind::List: return spell_generic("List", type.parts);
    case TypeKind::Tuple: return spell_generic("Tuple", type.parts);
    case TypeKind::Dict: return spell_generic("Dict", type.parts);
    case TypeKind::Union:
      if (type.parts.size() == 2 && type.parts[1]->is(TypeKind::None)) {
        return spell_generic("Optional", std::span(type.parts).first(1));
      }
      return spell_generic("Union", type.parts);
    default: return "Any";
  }
}

}  // namespace rushlight::core
