#pragma once

#include "runtime/ir/schema.h"
#include "runtime/ir/text/tokens.h"

namespace rushlight::core {

// The notation for types and literals that schemas and IR text share.

/// Reads a type such as `Tensor(a!)`, `int[2]?` or `Float(2, 3)`. Its marks go to `parameter`.
TypePtr read_type(Tokens& tokens, Parameter& parameter);
TypePtr read_type(Tokens& tokens);

/// Reads a number, string, None, True or False, or a list or tuple of those.
Value read_literal(Tokens& tokens);
/// Writes what `read_literal` reads. A tensor is `<Tensor>`.
std::string literal_text_of(const Value& value);

/// Wraps around for the smallest integer, whose magnitude the lexer has wrapped already.
Value negated(const Value& number);

/// The type without parts that both script and IR text mean by a name such as "int"; else null.
TypePtr find_plain_type(std::string_view name);

}  // namespace rushlight::core
