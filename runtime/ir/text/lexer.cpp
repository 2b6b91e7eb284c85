#include <charconv>
#include <cmath>

#include "runtime/ir/text/tokens.h"

namespace rushlight::core {
namespace {

using Kind = Token::Kind;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view long_symbols[] = {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<",
                                             ">>",  "<=",  ">=",  "==",  "!=",  "->", "+=", "-=",
                                             "*=",  "/=",  "%=",  "&=",  "|=",  "^=", "@="};
constexpr std::string_view short_symbols = "()[]{}<>+-*/%&|^~@=.,:;?!";
constexpr size_t tab_width = 8;
constexpr size_t most_tokens = 5'000'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return static_cast<char>(c | 0x20); }
bool is_letter(char c) { return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || (c & 0x80) != 0; }
bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text += static_cast<char>(0xff80U >> trailing | code >> (6 * trailing));
  for (int left = trailing - 1; left >= 0; --left)
    text += static_cast<char>(0x80U | (code >> (6 * left) & 0x3fU));
}

class Lexer {
 public:
  Lexer(const Source& source, Syntax syntax, size_t begin, size_t end)
      : source_(source), text_(std::string_view(source.text).substr(0, end)), syntax_(syntax), at_(begin) {}

  std::vector<Token> run() {
    if (rest().starts_with(byte_order_mark)) at_ += byte_order_mark.size();
    line_start_ = at_;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      if (syntax_ == Syntax::Script && !inside_line_) open_line();
      start_ = at_;
      read_token();
      if (tokens_.size() > most_tokens) {
        refuse("{} has more than {} tokens, the limit; split it, or keep its data in tensors", source_.name,
               most_tokens);
      }
    }
    if (!brackets_.empty()) fail_at(source_, brackets_.back(), "this bracket is never closed");
    close_line();
    start_ = at_;
    for (; indents_.size() > 1; indents_.pop_back()) add(Kind::Dedent);
    add(Kind::End);
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return text_.substr(std::min(at_, text_.size())); }
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view lexeme() const { return text_.substr(start_, at_ - start_); }
  void add(Kind kind, Value value = {}) { tokens_.push_back({kind, lexeme(), start_, std::move(value)}); }
  [[noreturn]] void reject(std::string_view message) const { fail_at(source_, start_, message); }

  bool take(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (peek() == '\n') {
        if (brackets_.empty()) close_line();
        line_start_ = ++at_;
      } else if (peek() == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (is_one_of(peek(), " \t\r\f")) {
        ++at_;
      } else if (!take("\\\n") && !take("\\\r\n")) {
        return;
      }
    }
  }

  void open_line() {
    size_t width = 0;
    for (const char c : text_.substr(line_start_, at_ - line_start_))
      width += c == '\t' ? tab_width - width % tab_width : 1;
    start_ = at_;
    inside_line_ = true;
    if (width > indents_.back()) {
      indents_.push_back(width);
      add(Kind::Indent);
    }
    for (; width < indents_.back(); indents_.pop_back()) add(Kind::Dedent);
    if (width != indents_.back()) reject("this line's indentation matches no enclosing block");
  }

  void close_line() {
    start_ = at_;
    if (std::exchange(inside_line_, false)) add(Kind::Newline);
  }

  void read_token() {
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
      read_number();
    } else if (is_letter(peek()) || is_quote(peek())) {
      read_name_or_string();
    } else if (syntax_ == Syntax::Ir && take("%")) {
      while (is_letter(peek()) || is_digit(peek()) || peek() == '.') ++at_;
      add(Kind::Variable);
    } else {
      read_symbol();
      add(Kind::Symbol);
    }
  }

  void read_symbol() {
    if (syntax_ == Syntax::Ir && take("::")) return;
    if (!is_one_of(peek(), "(),")) {
      for (const std::string_view symbol : long_symbols) {
        if (take(symbol)) return;
      }
    }
    if (!is_one_of(peek(), short_symbols)) reject(fmt::format("unexpected character (code {})", int{peek()}));
    if (is_one_of(peek(), "([{")) brackets_.push_back(at_);
    if (is_one_of(peek(), ")]}") && !brackets_.empty()) brackets_.pop_back();
    ++at_;
  }

  void skip_digits() {
    while (is_digit(peek()) || peek() == '_') ++at_;
  }

  std::string digits() const {
    std::string text(lexeme());
    std::erase(text, '_');
    return text;
  }

  void read_number() {
    if (peek() == '0' && is_one_of(peek(1), "xXoObB")) return read_prefixed_integer();
    skip_digits();
    const size_t integer_end = at_;
    if (take(".")) skip_digits();
    const size_t sign = is_one_of(peek(1), "+-") ? 1 : 0;
    if (lower(peek()) == 'e' && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    if (at_ == integer_end && lower(peek()) != 'j') return add_integer(digits(), 10);
    const std::string text = digits();
    // from_chars leaves the result alone where it is out of range.
    double real = text.find('-') == std::string::npos ? HUGE_VAL : 0.0;
    std::from_chars(text.data(), text.data() + text.size(), real);
    add(Kind::Number, take("j") || take("J") ? Value(ComplexNumber{0, real}) : Value(real));
  }

  void read_prefixed_integer() {
    const char prefix = lower(peek(1));
    while (is_letter(peek()) || is_digit(peek())) ++at_;
    const int octal_or_binary = prefix == 'o' ? 8 : 2;
    add_integer(digits().substr(2), prefix == 'x' ? 16 : octal_or_binary);
  }

  void add_integer(const std::string& text, int base) {
    uint64_t magnitude = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), magnitude, base);
    const bool negated = !tokens_.empty() && tokens_.back().text == "-";
    if (error != std::errc{} || *end != '\0' || magnitude > uint64_t{INT64_MAX} + (negated ? 1 : 0)) {
      reject("this is no integer that fits in 64 bits");
    }
    add(Kind::Number, magnitude);
  }

  void read_name_or_string() {
    while (is_letter(peek()) || is_digit(peek())) ++at_;
    const std::string_view prefix = lexeme();
    if (!is_quote(peek()) || prefix.find_first_not_of("rfuRFU") != std::string_view::npos)
      return add(Kind::Name);
    const auto has = [&](std::string_view letters) {
      return prefix.find_first_of(letters) != std::string_view::npos;
    };
    add(has("fF") ? Kind::FormatString : Kind::String, read_string(has("rR")));
  }

  std::string read_string(bool raw) {
    const std::string_view quote = rest().substr(0, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    at_ += quote.size();
    std::string text;
    while (!take(quote)) {
      if (at_ >= text_.size() || (peek() == '\n' && quote.size() == 1)) reject("this string is never closed");
      if (take("\r\n")) {
        text += '\n';
      } else if (!take("\\")) {
        text += text_[at_++];
      } else if (raw || !read_escape(text)) {
        text += {'\\', peek()};
        ++at_;
      }
    }
    return text;
  }

  bool read_escape(std::string& text) {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    if (is_one_of(peek(), letters)) {
      text += meanings[letters.find(text_[at_++])];
    } else if (is_digit(peek())) {
      text += static_cast<char>(read_code(3, 8));  // Archives spell UTF-8 this way, byte by byte.
    } else if (is_one_of(peek(), "xuU")) {
      const size_t length = size_t{2} << std::string_view("xuU").find(text_[at_++]);
      append_utf8(text, read_code(length, 16));
    } else {
      return take("\n") || take("\r\n");
    }
    return true;
  }

  uint32_t read_code(size_t most_digits, int base) {
    constexpr uint32_t last_code_point = 0x10ffff;
    const std::string_view field = rest().substr(0, most_digits);
    uint32_t code = 0;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), code, base);
    if (error != std::errc{} || code > last_code_point) reject("this string has a malformed escape");
    at_ += end - field.data();
    return code;
  }

  const Source& source_;
  std::string_view text_;
  Syntax syntax_;
  size_t at_;
  size_t start_ = 0;
  size_t line_start_ = 0;
  bool inside_line_ = false;
  std::vector<size_t> indents_{0};
  std::vector<size_t> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source, Syntax syntax, size_t begin, size_t end) {
  return Lexer(source, syntax, begin, end).run();
}

}  // namespace rushlight::core
