#pragma once

#include "runtime/ir/schema.h"
#include "runtime/ir/text/tokens.h"

namespace rushlight::core {

// The notation for types and literals that schemas and IR text share.

/// Reads a type such as `Tensor(a!)`, `int[2]?` or `Float(2, 3)`. An alias mark such as `(a!)` and a length
/// such as `[2]` are stored in `parameter`.
TypePtr read_type(Tokens& tokens, Parameter& parameter);
TypePtr read_type(Tokens& tokens);

/// Reads a number, string, None, True or False, or a list or tuple of those.
Value read_literal(Tokens& tokens);
/// Writes what `read_literal` reads. A tensor is `<Tensor>`.
std::string literal_text_of(const Value& value);

/// Negates a literal. The lexer has wrapped 2^63 to the smallest int64, which stays as it is here.
Value negated(const Value& number);

/// The type for a simple name that script and IR text share, such as "int". Null for any other name.
TypePtr find_plain_type(std::string_view name);

}  // namespace rushlight::core
