#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/value/value.h"

namespace rushlight::core {

class Function;

enum class TypeKind : uint8_t {
  Any,
  Never,  ///< The bottom type, such as of a missing operator's result. A subtype of every type.
  None,
  Bool,
  Int,
  Float,
  Complex,
  Scalar,  ///< Any of the four kinds of number.
  String,
  Device,
  Tensor,
  List,
  Tuple,  ///< Named if it has a name.
  Dict,
  Union,  ///< Optional[T] is a union with None.
  Class,
  Interface,
  Enum,
  Variable,  ///< `t` in a schema.
};

/// A static type. Immutable once it is shared.
class Type {
 public:
  struct Field {
    enum class Role : uint8_t { Attribute, Parameter, Buffer };
    std::string name;
    TypePtr type;
    Role role = Role::Attribute;
  };

  TypeKind kind = TypeKind::Any;
  /// A list's element; a dict's key and value; the members of a tuple or union.
  std::vector<TypePtr> parts;
  /// The qualified name of a class, interface, enum or named tuple, or the name of a type variable.
  std::string name;
  /// A class's attributes in slot order, or a named tuple's fields.
  std::vector<Field> fields;
  /// A class's `Final` values, or an enum's members.
  std::vector<std::pair<std::string, Value>> constants;
  /// The Program owns these.
  std::vector<const Function*> methods;
  bool is_module = false;
  /// Set for a tensor whose dtype, sizes and strides are all known.
  std::optional<SymbolicLayout> layout;
  /// For an input of a backward graph: whether the gradient is defined, if that is known.
  std::optional<bool> is_defined;

  /// The type of a kind that has no parts or name, such as Int or Tensor.
  static TypePtr of(TypeKind kind);
  static TypePtr tensor(SymbolicLayout layout);
  static TypePtr tensor(const Layout& layout) { return tensor(symbolic(layout)); }
  static TypePtr gradient(bool is_defined);
  static TypePtr list(TypePtr element);
  static TypePtr tuple(std::vector<TypePtr> members);
  static TypePtr dict(TypePtr key, TypePtr value);
  static TypePtr optional(TypePtr present);
  /// Flattens nested unions and drops repeats; a single member is returned as it is.
  static TypePtr one_of(const std::vector<TypePtr>& members);

  bool is(TypeKind other) const { return kind == other; }
  std::optional<size_t> find_field(std::string_view field) const;
  const Function* find_method(std::string_view method) const;

 private:
  struct FieldIndex;
  mutable std::shared_ptr<FieldIndex> field_index_;  // Only for classes with too many fields to search.
};

/// Whether every value of `type` may be used where `wanted` is expected, without a conversion.
bool is_subtype(const Type& type, const Type& wanted);
/// The narrowest type that a value shows. An empty list is a list of Never.
TypePtr type_of(const Value& value);
/// Whether the value belongs to the type, judged by its contents. Does not allocate.
bool conforms(const Value& value, const Type& type);

/// As script spells it: "Optional[List[int]]".
std::string to_string(const Type& type);

}  // namespace rushlight::core
