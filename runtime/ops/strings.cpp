// String methods. As in TorchScript, a string is a sequence of bytes, and only ASCII has case.

#include <algorithm>
#include <functional>

#include "runtime/ops/families.h"
#include "runtime/ops/sequences.h"
#include "runtime/value/text.h"

namespace rushlight::core {
namespace {

constexpr size_t nowhere = std::string::npos;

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

template <bool every_word>
Value capitalize(const Args& args) {
  std::string text = args[0].string();
  bool at_start = true;
  for (char& c : text) {
    c = at_start ? to_upper(c) : to_lower(c);
    at_start = every_word && !is_letter(c);
  }
  return text;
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
  return found == nowhere ? -1 : window.start + static_cast<int64_t>(found);
}

template <bool backwards>
Value index_of(const Args& args) {
  Value position = find<backwards>(args);
  if (position.integer() < 0) fail("ValueError: {} is not in {}", describe(args[1]), describe(args[0]));
  return position;
}

/// Cuts at the first `most` separators, or at all if that is negative.
Values split_at(std::string_view text, std::string_view separator, int64_t most) {
  if (separator.empty()) fail("ValueError: the separator is empty");
  Values parts;
  for (size_t cut = text.find(separator); cut != nowhere && std::ssize(parts) != most;
       cut = text.find(separator)) {
    parts.emplace_back(std::string(text.substr(0, cut)));
    text.remove_prefix(cut + separator.size());
  }
  parts.emplace_back(std::string(text));
  return parts;
}

Values words_of(std::string_view text) {
  Values words;
  for (auto start = std::ranges::find_if_not(text, is_space); start != text.end();) {
    const auto end = std::find_if(start, text.end(), is_space);
    words.emplace_back(std::string(start, end));
    start = std::find_if_not(end, text.end(), is_space);
  }
  return words;
}

Value split(const Args& args) {
  if (args[1].is_none()) return make_list(words_of(args[0].string()));
  return make_list(split_at(args[0].string(), args[1].string(), args[2].integer()));
}

Value count(const Args& args) {
  const std::string_view text = window_of(args).text;
  return args[1].string().empty() ? text.size() + 1 : split_at(text, args[1].string(), -1).size() - 1;
}

std::string join(std::string_view separator, const Values& parts) {
  std::string text;
  for (const Value& part : parts) text.append(&part == parts.data() ? "" : separator).append(part.string());
  return text;
}

Value replace(const Args& args) {
  return join(args[2].string(), split_at(args[0].string(), args[1].string(), args[3].integer()));
}

template <bool backwards>
Value partition(const Args& args) {
  const std::string& text = args[0].string();
  const std::string& separator = args[1].string();
  const size_t cut = backwards ? text.rfind(separator) : text.find(separator);
  if (cut == nowhere) return make_tuple_value({backwards ? "" : text, "", backwards ? text : ""});
  return make_tuple_value({text.substr(0, cut), args[1], text.substr(cut + separator.size())});
}

template <bool left, bool right>
Value strip(const Args& args) {
  std::string text = args[0].string();
  if (right) text.erase(text.find_last_not_of(args[1].string()) + 1);
  if (left) text.erase(0, text.find_first_not_of(args[1].string()));
  return text;
}

template <bool on_the_left>
Value justify(const Args& args) {
  const std::string& text = args[0].string();
  if (args[2].string().size() != 1) fail("the fill must be one character, but is {}", describe(args[2]));
  const int64_t width = std::max(repeated_length(1, args[1].integer()), std::ssize(text));
  const std::string padding(width - text.size(), args[2].string()[0]);
  return on_the_left ? text + padding : padding + text;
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
  add("lower(str self) -> str", map_characters<to_lower>);
  add("upper(str self) -> str", map_characters<to_upper>);
  add("swapcase(str self) -> str", map_characters<to_other_case>);
  add("capitalize(str self) -> str", capitalize<false>);
  add("title(str self) -> str", capitalize<true>);

  add("__contains__(str self, str key) -> bool",
      [](const Args& args) -> Value { return args[0].string().find(args[1].string()) != nowhere; });
  add("find(str self, str substr, int start=0, int end=-1) -> int", find<false>);
  add("rfind(str self, str substr, int start=0, int end=-1) -> int", find<true>);
  add("index(str self, str substr, int start=0, int end=-1) -> int", index_of<false>);
  add("rindex(str self, str substr, int start=0, int end=-1) -> int", index_of<true>);
  add("count(str self, str substr, int start=0, int end=-1) -> int", count);
  add("startswith(str self, str substr, int start=0, int end=-1) -> bool",
      [](const Args& args) -> Value { return window_of(args).text.starts_with(args[1].string()); });
  add("endswith(str self, str substr, int start=0, int end=-1) -> bool",
      [](const Args& args) -> Value { return window_of(args).text.ends_with(args[1].string()); });

  add("split(str self, str? separator=None, int max=-1) -> str[]", split);
  add("join(str self, str[] values) -> str",
      [](const Args& args) -> Value { return join(args[0].string(), args[1].list().items()); });
  add("replace(str self, str old, str new, int max=-1) -> str", replace);
  add("partition(str self, str separator) -> (str, str, str)", partition<false>);
  add("rpartition(str self, str separator) -> (str, str, str)", partition<true>);
  add(R"(strip(str self, str chars=" \n\t\f\v") -> str)", strip<true, true>);
  add(R"(lstrip(str self, str chars=" \n\t\f\v") -> str)", strip<true, false>);
  add(R"(rstrip(str self, str chars=" \n\t\f\v") -> str)", strip<false, true>);
  add("ljust(str self, int width, str fillchar=\" \") -> str", justify<true>);
  add("rjust(str self, int width, str fillchar=\" \") -> str", justify<false>);
}

}  // namespace rushlight::core
