#pragma once

#include "frontend/script/globals.h"
#include "frontend/script/overloads.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {

inline bool has_kind(const Var* var, TypeKind kind) { return var->type->is(kind); }
inline bool is_never(const Var* var) { return has_kind(var, TypeKind::Never); }

/// Emits well-typed nodes: it chooses overloads, converts arguments and fills in defaults. Any operation on a
/// value of type Never yields that value, so that compilation can continue past a missing operator.
class Writer {
 public:
  Writer(Block& block, Dialect dialect) : builder(block), dialect_(dialect) {}

  Var* constant(const Value& value);
  /// A tensor without dimensions.
  Var* wrap_number(Var* number, Var* dtype);
  Var* uninitialized(const TypePtr& type) { return builder.make(NodeKind::Uninitialized, {}, type); }
  Var* missing(std::string name, const Vars& inputs = {});
  /// Gives the value exactly this static type.
  Var* cast(Var* var, const TypePtr& type);
  /// Makes the value fit the type, or fails with a message about `what`.
  Var* convert(Var* var, const TypePtr& type, std::string_view what);

  Var* make_tuple(const Vars& items);
  /// An empty list holds tensors, as in TorchScript.
  Var* make_list(const Vars& items);
  Vars unpack_tuple(Var* tuple);
  Var* tuple_item(Var* tuple, Var* index);

  /// Calls the best overload of an operator. Several results make a tuple, and none make None.
  Var* call(std::string_view name, const Arguments& arguments);
  Var* call(std::string_view name, std::initializer_list<Var*> positional) {
    return call(name, Arguments{positional});
  }
  Var* call(const Function& function, const Arguments& arguments);
  /// Calls a method of a class or interface. The object is the first argument.
  Var* call_method(std::string_view name, const Arguments& arguments);
  /// Matches the arguments to the schema, giving one input for each parameter. A failure shows the signature.
  Vars arrange(const Schema& schema, const Arguments& arguments);

  Builder builder;

 private:
  Var* convert_number(Var* var, TypeKind wanted);
  Var* convert_container(Var* var, const TypePtr& wanted);
  Vars inputs_for(const Schema& schema, const Match& match);
  Var* apply(const Operator& op, const Match& match);

  Dialect dialect_;
};

}  // namespace rushlight::core
