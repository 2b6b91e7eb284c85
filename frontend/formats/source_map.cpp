#include "frontend/formats/source_map.h"

#include <algorithm>

#include "frontend/formats/pickle.h"

// The map is a tuple of (offset, ((text, file, first line), start, end), ...), sorted by offset. In
// the newer format it follows a marker and a table of strings, and names texts and files by index.

namespace rushlight::core {
namespace {

const Value& item(const Value& tuple, size_t index) { return tuple.tuple().items().at(index); }

std::string text_of(const Value& given, const Value* strings) {
  if (strings == nullptr) return given.is_none() ? "" : given.string();
  if (!given.is(Value::Tag::List)) return item(*strings, given.integer()).string();
  constexpr size_t longest_source = size_t{1} << 26;
  std::string text;
  for (const Value& piece : given.list().items()) {
    if (text.size() < longest_source) text += item(*strings, piece.integer()).string();
  }
  return text;
}

std::string describe_range(const Value& range, const Value* strings) {
  const Value& source = item(range, 0);
  const std::string file = text_of(item(source, 1), strings);
  if (file.empty()) return "";
  const std::string before = text_of(item(source, 0), strings).substr(0, item(range, 1).integer());
  const uint64_t first_line = item(source, 2).integer();
  return fmt::format("{}:{}", file, first_line + std::ranges::count(before, '\n'));
}

}  // namespace

std::string find_original_line(std::string_view debug_pickle, size_t offset) try {
  // The only function that a source map's pickle calls is the one that builds an int list.
  const auto find_global = [](const std::string&) {
    return PickleGlobal{.call = [](const Value& arguments) { return item(arguments, 0); }};
  };
  const Value map = unpickle(debug_pickle, {find_global, [](const Value&) { return Value(); }});
  const Value* strings = item(map, 0).is(Value::Tag::String) ? &item(map, 1) : nullptr;
  const Value* range = nullptr;
  for (const Value& entry : children_of(strings != nullptr ? item(map, 2) : map)) {
    if (std::cmp_greater(item(entry, 0).integer(), offset)) break;
    range = &item(entry, 1);
  }
  return range != nullptr ? describe_range(*range, strings) : "";
} catch (const std::exception&) {
  return "";
}

}  // namespace rushlight::core
