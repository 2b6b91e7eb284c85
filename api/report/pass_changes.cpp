#include "api/report/pass_changes.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

namespace rushlight::core {
namespace {

/// Strips the values' names. They are renumbered in each printing, which would make every line differ.
std::string without_names(std::string_view line) {
  std::string text;
  for (bool is_in_name = false;
       const char next : line.substr(std::min(line.find_first_not_of(' '), line.size()))) {
    is_in_name =
        next == '%' ||
        (is_in_name && (std::isalnum(static_cast<uint8_t>(next)) != 0 || next == '.' || next == '_'));
    if (!is_in_name) text += next;
  }
  return text;
}

/// Adds the lines of `text` that `other` lacks, and returns how many.
size_t add_unmatched(std::string_view text, std::string_view other, char mark, std::string& changes) {
  std::unordered_map<std::string, int64_t> counts;
  for (const std::string_view line : lines_of(other)) ++counts[without_names(line)];
  size_t added = 0;
  for (const std::string_view line : lines_of(text)) {
    if (--counts[without_names(line)] >= 0) continue;
    changes += fmt::format("{}{}\n", mark, line);
    ++added;
  }
  return added;
}

}  // namespace

void add_pass_changes(const Plan& plan, Document& document) {
  Document::Table table{{"pass", ">time", ">lines", ">removed", ">added"}};
  std::vector<std::string> changes;
  for (std::string_view before; const PassRecord& pass : plan.passes) {
    const size_t removed = add_unmatched(before, pass.text, '-', changes.emplace_back());
    const size_t added = add_unmatched(pass.text, before, '+', changes.back());
    table.rows.push_back({pass.name, duration_text(pass.time), std::to_string(lines_of(pass.text).size()),
                          std::to_string(removed), std::to_string(added)});
    table.shares.push_back(microseconds_in(pass.time) / microseconds_in(plan.compile_time));
    before = pass.text;
  }
  document.table("Passes", std::move(table));
  for (size_t index = 0; index < changes.size(); ++index)
    document.listing("What " + plan.passes[index].name + " changed", changes[index]);
}

}  // namespace rushlight::core
