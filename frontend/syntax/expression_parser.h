#pragma once

#include "frontend/syntax/ast.h"
#include "runtime/ir/text/tokens.h"

namespace rushlight::core {

/// A node over `parts`. Refuses trees too deep to walk.
Expression make_expr(Expression::Kind kind, size_t offset, std::string_view text = {},
                     std::vector<Expression> parts = {});

Expression read_expression(Tokens& tokens);
/// One expression, or a Tuple if there are commas.
Expression read_expressions(Tokens& tokens);
/// What stands between `for` and `in`.
Expression read_targets(Tokens& tokens);

/// Collects expressions by moving them. An initializer list would copy them.
template <class... Exprs>
std::vector<Expression> exprs_of(Exprs&&... exprs) {
  std::vector<Expression> collected;
  (collected.push_back(std::forward<Exprs>(exprs)), ...);
  return collected;
}

}  // namespace rushlight::core
