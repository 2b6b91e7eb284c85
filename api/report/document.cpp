#include "api/report/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/support/printable.h"

namespace rushlight::core {
namespace {

constexpr size_t most_rows_at_once = 10;
constexpr size_t most_unfolded_rows = 48;
constexpr size_t widest_column = 56;
constexpr size_t longest_short_cell = 120;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; --bar: #e8a33d }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1.5rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 2px solid var(--line) }
nav a { margin-right: 1rem; display: inline-block }
details { margin: .5rem 0; overflow-x: auto }
summary { cursor: pointer; font-weight: 600 }
table { border-collapse: collapse; margin: .4rem 0 1rem }
td, pre { font: 13px/1.4 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: break-word }
th, td { padding: .2rem .7rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top }
.number { text-align: right; white-space: nowrap }
.bar { height: .9em; background: var(--bar) }
pre { padding: .7rem; background: #8881; max-height: 40rem; overflow: auto }
ins, del { text-decoration: none; display: block }
ins { background: #2a42 }
del { background: #e332 }
)";

bool is_numeric(const std::string& title) { return title.starts_with('>'); }
std::string_view shown_title(const std::string& title) {
  return std::string_view(title).substr(is_numeric(title) ? 1 : 0);
}

std::string on_one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

/// Cuts the text at a space, so never inside a character. One long word stays whole.
void shorten(std::string& text, size_t most) {
  const size_t end = text.size() > most ? text.rfind(' ', most - 4) : std::string::npos;
  if (end != std::string::npos) text.replace(end, std::string::npos, " ...");
}

std::string text_of(const Document::Table& table, bool in_full) {
  std::vector<Document::Row> rows(1);
  for (const std::string& title : table.titles) rows[0].push_back(on_one_line(shown_title(title)));
  for (const Document::Row& row : table.rows) {
    if (!in_full && rows.size() > most_rows_at_once) break;
    std::ranges::transform(row, std::back_inserter(rows.emplace_back()), on_one_line);
    // Only the last column can be wide without pushing others out of line.
    for (size_t column = 0; !in_full && column < row.size(); ++column)
      shorten(rows.back()[column], column + 1 < row.size() ? widest_column : longest_short_cell);
  }
  std::vector<size_t> widths(table.titles.size());
  for (const Document::Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], std::min(row[column].size(), widest_column));
  }
  std::string text;
  for (const Document::Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - std::min(widths[column], row[column].size()), ' ');
      text += "  " + (is_numeric(table.titles[column]) ? padding + row[column] : row[column] + padding);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  const size_t hidden = table.rows.size() + 1 - rows.size();
  return hidden == 0 ? text : text + fmt::format("  and {} more\n", hidden);
}

std::string escaped(std::string_view text) {
  std::string html;
  for (const char next : printable(text)) {
    if (std::string_view("&<>\"'").find(next) == std::string_view::npos) {
      html += next;
    } else {
      html += fmt::format("&#{};", static_cast<int>(next));
    }
  }
  return html;
}

std::string html_of(const Document::Table& table) {
  const auto cell = [&](std::string_view tag, size_t column, std::string_view text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, is_numeric(table.titles[column]) ? " class=number" : "",
                       escaped(text));
  };
  std::string html = "<table><tr>";
  for (size_t column = 0; column < table.titles.size(); ++column)
    html += cell("th", column, shown_title(table.titles[column]));
  for (size_t row = 0; row < table.rows.size(); ++row) {
    html += "\n<tr>";
    for (size_t column = 0; column < table.titles.size(); ++column)
      html += cell("td", column, table.rows[row][column]);
    if (!table.shares.empty())
      html += fmt::format("<td><div class=bar style='width:{:.0f}px'></div></td>", 160 * table.shares[row]);
  }
  return html + "</table>";
}

std::string html_of(std::string_view listing) {
  std::string html = "<pre>";
  for (const std::string_view line : lines_of(listing)) {
    const std::string_view tag = line.starts_with('+') ? "ins" : line.starts_with('-') ? "del" : "";
    html += tag.empty() ? escaped(line) + "\n" : fmt::format("<{0}>{1}</{0}>", tag, escaped(line));
  }
  return html + "</pre>";
}

}  // namespace

void Document::table(std::string caption, Table table) {
  if (!table.rows.empty()) parts_.push_back({Kind::Table, std::move(caption), 0, std::move(table)});
}

void Document::listing(std::string caption, std::string text) {
  if (!text.empty()) parts_.push_back({Kind::Listing, std::move(caption), 0, {}, std::move(text)});
}

std::string Document::to_text(bool in_full) const {
  std::string text;
  for (const Part& part : parts_) {
    const std::string line = on_one_line(part.text);
    if (part.kind == Kind::Heading)
      text += fmt::format("{}{} {}\n", text.empty() ? "" : "\n", std::string(part.level, '#'), line);
    if (part.kind == Kind::Paragraph) text += line + "\n";
    if (part.kind == Kind::Table) text += fmt::format("\n{}\n{}", line, text_of(part.table, in_full));
    if (part.kind == Kind::Listing && in_full) text += fmt::format("\n{}\n{}", line, printable(part.lines));
  }
  return text;
}

std::string Document::to_html() const {
  std::string links;
  std::string body;
  for (size_t number = 1; number < parts_.size(); ++number) {
    const Part& part = parts_[number];
    const std::string text = escaped(part.text);
    if (part.kind == Kind::Heading)
      body += fmt::format("<h{0} id=p{1}>{2}</h{0}>\n", part.level, number, text);
    if (part.level == 2) links += fmt::format("<a href=#p{}>{}</a>\n", number, text);
    if (part.kind == Kind::Paragraph) body += "<p>" + text + "</p>\n";
    if (part.kind != Kind::Table && part.kind != Kind::Listing) continue;
    const bool is_open = part.kind == Kind::Table && part.table.rows.size() <= most_unfolded_rows;
    body += fmt::format("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "", text,
                        part.kind == Kind::Table ? html_of(part.table) : html_of(part.lines));
  }
  return fmt::format(
      "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title><style>{1}</style>\n<h1>{0}</h1><nav>{2}</nav>\n{3}</html>\n",
      escaped(parts_.at(0).text), style, links, body);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration_text(double seconds) {
  double number = seconds * 1e9;
  size_t unit = 0;
  constexpr const char* units[] = {"ns", "us", "ms", "s"};
  for (; number >= 999.5 && unit + 1 < std::size(units); ++unit) number /= 1000;
  return fmt::format("{:.{}f} {}", number,
                     number >= 99.95 || unit == 0 ? 0
                     : number >= 9.995            ? 1
                                                  : 2,
                     units[unit]);
}

}  // namespace rushlight::core
