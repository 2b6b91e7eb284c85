#include <algorithm>
#include <unordered_map>

#include "runtime/ir/nesting.h"
#include "runtime/ir/value_walk.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

/// Looks at each container once, however often it is shared.
class Typer {
 public:
  TypePtr type_of(const Value& value) {
    switch (value.tag()) {
      case Tag::None: return Type::of(TypeKind::None);
      case Tag::Bool: return Type::of(TypeKind::Bool);
      case Tag::Int: return Type::of(TypeKind::Int);
      case Tag::Float: return Type::of(TypeKind::Float);
      case Tag::Complex: return Type::of(TypeKind::Complex);
      case Tag::Device: return Type::of(TypeKind::Device);
      case Tag::Tensor: return Type::of(TypeKind::Tensor);
      case Tag::String: return Type::of(TypeKind::String);
      case Tag::Object: return value.object().type();
      case Tag::Tuple:
      case Tag::List:
      case Tag::Dict: {
        TypePtr& known = known_[value.counted()];
        if (!known) known = type_of_container(value);
        return known;
      }
      default: return Type::of(TypeKind::Any);
    }
  }

 private:
  TypePtr type_of_container(const Value& value) {
    if (value.is(Tag::List)) return Type::list(Type::one_of(types_of(value.list().items())));
    if (value.is(Tag::Tuple)) {
      return value.tuple().type() ? value.tuple().type() : Type::tuple(types_of(value.tuple().items()));
    }
    return Type::dict(Type::one_of(types_of(value.dict().keys())),
                      Type::one_of(types_of(value.dict().values())));
  }

  std::vector<TypePtr> types_of(const Values& values) {
    const Nesting nesting;
    std::vector<TypePtr> types;
    for (const Value& value : values) types.push_back(type_of(value));
    return types;
  }

  std::unordered_map<const Counted*, TypePtr> known_;
};

bool all_conform(const Values& values, const Type& type, ValueWalk& walk) {
  return type.is(TypeKind::Any) || std::ranges::all_of(walk.enter(span_of(values)), [&](const Value& value) {
           return conforms(value, type, walk);
         });
}

bool items_conform(const Tuple& tuple, const Type& type, ValueWalk& walk) {
  return std::ranges::equal(
      walk.enter(span_of(tuple.items())), type.parts,
      [&](const Value& item, const TypePtr& part) { return conforms(item, *part, walk); });
}

}  // namespace

TypePtr type_of(const Value& value) { return Typer().type_of(value); }

bool conforms(const Value& value, const Type& type) {
  ValueWalk walk;
  return conforms(value, type, walk);
}

bool conforms(const Value& value, const Type& type, ValueWalk& walk) {
  switch (type.kind) {
    case TypeKind::Any:
    case TypeKind::Variable: return true;
    case TypeKind::Never: return false;
    case TypeKind::None: return value.is_none();
    case TypeKind::Bool: return value.is(Tag::Bool);
    case TypeKind::Int: return value.is(Tag::Int);
    case TypeKind::Float: return value.is(Tag::Float);
    case TypeKind::Complex: return value.is(Tag::Complex);
    case TypeKind::Scalar: return value.is_scalar();
    case TypeKind::String: return value.is(Tag::String);
    case TypeKind::Device: return value.is(Tag::Device);
    case TypeKind::Tensor:
      if (type.is_defined && *type.is_defined != value.is_tensor()) return false;
      return type.layout ? value.is_tensor() && same(value.tensor().symbolic_layout(), *type.layout)
                         : value.is(Tag::Tensor);
    case TypeKind::List:
      return value.is(Tag::List) && all_conform(value.list().items(), *type.parts[0], walk);
    case TypeKind::Tuple: return value.is(Tag::Tuple) && items_conform(value.tuple(), type, walk);
    case TypeKind::Dict:
      return value.is(Tag::Dict) && all_conform(value.dict().keys(), *type.parts[0], walk) &&
             all_conform(value.dict().values(), *type.parts[1], walk);
    case TypeKind::Union:
      return std::ranges::any_of(type.parts,
                                 [&](const TypePtr& part) { return conforms(value, *part, walk); });
    case TypeKind::Class:
    case TypeKind::Interface: return value.is(Tag::Object) && is_subtype(*value.object().type(), type);
    case TypeKind::Enum:
      return value.is(Tag::Tuple) && value.tuple().type() && is_subtype(*value.tuple().type(), type);
  }
  return false;
}

}  // namespace rushlight::core
