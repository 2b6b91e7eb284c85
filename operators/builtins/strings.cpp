// String methods that compare, search and change case. As in TorchScript, a string is a sequence of bytes,
// and only ASCII has case.

#include <algorithm>
#include <functional>

#include "operators/builtins/sequences.h"
#include "operators/families.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

// <cctype> would follow the host's locale.
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_lower(c) || is_upper(c); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter_or_digit(char c) { return is_letter(c) || is_digit(c); }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }
char to_upper(char c) { return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c; }
char to_other_case(char c) { return is_upper(c) ? to_lower(c) : to_upper(c); }

template <auto compare>
Value comparison(const Args& args) {
  return compare(args[0].string(), args[1].string());
}

template <bool (*holds)(char)>
Value consists_of(const Args& args) {
  return !args[0].string().empty() && std::ranges::all_of(args[0].string(), holds);
}

template <bool (*wanted)(char), bool (*other)(char)>
Value has_only_case(const Args& args) {
  return std::ranges::any_of(args[0].string(), wanted) && std::ranges::none_of(args[0].string(), other);
}

template <char (*change)(char)>
Value map_characters(const Args& args) {
  std::string text = args[0].string();
  std::ranges::transform(text, text.begin(), change);
  return text;
}

std::string capitalized(std::string text, bool every_word) {
  bool at_start = true;
  for (char& c : text) {
    c = at_start ? to_upper(c) : to_lower(c);
    at_start = every_word && !is_letter(c);
  }
  return text;
}

template <bool every_word>
Value capitalize(const Args& args) {
  return capitalized(args[0].string(), every_word);
}

Value is_title(const Args& args) {
  const std::string& text = args[0].string();
  return std::ranges::any_of(text, is_letter) && capitalized(text, true) == text;
}

Value is_identifier(const Args& args) {
  const std::string& text = args[0].string();
  return !text.empty() && !is_digit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return is_letter_or_digit(c) || c == '_'; });
}

Value character_at(const Args& args) {
  const std::string& text = args[0].string();
  return text.substr(wrap_index(args[1].integer(), std::ssize(text)), 1);
}

Value characters(const Args& args) {
  Values items;
  for (const char c : args[0].string()) items.emplace_back(std::string(1, c));
  return make_list(std::move(items));
}

Value slice_string(const Args& args) {
  const std::string& text = args[0].string();
  const Slice slice = slice_of(std::ssize(text), args[1], args[2], args[3].integer());
  std::string picked;
  for (int64_t index = 0; index < slice.count; ++index) picked.push_back(text[slice[index]]);
  return picked;
}

Value repeat_string(const Args& args) {
  const std::string& text = args[0].string();
  const size_t length = repeated_length(std::ssize(text), args[1].integer());
  std::string copies;
  while (copies.size() < length) copies += text;
  return copies;
}

/// The part of a string that a search with the arguments (self, substr, start, end) covers.
struct Window {
  std::string_view text;
  int64_t start;
};

Window window_of(const Args& args) {
  const std::string_view text = args[0].string();
  const int64_t start = clip_bound(args[2].integer(), std::ssize(text));
  // TorchScript's default end is -1, so a negative end counts from one past the last character.
  const int64_t given_end = args[3].integer();
  const int64_t end = clip_bound(given_end, std::ssize(text) + (given_end < 0 ? 1 : 0));
  return {text.substr(start, std::max<int64_t>(end - start, 0)), start};
}

template <bool backwards>
Value find(const Args& args) {
  const Window window = window_of(args);
  const size_t found = backwards ? window.text.rfind(args[1].string()) : window.text.find(args[1].string());
  return found == std::string::npos ? -1 : window.start + static_cast<int64_t>(found);
}

template <bool backwards>
Value index_of(const Args& args) {
  Value position = find<backwards>(args);
  if (position.integer() < 0) fail("ValueError: {} is not in {}", describe(args[1]), describe(args[0]));
  return position;
}

Value count(const Args& args) {
  const std::string_view text = window_of(args).text;
  const std::string& wanted = args[1].string();
  if (wanted.empty()) return text.size() + 1;
  int64_t found = 0;
  for (size_t at = text.find(wanted); at != std::string::npos; at = text.find(wanted, at + wanted.size()))
    ++found;
  return found;
}

Value code_of_character(const Args& args) {
  if (args[0].string().size() != 1) fail("ord() needs one character, but got {}", describe(args[0]));
  return static_cast<uint8_t>(args[0].string()[0]);
}

Value character_of_code(const Args& args) {
  const int64_t code = args[0].integer();
  if (code < 0 || code > UINT8_MAX) fail("chr() needs a code from 0 to 255, but got {}", code);
  return std::string(1, static_cast<char>(code));
}

}  // namespace

void declare_strings(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Pure, run);
  };
  add("eq(str a, str b) -> bool", comparison<std::equal_to<>{}>);
  add("ne(str a, str b) -> bool", comparison<std::not_equal_to<>{}>);
  add("lt(str a, str b) -> bool", comparison<std::less<>{}>);
  add("le(str a, str b) -> bool", comparison<std::less_equal<>{}>);
  add("gt(str a, str b) -> bool", comparison<std::greater<>{}>);
  add("ge(str a, str b) -> bool", comparison<std::greater_equal<>{}>);

  add("len(str s) -> int", [](const Args& args) -> Value { return args[0].string().size(); });
  add("add(str a, str b) -> str",
      [](const Args& args) -> Value { return args[0].string() + args[1].string(); });
  add("mul(str s, int n) -> str", repeat_string);
  add("__getitem__(str s, int index) -> str", character_at);
  add("slice(str string, int? start=None, int? end=None, int step=1) -> str", slice_string);
  add("list(str t) -> str[]", characters);
  add("ord(str string) -> int", code_of_character);
  add("chr(int i) -> str", character_of_code);

  add("isalpha(str self) -> bool", consists_of<is_letter>);
  add("isalnum(str self) -> bool", consists_of<is_letter_or_digit>);
  add("isdigit(str self) -> bool", consists_of<is_digit>);
  add("isdecimal(str self) -> bool", consists_of<is_digit>);
  add("isnumeric(str self) -> bool", consists_of<is_digit>);
  add("isspace(str self) -> bool", consists_of<is_space>);
  add("islower(str self) -> bool", has_only_case<is_lower, is_upper>);
  add("isupper(str self) -> bool", has_only_case<is_upper, is_lower>);
  add("istitle(str self) -> bool", is_title);
  add("isidentifier(str self) -> bool", is_identifier);
  add("isprintable(str self) -> bool", [](const Args& args) -> Value {
    return std::ranges::all_of(args[0].string(), [](char c) { return c >= ' ' && c <= '~'; });
  });
  add("lower(str self) -> str", map_characters<to_lower>);
  add("upper(str self) -> str", map_characters<to_upper>);
  add("swapcase(str self) -> str", map_characters<to_other_case>);
  add("capitalize(str self) -> str", capitalize<false>);
  add("title(str self) -> str", capitalize<true>);

  add("__contains__(str self, str key) -> bool",
      [](const Args& args) -> Value { return args[0].string().find(args[1].string()) != std::string::npos; });
  add("find(str self, str substr, int start=0, int end=-1) -> int", find<false>);
  add("rfind(str self, str substr, int start=0, int end=-1) -> int", find<true>);
  add("index(str self, str substr, int start=0, int end=-1) -> int", index_of<false>);
  add("rindex(str self, str substr, int start=0, int end=-1) -> int", index_of<true>);
  add("count(str self, str substr, int start=0, int end=-1) -> int", count);
  add("startswith(str self, str substr, int start=0, int end=-1) -> bool",
      [](const Args& args) -> Value { return window_of(args).text.starts_with(args[1].string()); });
  add("endswith(str self, str substr, int start=0, int end=-1) -> bool",
      [](const Args& args) -> Value { return window_of(args).text.ends_with(args[1].string()); });
}

}  // namespace rushlight::core
