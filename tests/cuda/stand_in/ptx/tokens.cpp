#include "tests/cuda/stand_in/ptx/tokens.h"

#include <algorithm>
#include <charconv>

#include "tests/cuda/stand_in/refusal.h"

namespace stand_in::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }
bool is_in_word(char c) { return is_in_name(c) || c == '.'; }

}  // namespace

void reject(uint32_t line, const std::string& why) {
  throw Refusal{CUDA_ERROR_INVALID_PTX, "line " + std::to_string(line) + ": " + why};
}

std::string quoted(std::string_view token) {
  return token.empty() ? "the end" : "'" + std::string(token) + "'";
}

Tokens::Tokens(std::string_view text) : rest_(text) {
  const auto foreign = std::find_if(text.begin(), text.end(), [](unsigned char c) { return c > 127; });
  if (foreign != text.end())
    ptx::reject(1 + std::count(text.begin(), foreign, '\n'), "PTX must be ASCII, even in comments");
  take();
}

void Tokens::skip_blanks() {
  while (!rest_.empty()) {
    if (rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      continue;
    }
    const char c = rest_[0];
    if (c != ' ' && c != '\t' && c != '\r' && c != '\n') return;
    next_line_ += c == '\n';
    rest_.remove_prefix(1);
  }
}

std::string_view Tokens::take() {
  const std::string_view taken = next_;
  line_ = next_line_;
  skip_blanks();
  size_t length = 1;
  if (rest_.starts_with('"')) {
    length = std::min(rest_.find_first_of("\"\n", 1), rest_.size()) + 1;
  } else if (!rest_.empty() && (is_in_word(rest_[0]) || rest_[0] == '%')) {
    length = std::find_if_not(rest_.begin() + 1, rest_.end(), is_in_word) - rest_.begin();
  }
  next_ = rest_.substr(0, length);
  rest_.remove_prefix(next_.size());
  return taken;
}

bool Tokens::accept(std::string_view token) {
  if (next_ != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) reject("expected " + quoted(token) + " but found " + quoted(next_));
}

bool Tokens::at_number() const { return next_ == "-" || (!next_.empty() && is_digit(next_[0])); }

bool Tokens::at_float() const {
  return next_.size() > 1 && next_[0] == '0' &&
         std::string_view("fFdD").find(next_[1]) != std::string_view::npos;
}

uint64_t Tokens::number(std::string_view token, std::string_view digits, int base) const {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end())
    reject(quoted(token) + " is not a number of the kind needed here");
  return value;
}

uint64_t Tokens::integer() {
  const bool is_negative = accept("-");
  const std::string_view token = take();
  const std::string_view digits = token.substr(0, token.size() - token.ends_with('U'));
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  const uint64_t value =
      is_hex ? number(token, digits.substr(2), 16) : number(token, digits, digits.starts_with('0') ? 8 : 10);
  return is_negative ? -value : value;
}

uint32_t Tokens::count(uint32_t limit) {
  const uint64_t value = integer();
  if (value < 1 || value > limit) reject("expected a number from 1 to " + std::to_string(limit));
  return value;
}

uint64_t Tokens::literal(Type type) {
  if (at_float()) {
    const std::string_view token = take();
    const Type written{Type::Float, token[1] == 'f' || token[1] == 'F' ? 32u : 64u};
    if (token.size() != 2 + written.bits / 4 || !suits(written, type, Width::Exact))
      reject(quoted(token) + " is not a " + type.name());
    return number(token, token.substr(2), 16);
  }
  const uint64_t value = integer();
  if (type.kind == Type::Float) reject("an integer literal is not a " + type.name());
  if (type == pred) return value != 0;
  // ptxas would drop the high bits without a word.
  const bool fits = type.bits == 64 || value >> type.bits == 0 || ~value >> (type.bits - 1) == 0;
  if (!fits) reject("the literal does not fit a " + type.name());
  return value;
}

std::string_view Tokens::identifier() {
  const std::string_view name = take();
  const bool starts_well =
      !name.empty() &&
      (is_letter(name[0]) || (name.size() > 1 && (name[0] == '_' || name[0] == '$' || name[0] == '%')));
  if (!starts_well || !std::all_of(name.begin() + 1, name.end(), is_in_name))
    reject("expected a name but found " + quoted(name));
  return name;
}

Type Tokens::type() {
  const std::string_view name = take();
  const std::optional<Type> type = type_named(name);
  if (!type) reject("expected a type but found " + quoted(name));
  return *type;
}

}  // namespace stand_in::ptx
