// String methods that cut, join, pad and format.

#include <algorithm>

#include "operators/builtins/numbers.h"
#include "operators/builtins/sequences.h"
#include "operators/families.h"
#include "runtime/ir/text/tensor_text.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

/// Cuts at the first `most` separators, or at all if that is negative.
Values split_at(std::string_view text, std::string_view separator, int64_t most) {
  if (separator.empty()) fail("ValueError: the separator is empty");
  Values parts;
  for (size_t cut = text.find(separator); cut != std::string::npos && std::ssize(parts) != most;
       cut = text.find(separator)) {
    parts.emplace_back(std::string(text.substr(0, cut)));
    text.remove_prefix(cut + separator.size());
  }
  parts.emplace_back(std::string(text));
  return parts;
}

Values words_of(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  Values words;
  for (size_t start = text.find_first_not_of(spaces); start != std::string::npos;) {
    const size_t end = text.find_first_of(spaces, start);
    words.emplace_back(std::string(text.substr(start, end - start)));
    start = text.find_first_not_of(spaces, end);
  }
  return words;
}

Value split(const Args& args) {
  if (args[1].is_none()) return make_list(words_of(args[0].string()));
  return make_list(split_at(args[0].string(), args[1].string(), args[2].integer()));
}

Value split_from_end(const Args& args) {
  const auto mirrored = [](const Value& text) {
    return std::string(text.string().rbegin(), text.string().rend());
  };
  Values parts = split_at(mirrored(args[0]), mirrored(args[1]), args[2].integer());
  std::ranges::reverse(parts);
  for (Value& part : parts) part = mirrored(part);
  return make_list(std::move(parts));
}

Value split_lines(const Args& args) {
  Values lines;
  for (std::string_view rest = args[0].string(); !rest.empty();) {
    const size_t end = std::min(rest.find_first_of("\n\r\v\f\x1c\x1d\x1e"), rest.size());
    const size_t next = std::min(end + (rest.substr(end, 2) == "\r\n" ? 2 : 1), rest.size());
    lines.emplace_back(std::string(rest.substr(0, args[1].boolean() ? next : end)));
    rest.remove_prefix(next);
  }
  return make_list(std::move(lines));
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
  if (cut == std::string::npos) return make_tuple_value({backwards ? "" : text, "", backwards ? text : ""});
  return make_tuple_value({text.substr(0, cut), args[1], text.substr(cut + separator.size())});
}

template <bool left, bool right>
Value strip(const Args& args) {
  std::string text = args[0].string();
  if (right) text.erase(text.find_last_not_of(args[1].string()) + 1);
  if (left) text.erase(0, text.find_first_not_of(args[1].string()));
  return text;
}

/// The padding that the string (argument 0) needs to reach the width (argument 1).
size_t missing_width(const Args& args) {
  return std::max<int64_t>(repeated_length(1, args[1].integer()) - std::ssize(args[0].string()), 0);
}

/// `halves` says how much of the padding goes in front: 0 for none, 1 for half and 2 for all.
template <int halves>
Value justify(const Args& args) {
  if (args[2].string().size() != 1) fail("the fill must be one character, but is {}", describe(args[2]));
  std::string padding(missing_width(args), args[2].string()[0]);
  // Of an odd amount, the larger half goes in front where the width is odd too.
  return padding.insert((padding.size() * halves + (args[1].integer() & 1)) / 2, args[0].string());
}

Value pad_with_zeros(const Args& args) {
  std::string text = args[0].string();
  return text.insert(text.starts_with('-') || text.starts_with('+') ? 1 : 0, missing_width(args), '0');
}

Value expand_tabs(const Args& args) {
  const std::string& text = args[0].string();
  const int64_t width = args[1].integer();
  repeated_length(std::ranges::count(text, '\t'), width);
  std::string expanded;
  size_t line_start = 0;
  for (const char c : text) {
    if (c != '\t') expanded.push_back(c);
    if (c == '\t' && width > 0) expanded.append(width - (expanded.size() - line_start) % width, ' ');
    if (c == '\n' || c == '\r') line_start = expanded.size();
  }
  return expanded;
}

/// TorchScript prints a number as the nearest float32.
float single_precision(const Value& number) {
  return number.is(Value::Tag::Int) ? static_cast<float>(number.integer())
                                    : static_cast<float>(number.real());
}

std::string character_of(const Value& value) {
  if (value.is_number()) return {static_cast<char>(value.integer())};
  if (value.string().size() != 1) fail("'%c' takes an int or one character, but got {}", describe(value));
  return value.string();
}

std::string converted(char conversion, const Value& value) {
  switch (conversion) {
    case 's': return script_text(value);
    case 'd':
    case 'i':
      return std::to_string(value.is(Value::Tag::Float) ? truncate_to_int(value.real()) : value.integer());
    case 'c': return character_of(value);
    case 'e': return fmt::format("{:e}", single_precision(value));
    case 'E': return fmt::format("{:E}", single_precision(value));
    case 'f':
    case 'F': return fmt::format("{:f}", single_precision(value));
    default: fail("'%' must be followed by one of s, d, i, c, e, E, f, F and %");
  }
}

/// A single tuple is unpacked into its items, unless it represents an enum member.
std::span<const Value> values_to_format(std::span<const Value> given) {
  if (given.size() != 1 || !given[0].is(Value::Tag::Tuple)) return given;
  const TypePtr& type = given[0].tuple().type();
  return type && type->is(TypeKind::Enum) ? given : children_of(given[0]);
}

Value percent_format(const Args& args) {
  std::string_view rest = args[0].string();
  std::string text;
  const std::span<const Value> values = values_to_format(args.values.subspan(1));
  size_t next = 0;
  for (size_t mark = rest.find('%'); mark != std::string::npos; mark = rest.find('%')) {
    if (mark + 1 == rest.size()) fail("the format string {} ends in '%'", describe(args[0]));
    const char conversion = rest[mark + 1];
    if (conversion != '%' && next == values.size())
      fail("too few arguments for the format string {}", describe(args[0]));
    text.append(rest.substr(0, mark)).append(conversion == '%' ? "%" : converted(conversion, values[next++]));
    rest.remove_prefix(mark + 2);
  }
  if (next != values.size()) fail("too many arguments for the format string {}", describe(args[0]));
  return text.append(rest);
}

}  // namespace

void declare_string_editing(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Pure, run);
  };
  add("split(str self, str? separator=None, int max=-1) -> str[]", split);
  add("join(str self, str[] values) -> str",
      [](const Args& args) -> Value { return join(args[0].string(), args[1].list().items()); });
  add("replace(str self, str old, str new, int max=-1) -> str", replace);
  add("partition(str self, str separator) -> (str, str, str)", partition<false>);
  add("rpartition(str self, str separator) -> (str, str, str)", partition<true>);
  add(R"(strip(str self, str chars=" \n\t\f\v") -> str)", strip<true, true>);
  add(R"(lstrip(str self, str chars=" \n\t\f\v") -> str)", strip<true, false>);
  add(R"(rstrip(str self, str chars=" \n\t\f\v") -> str)", strip<false, true>);
  add("ljust(str self, int width, str fillchar=\" \") -> str", justify<0>);
  add("rjust(str self, int width, str fillchar=\" \") -> str", justify<2>);
  add("center(str self, int width, str fillchar=\" \") -> str", justify<1>);
  add("zfill(str self, int width) -> str", pad_with_zeros);
  add("expandtabs(str self, int tabsize=8) -> str", expand_tabs);
  add("rsplit(str self, str separator=\" \", int max=-1) -> str[]", split_from_end);
  add("splitlines(str self, bool keepends=False) -> str[]", split_lines);
  declarations.add("percentFormat(str self, ...) -> str", Role::ReadsData, percent_format);
}

}  // namespace rushlight::core
