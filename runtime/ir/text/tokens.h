#pragma once

#include <vector>

#include "runtime/ir/source.h"
#include "runtime/value/value.h"

namespace rushlight::core {

struct Token {
  enum class Kind : uint8_t {
    Name,
    Symbol,
    Number,
    String,
    FormatString,
    Variable,  ///< `%x.1`, in IR text.
    Newline,
    Indent,
    Dedent,
    End,
  };

  Kind kind;
  std::string_view text;
  size_t offset;
  Value value{};  ///< Of a number or string. 2^63, which is legal only after a minus, wraps around.
};

/// Script has significant newlines and indentation. Schemas and IR text do not, and add `::` and `%x`.
enum class Syntax : uint8_t { Script, Ir };

/// The tokens of `source.text[begin, end)`, the last of which is End.
std::vector<Token> tokenize(const Source& source, Syntax syntax, size_t begin, size_t end);

/// Raises an Error that starts with the file and line.
[[noreturn]] void fail_at(const Source& source, size_t offset, std::string_view message);

/// A parser's place among the tokens of a source, which must outlive it.
class Tokens {
 public:
  Tokens(const Source& source, Syntax syntax, size_t begin = 0, size_t end = std::string::npos)
      : source_(source), tokens_(tokenize(source, syntax, begin, end)) {}

  const Source& source() const { return source_; }
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  }
  const Token& next();

  bool at(Token::Kind kind) const { return peek().kind == kind; }
  /// For a symbol or keyword.
  bool at(std::string_view text) const { return peek().text == text; }
  bool take(Token::Kind kind);
  bool take(std::string_view text);
  void expect(std::string_view text);
  const Token& expect(Token::Kind kind, std::string_view what);
  std::string expect_name() { return std::string(expect(Token::Kind::Name, "a name").text); }
  /// Names joined by dots.
  std::string expect_dotted_name();

  /// Steps through a comma-separated list, as in `while (tokens.more_before(")", first)) ...`. Consumes the
  /// comma before each item but the first, and `closer` at the end.
  bool more_before(std::string_view closer, bool& first);
  /// Drops the tokens up to the end of the source line that the next one is on.
  void skip_line();

  [[noreturn]] void reject(std::string_view message) const { fail_at(source_, peek().offset, message); }
  [[noreturn]] void expected(std::string_view what) const;

 private:
  const Source& source_;
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace rushlight::core
