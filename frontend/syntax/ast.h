#pragma once

#include <optional>
#include <vector>

#include "runtime/ir/source.h"
#include "runtime/value/value.h"

namespace rushlight::core {

struct Expression {
  /// Each comment gives the meaning of `text` in brackets, and of `parts` in parentheses.
  enum class Kind : uint8_t {
    Name,               ///< [name]
    Literal,            ///< Has a value.
    Ellipsis,           ///< `...`
    Attribute,          ///< [name] (object)
    Call,               ///< (callee, arguments...)
    Keyword,            ///< [name] (value) A named argument.
    Starred,            ///< (tuple)
    Subscript,          ///< (object, index) Several indices make a Tuple.
    Slice,              ///< (start, stop, step) What is left out is None.
    Tuple,              ///< (items...)
    List,               ///< (items...)
    Dict,               ///< (key, value, ...)
    Unary,              ///< [symbol] (operand)
    Binary,             ///< [symbol] (left, right)
    Comparison,         ///< (left, links...)
    Link,               ///< [symbol] (right) One step of a Comparison.
    Not,                ///< (operand)
    And,                ///< (left, right)
    Or,                 ///< (left, right)
    Conditional,        ///< (condition, if true, if false)
    ListComprehension,  ///< (item, clauses...)
    DictComprehension,  ///< (a Tuple of key and value, clauses...)
    ForClause,          ///< (target, iterable)
    IfClause,           ///< (condition)
  };

  bool is(Kind other) const { return kind == other; }
  bool is_none() const { return is(Kind::Literal) && value.is_none(); }
  /// `x is None` or `x is not None`.
  bool is_none_test() const {
    return is(Kind::Comparison) && parts.size() == 2 && parts[1].text.starts_with("is") &&
           parts[1][0].is_none();
  }
  const Expression& operator[](size_t index) const { return parts[index]; }
  std::span<const Expression> from(size_t first) const { return std::span(parts).subspan(first); }

  Kind kind = Kind::Literal;
  int height = 1;
  size_t offset = 0;
  std::string text;
  Value value;
  std::vector<Expression> parts;
};

struct ParameterSyntax {
  std::string name;
  std::optional<Expression> annotation;
  std::optional<Expression> default_value;
  bool keyword_only = false;
};

struct Stmt {
  /// Each comment gives the meaning of `text` in brackets, and of `exprs` in parentheses.
  enum class Kind : uint8_t {
    Expression,  ///< (expression)
    Assign,      ///< (targets..., value)
    Annotated,   ///< (target, annotation, value if any)
    Augmented,   ///< [symbol] (target, value)
    Delete,      ///< (targets...)
    Return,      ///< (value) Without one where the function runs off its end.
    Raise,       ///< (exception)
    Assert,      ///< (condition, message if any)
    Pass,
    Break,
    Continue,
    If,      ///< (condition)
    While,   ///< (condition)
    For,     ///< (target, iterable)
    With,    ///< (manager, target if any)
    Def,     ///< [name] (result annotation if any)
    Class,   ///< [name] (bases...)
    Import,  ///< (a Keyword for each name that it binds, with the dotted path as a Name)
  };

  bool is(Kind other) const { return kind == other; }

  Kind kind = Kind::Pass;
  size_t offset = 0;
  std::string text;
  std::vector<Expression> exprs;
  std::vector<Stmt> body;
  std::vector<Stmt> otherwise;
  std::vector<ParameterSyntax> parameters;
};

/// "a.b.c" for a chain of attributes on a name; else "".
std::string dotted_name(const Expression& expr);
/// A Tuple's items, or else the expression itself.
std::span<const Expression> items_of(const Expression& expr);

/// Parses `source.text[begin, end)`. Function bodies have been through `nest_after_exits`.
std::vector<Stmt> parse_statements(const Source& source, size_t begin = 0, size_t end = std::string::npos);
Expression parse_expression(const Source& source);

/// Ends the body with a Return. Where one branch of an `if` always exits, moves the statements after the `if`
/// into its other branch. Most early exits then need no flag at run time.
void nest_after_exits(std::vector<Stmt>& body, size_t offset);

}  // namespace rushlight::core
