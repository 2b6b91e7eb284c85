#include "frontend/syntax/expression_parser.h"

#include <algorithm>

#include "runtime/ir/nesting.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// How tightly operators bind, from the loosest.
enum Level : uint8_t {
  NoLevel,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power
};

constexpr std::pair<std::string_view, Level> binary_levels[] = {
    {"or", Or},         {"and", And},       {"<", Comparison},  {">", Comparison},  {"<=", Comparison},
    {">=", Comparison}, {"==", Comparison}, {"!=", Comparison}, {"in", Comparison}, {"not", Comparison},
    {"is", Comparison}, {"|", BitOr},       {"^", BitXor},      {"&", BitAnd},      {"<<", Shift},
    {">>", Shift},      {"+", Sum},         {"-", Sum},         {"*", Product},     {"/", Product},
    {"//", Product},    {"%", Product},     {"@", Product},     {"**", Power}};

constexpr std::string_view unsupported_keywords[] = {"lambda", "yield",  "await",   "async",
                                                     "try",    "global", "nonlocal"};

Level level_of(const Token& token) {
  for (const auto& [symbol, level] : binary_levels) {
    if (token.text == symbol) return level;
  }
  return NoLevel;
}

Expression make_literal(size_t offset, Value value = {}) {
  Expression literal = make_expr(Kind::Literal, offset);
  literal.value = std::move(value);
  return literal;
}

void move_to(Expression& expr, size_t offset) {
  expr.offset = offset;
  for (Expression& part : expr.parts) move_to(part, offset);
}

class ExpressionParser {
 public:
  explicit ExpressionParser(Tokens& tokens) : tokens_(tokens) {}

  Expression expression() {
    const size_t offset = here();
    if (tokens_.take("*")) return make_expr(Kind::Starred, offset, {}, exprs_of(operation(BitOr)));
    Expression value = operation(Or);
    if (!tokens_.take("if")) return value;
    const Nesting nesting;
    Expression condition = operation(Or);
    tokens_.expect("else");
    return make_expr(Kind::Conditional, offset, {},
                     exprs_of(std::move(condition), std::move(value), expression()));
  }

  Expression target() { return tokens_.at("*") ? expression() : operation(BitOr); }

  /// One item, or a Tuple if there are commas.
  Expression bare_tuple(Expression (ExpressionParser::*item)()) {
    const size_t offset = here();
    std::vector<Expression> items = exprs_of((this->*item)());
    if (!tokens_.at(",")) return std::move(items[0]);
    while (tokens_.take(",") && !at_end_of_tuple()) items.push_back((this->*item)());
    return make_expr(Kind::Tuple, offset, {}, std::move(items));
  }

 private:
  size_t here() const { return tokens_.peek().offset; }

  bool at_end_of_tuple() const {
    return tokens_.at(Token::Kind::Newline) || tokens_.at("=") || tokens_.at("in") || tokens_.at("]") ||
           tokens_.at(";");
  }

  Expression operation(int loosest) {
    const Nesting nesting;
    Expression left = operand();
    for (Level level = level_of(tokens_.peek()); level >= loosest; level = level_of(tokens_.peek())) {
      left = level == Comparison ? comparison(std::move(left)) : binary(std::move(left), level);
    }
    return left;
  }

  Expression binary(Expression left, Level level) {
    const Token& symbol = tokens_.next();
    const Kind logical = level == Or ? Kind::Or : Kind::And;
    return make_expr(level <= And ? logical : Kind::Binary, symbol.offset, symbol.text,
                     exprs_of(std::move(left), operation(level == Power ? Sign : level + 1)));
  }

  Expression comparison(Expression left) {
    const size_t offset = here();
    std::vector<Expression> parts = exprs_of(std::move(left));
    while (level_of(tokens_.peek()) == Comparison) {
      std::string_view symbol = tokens_.next().text;
      if (symbol == "not") {
        tokens_.expect("in");
        symbol = "not in";
      }
      if (symbol == "is" && tokens_.take("not")) symbol = "is not";
      parts.push_back(make_expr(Kind::Link, offset, symbol, exprs_of(operation(BitOr))));
    }
    return make_expr(Kind::Comparison, offset, {}, std::move(parts));
  }

  Expression operand() {
    const size_t offset = here();
    if (tokens_.take("not")) return make_expr(Kind::Not, offset, {}, exprs_of(operation(Not)));
    if (tokens_.at("-") || tokens_.at("+") || tokens_.at("~")) {
      const std::string_view symbol = tokens_.next().text;
      return make_expr(Kind::Unary, offset, symbol, exprs_of(operation(Sign)));
    }
    Expression value = atom();
    while (tokens_.at(".") || tokens_.at("(") || tokens_.at("[")) value = trailer(std::move(value), offset);
    return value;
  }

  Expression trailer(Expression value, size_t offset) {
    std::vector<Expression> parts = exprs_of(std::move(value));
    if (tokens_.take(".")) return make_expr(Kind::Attribute, offset, tokens_.expect_name(), std::move(parts));
    if (tokens_.take("(")) {
      for (bool first = true; tokens_.more_before(")", first);) parts.push_back(argument());
      return make_expr(Kind::Call, offset, {}, std::move(parts));
    }
    tokens_.expect("[");
    parts.push_back(bare_tuple(&ExpressionParser::index));
    tokens_.expect("]");
    return make_expr(Kind::Subscript, offset, {}, std::move(parts));
  }

  Expression argument() {
    if (!tokens_.at(Token::Kind::Name) || tokens_.peek(1).text != "=") {
      Expression value = expression();
      return tokens_.at("for") ? comprehension(Kind::ListComprehension, std::move(value)) : std::move(value);
    }
    const Token& name = tokens_.next();
    tokens_.next();
    return make_expr(Kind::Keyword, name.offset, name.text, exprs_of(expression()));
  }

  Expression index() {
    const size_t offset = here();
    const auto bound = [&] {
      return tokens_.at(":") || tokens_.at(",") || tokens_.at("]") ? make_literal(offset) : expression();
    };
    std::vector<Expression> bounds = exprs_of(tokens_.at(":") ? make_literal(offset) : expression());
    if (!tokens_.take(":")) return std::move(bounds[0]);
    bounds.push_back(bound());
    bounds.push_back(tokens_.take(":") ? bound() : make_literal(offset));
    return make_expr(Kind::Slice, offset, {}, std::move(bounds));
  }

  Expression comprehension(Kind kind, Expression item) {
    const size_t offset = here();
    std::vector<Expression> parts = exprs_of(std::move(item));
    while (tokens_.at("for") || tokens_.at("if")) {
      if (tokens_.next().text == "if") {
        parts.push_back(make_expr(Kind::IfClause, offset, {}, exprs_of(operation(Or))));
        continue;
      }
      Expression targets = bare_tuple(&ExpressionParser::target);
      tokens_.expect("in");
      parts.push_back(make_expr(Kind::ForClause, offset, {}, exprs_of(std::move(targets), operation(Or))));
    }
    return make_expr(kind, offset, {}, std::move(parts));
  }

  Expression atom() {
    const size_t offset = here();
    if (tokens_.at(Token::Kind::Name)) return name();
    if (tokens_.at(Token::Kind::Number)) return make_literal(offset, tokens_.next().value);
    if (tokens_.at(Token::Kind::String) || tokens_.at(Token::Kind::FormatString)) return strings();
    if (tokens_.take("...")) return make_expr(Kind::Ellipsis, offset);
    if (tokens_.take("(")) return sequence(Kind::Tuple, ")", offset);
    if (tokens_.take("[")) return sequence(Kind::List, "]", offset);
    if (tokens_.take("{")) return dict(offset);
    tokens_.expected("an expression");
  }

  Expression name() {
    const size_t offset = here();
    if (tokens_.take("None")) return make_literal(offset);
    if (tokens_.take("True")) return make_literal(offset, true);
    if (tokens_.take("False")) return make_literal(offset, false);
    if (std::ranges::count(unsupported_keywords, tokens_.peek().text) != 0) {
      tokens_.reject(fmt::format("script has no '{}'", tokens_.peek().text));
    }
    return make_expr(Kind::Name, offset, tokens_.next().text);
  }

  Expression sequence(Kind kind, std::string_view closer, size_t offset) {
    std::vector<Expression> items;
    for (bool first = true; tokens_.more_before(closer, first);) {
      Expression item = expression();
      if (items.empty() && tokens_.at("for")) {
        item = comprehension(Kind::ListComprehension, std::move(item));
        tokens_.expect(closer);
        return item;
      }
      if (items.empty() && kind == Kind::Tuple && tokens_.take(")")) return item;
      items.push_back(std::move(item));
    }
    return make_expr(kind, offset, {}, std::move(items));
  }

  Expression dict(size_t offset) {
    std::vector<Expression> items;
    for (bool first = true; tokens_.more_before("}", first);) {
      items.push_back(expression());
      tokens_.expect(":");
      items.push_back(expression());
      if (items.size() == 2 && tokens_.at("for")) {
        Expression built =
            comprehension(Kind::DictComprehension, make_expr(Kind::Tuple, offset, {}, std::move(items)));
        tokens_.expect("}");
        return built;
      }
    }
    return make_expr(Kind::Dict, offset, {}, std::move(items));
  }

  /// Adjacent strings are joined, and an f-string becomes a call of `format`.
  Expression strings() {
    const size_t offset = here();
    std::string text;
    std::vector<Expression> call(1);
    for (; tokens_.at(Token::Kind::String) || tokens_.at(Token::Kind::FormatString); tokens_.next()) {
      const std::string& piece = tokens_.peek().value.string();
      text += tokens_.at(Token::Kind::String) ? piece : extract_fields(piece, call);
    }
    if (call.size() == 1) return make_literal(offset, std::move(text));
    call[0] = make_expr(Kind::Attribute, offset, "format", exprs_of(make_literal(offset, std::move(text))));
    return make_expr(Kind::Call, offset, {}, std::move(call));
  }

  std::string extract_fields(std::string_view text, std::vector<Expression>& fields) {
    std::string format;
    while (!text.empty()) {
      const bool doubled = text.starts_with("{{") || text.starts_with("}}");
      if (doubled || !text.starts_with('{')) {
        format += text[0];
        text.remove_prefix(doubled ? 2 : 1);
        continue;
      }
      const size_t end = text.find('}');
      if (end == std::string_view::npos) tokens_.reject("this f-string has a '{' that is never closed");
      fields.push_back(field(text.substr(1, end - 1)));
      format += "{}";
      text.remove_prefix(end + 1);
    }
    return format;
  }

  Expression field(std::string_view text) {
    try {
      Expression expr = parse_expression(Source{"", fmt::format("({})", text), {}});
      move_to(expr, here());
      return expr;
    } catch (const Error&) {
      tokens_.reject(
          fmt::format("an f-string's field must be a plain expression, without a format: {{{}}}", text));
    }
  }

  Tokens& tokens_;
};

}  // namespace

Expression make_expr(Expression::Kind kind, size_t offset, std::string_view text,
                     std::vector<Expression> parts) {
  int height = 1;
  for (const Expression& part : parts) height = std::max(height, part.height + 1);
  Nesting::check(height);
  return {kind, height, offset, std::string(text), {}, std::move(parts)};
}

Expression read_expression(Tokens& tokens) { return ExpressionParser(tokens).expression(); }
Expression read_expressions(Tokens& tokens) {
  return ExpressionParser(tokens).bare_tuple(&ExpressionParser::expression);
}
Expression read_targets(Tokens& tokens) {
  return ExpressionParser(tokens).bare_tuple(&ExpressionParser::target);
}

Expression parse_expression(const Source& source) {
  Tokens tokens(source, Syntax::Script);
  Expression expr = read_expression(tokens);
  tokens.expect(Token::Kind::Newline, "the end of the expression");
  return expr;
}

}  // namespace rushlight::core
