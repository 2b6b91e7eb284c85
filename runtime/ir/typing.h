#pragma once

// Operations on static types, for the script compiler and the verifier.

#include "runtime/ir/graph.h"
#include "runtime/ir/schema.h"

namespace rushlight::core {

std::vector<TypePtr> types_of(const Vars& vars);

/// A union's members, or else the type itself.
std::vector<TypePtr> members_of(const TypePtr& type);
TypePtr without_none(const TypePtr& type);
/// The narrowest type that holds both. Tuples of one length are joined member by member.
TypePtr join(const TypePtr& a, const TypePtr& b);
TypePtr join(const std::vector<TypePtr>& types);

/// The type of a call's value: a tuple for several results, and None for none.
TypePtr result_of(const Schema& schema);

/// Rebuilds a type with `replace` applied to each part that has no parts itself.
TypePtr map_leaves(const TypePtr& type, const std::function<TypePtr(const TypePtr&)>& replace);
/// Whether `type` suits an operator's parameter, whatever its type variables stand for.
bool suits(const Type& type, const TypePtr& parameter);

/// Makes a literal fit its declared type: 1 becomes 1.0 for a float, and [1, 1] for an `int[2]`.
Value fit_literal(const Value& value, const TypePtr& type, int repeat = 0);

}  // namespace rushlight::core
