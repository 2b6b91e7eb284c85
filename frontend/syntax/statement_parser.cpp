#include "frontend/syntax/expression_parser.h"
#include "runtime/ir/nesting.h"

namespace rushlight::core {
namespace {

class StatementParser {
 public:
  StatementParser(const Source& source, size_t begin, size_t end)
      : tokens_(source, Syntax::Script, begin, end) {}

  std::vector<Stmt> statements_until(Token::Kind ending) {
    std::vector<Stmt> body;
    while (!tokens_.take(ending)) read_line(body);
    return body;
  }

 private:
  using Reader = void (StatementParser::*)(Stmt&);
  struct Form {
    std::string_view keyword;
    Stmt::Kind kind;
    Reader read;
  };

  /// Reads the statement if it starts with one of the keywords.
  bool read_one_of(std::span<const Form> forms, std::vector<Stmt>& body) {
    for (const Form& form : forms) {
      if (!tokens_.at(form.keyword)) continue;
      Stmt& stmt = body.emplace_back();
      stmt.kind = form.kind;
      stmt.offset = tokens_.next().offset;
      if (form.read != nullptr) (this->*form.read)(stmt);
      return true;
    }
    return false;
  }

  void read_line(std::vector<Stmt>& body) {
    static constexpr Form compound[] = {{"if", Stmt::Kind::If, &StatementParser::read_if},
                                        {"while", Stmt::Kind::While, &StatementParser::read_while},
                                        {"for", Stmt::Kind::For, &StatementParser::read_for},
                                        {"with", Stmt::Kind::With, &StatementParser::read_with},
                                        {"def", Stmt::Kind::Def, &StatementParser::read_def},
                                        {"class", Stmt::Kind::Class, &StatementParser::read_class}};
    if (tokens_.take("@")) {
      // Decorators are skipped. They matter only to Python or to the operator registry.
      read_expression(tokens_);
      end_line();
    } else if (!read_one_of(compound, body)) {
      read_simple_statements(body);
    }
  }

  void read_simple_statements(std::vector<Stmt>& body) {
    static constexpr Form simple[] = {{"return", Stmt::Kind::Return, &StatementParser::read_return},
                                      {"raise", Stmt::Kind::Raise, &StatementParser::read_list},
                                      {"assert", Stmt::Kind::Assert, &StatementParser::read_list},
                                      {"del", Stmt::Kind::Delete, &StatementParser::read_list},
                                      {"import", Stmt::Kind::Import, &StatementParser::read_import},
                                      {"from", Stmt::Kind::Import, &StatementParser::read_import_from},
                                      {"pass", Stmt::Kind::Pass, nullptr},
                                      {"break", Stmt::Kind::Break, nullptr},
                                      {"continue", Stmt::Kind::Continue, nullptr}};
    do {
      if (!read_one_of(simple, body)) read_assignment_or_expression(body.emplace_back());
    } while (tokens_.take(";") && !tokens_.at(Token::Kind::Newline));
    end_line();
  }

  void end_line() { tokens_.expect(Token::Kind::Newline, "the end of the line"); }

  std::vector<Stmt> read_block() {
    const Nesting nesting;
    tokens_.expect(":");
    if (!tokens_.take(Token::Kind::Newline)) {
      std::vector<Stmt> body;
      read_simple_statements(body);
      return body;
    }
    tokens_.expect(Token::Kind::Indent, "an indented block");
    return statements_until(Token::Kind::Dedent);
  }

  bool at_augmented_assignment() const {
    const std::string_view text = tokens_.peek().text;
    return tokens_.at(Token::Kind::Symbol) && text.size() > 1 && text.ends_with('=');
  }

  void read_assignment_or_expression(Stmt& stmt) {
    stmt.offset = tokens_.peek().offset;
    stmt.exprs.push_back(read_expressions(tokens_));
    if (at_augmented_assignment()) {
      stmt.kind = Stmt::Kind::Augmented;
      stmt.text = tokens_.next().text;
      stmt.text.pop_back();
      stmt.exprs.push_back(read_expressions(tokens_));
    } else if (tokens_.take(":")) {
      stmt.kind = Stmt::Kind::Annotated;
      stmt.exprs.push_back(read_expression(tokens_));
      if (tokens_.take("=")) stmt.exprs.push_back(read_expressions(tokens_));
    } else {
      while (tokens_.take("=")) stmt.exprs.push_back(read_expressions(tokens_));
      stmt.kind = stmt.exprs.size() > 1 ? Stmt::Kind::Assign : Stmt::Kind::Expression;
    }
  }

  void read_return(Stmt& stmt) {
    const bool bare = tokens_.at(Token::Kind::Newline) || tokens_.at(";");
    stmt.exprs.push_back(bare ? make_expr(Expression::Kind::Literal, stmt.offset)
                              : read_expressions(tokens_));
  }

  void read_list(Stmt& stmt) {
    do {
      stmt.exprs.push_back(read_expression(tokens_));
    } while (tokens_.take(","));
  }

  static void add_import(Stmt& stmt, std::string_view name, std::string_view path) {
    stmt.exprs.push_back(make_expr(Expression::Kind::Keyword, stmt.offset, name,
                                   exprs_of(make_expr(Expression::Kind::Name, stmt.offset, path))));
  }

  void read_import(Stmt& stmt) {
    do {
      const std::string path = tokens_.expect_dotted_name();
      if (tokens_.take("as")) add_import(stmt, tokens_.expect_name(), path);
    } while (tokens_.take(","));
  }

  void read_import_from(Stmt& stmt) {
    const std::string prefix = tokens_.expect_dotted_name() + ".";
    tokens_.expect("import");
    if (tokens_.take("*")) return;
    const bool bracketed = tokens_.take("(");
    do {
      const std::string name = tokens_.expect_name();
      add_import(stmt, tokens_.take("as") ? tokens_.expect_name() : name, prefix + name);
    } while (tokens_.take(",") && !tokens_.at(")"));
    if (bracketed) tokens_.expect(")");
  }

  void read_if(Stmt& stmt) {
    static constexpr Form elif[] = {{"elif", Stmt::Kind::If, &StatementParser::read_if}};
    stmt.exprs.push_back(read_expression(tokens_));
    stmt.body = read_block();
    if (tokens_.take("else")) {
      stmt.otherwise = read_block();
    } else {
      const Nesting nesting;
      read_one_of(elif, stmt.otherwise);
    }
  }

  void read_loop_body(Stmt& stmt) {
    stmt.body = read_block();
    if (tokens_.at("else")) tokens_.reject("a loop cannot have an 'else' in script");
  }

  void read_while(Stmt& stmt) {
    stmt.exprs.push_back(read_expression(tokens_));
    read_loop_body(stmt);
  }

  void read_for(Stmt& stmt) {
    stmt.exprs.push_back(read_targets(tokens_));
    tokens_.expect("in");
    stmt.exprs.push_back(read_expressions(tokens_));
    read_loop_body(stmt);
  }

  /// `with a, b:` becomes one With inside another.
  void read_with(Stmt& stmt) {
    static constexpr Form next_manager[] = {{",", Stmt::Kind::With, &StatementParser::read_with}};
    const Nesting nesting;
    stmt.exprs.push_back(read_expression(tokens_));
    if (tokens_.take("as")) stmt.exprs.push_back(read_expression(tokens_));
    if (!read_one_of(next_manager, stmt.body)) stmt.body = read_block();
  }

  ParameterSyntax read_parameter(bool keyword_only) {
    ParameterSyntax parameter{tokens_.expect_name(), {}, {}, keyword_only};
    if (tokens_.take(":")) parameter.annotation = read_expression(tokens_);
    if (tokens_.take("=")) parameter.default_value = read_expression(tokens_);
    return parameter;
  }

  void read_def(Stmt& stmt) {
    stmt.text = tokens_.expect_name();
    tokens_.expect("(");
    bool keyword_only = false;
    for (bool first = true; tokens_.more_before(")", first);) {
      if (tokens_.take("*")) {
        keyword_only = true;
        if (!tokens_.at(",")) tokens_.reject("a script function takes a fixed number of arguments");
      } else {
        stmt.parameters.push_back(read_parameter(keyword_only));
      }
    }
    if (tokens_.take("->")) stmt.exprs.push_back(read_expression(tokens_));
    stmt.body = read_block();
    nest_after_exits(stmt.body, stmt.offset);
  }

  void read_class(Stmt& stmt) {
    stmt.text = tokens_.expect_name();
    if (tokens_.take("(")) {
      for (bool first = true; tokens_.more_before(")", first);)
        stmt.exprs.push_back(read_expression(tokens_));
    }
    stmt.body = read_block();
  }

  Tokens tokens_;
};

}  // namespace

std::vector<Stmt> parse_statements(const Source& source, size_t begin, size_t end) {
  return StatementParser(source, begin, end).statements_until(Token::Kind::End);
}

}  // namespace rushlight::core
