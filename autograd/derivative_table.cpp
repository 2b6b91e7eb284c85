// Splits derivative_table.txt into rows.

#include <algorithm>

#include "autograd/derivatives.h"
#include "runtime/support/embedded_file.h"

namespace rushlight::core {

/// Defined by rushlight_embed in cmake/core.cmake.
std::span<const EmbeddedFile> embedded_derivative_table();

namespace {

Formulas::Style style_in(std::string_view heading) {
  if (heading.ends_with("[conjugating]")) return Formulas::Conjugating;
  return heading.ends_with("[broadcasting]") ? Formulas::Broadcasting : Formulas::Holomorphic;
}

std::vector<Formulas> rows_in(std::string_view text) {
  std::vector<Formulas> rows;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.starts_with(' ')) {
      rows.back().text = {rows.back().text.data(), line.data() + line.size()};
    } else if (!line.empty() && !line.starts_with('#')) {
      rows.push_back({line.substr(0, line.find(" [")), text.substr(0, 0), style_in(line)});
    }
  }
  return rows;
}

}  // namespace

std::span<const Formulas> derivative_table() {
  // Never destroyed: a host's threads may still run models while the process exits.
  static const auto* rows = new std::vector(rows_in(embedded_derivative_table()[0].text));
  return *rows;
}

}  // namespace rushlight::core
