#include "runtime/ir/text/tokens.h"

#include <algorithm>

namespace rushlight::core {
namespace {

std::string describe(const Token& token) {
  constexpr size_t longest_quote = 40;
  switch (token.kind) {
    case Token::Kind::Newline: return "the end of the line";
    case Token::Kind::Indent: return "an indented line";
    case Token::Kind::Dedent: return "the end of the block";
    case Token::Kind::End: return "the end of the text";
    default: return fmt::format("'{}'", token.text.substr(0, longest_quote));
  }
}

}  // namespace

void fail_at(const Source& source, size_t offset, std::string_view message) {
  const std::string_view before = std::string_view(source.text).substr(0, offset);
  fail("{}:{}: {}", source.name, std::ranges::count(before, '\n') + 1, message);
}

const Token& Tokens::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool Tokens::take(Token::Kind kind) {
  if (!at(kind)) return false;
  next();
  return true;
}

bool Tokens::take(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!take(text)) expected(fmt::format("'{}'", text));
}

const Token& Tokens::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) expected(what);
  return next();
}

std::string Tokens::expect_dotted_name() {
  std::string name = expect_name();
  while (take(".")) name += "." + expect_name();
  return name;
}

bool Tokens::more_before(std::string_view closer, bool& first) {
  if (!std::exchange(first, false) && !at(closer) && !take(",")) expected(fmt::format("',' or '{}'", closer));
  return !take(closer);
}

void Tokens::skip_line() {
  const size_t end = source_.text.find('\n', peek().offset);
  while (!at(Token::Kind::End) && peek().offset < end) next();
}

void Tokens::expected(std::string_view what) const {
  reject(fmt::format("expected {} but found {}", what, describe(peek())));
}

}  // namespace rushlight::core
