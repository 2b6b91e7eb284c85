#pragma once

#include <string>
#include <vector>

namespace rushlight::core {

/// A report that can be shown in a terminal or in a browser. All of its strings are plain text.
class Document {
 public:
  using Row = std::vector<std::string>;

  struct Table {
    Row titles;  ///< One that starts with '>' stands over numbers.
    std::vector<Row> rows{};
    /// If there are any, each row's share of a whole.
    std::vector<double> shares{};
  };

  void heading(int level, std::string text) { parts_.push_back({Kind::Heading, std::move(text), level}); }
  void paragraph(std::string text) { parts_.push_back({Kind::Paragraph, std::move(text)}); }
  /// Adds nothing without rows. A browser shows a long one folded, and a terminal its start.
  void table(std::string caption, Table table);
  /// Folded in a browser, and left out in a terminal. Lines that start with + or - are changes.
  void listing(std::string caption, std::string text);

  /// In full, it leaves nothing out.
  std::string to_text(bool in_full) const;
  /// One page, without scripts, that fetches nothing.
  std::string to_html() const;

 private:
  enum class Kind : uint8_t { Heading, Paragraph, Table, Listing };

  struct Part {
    Kind kind;
    std::string text;
    int level = 0;
    Table table{};
    std::string lines{};
  };

  std::vector<Part> parts_;
};

std::vector<std::string_view> lines_of(std::string_view text);

/// With three digits, as in "1.25 ms".
std::string duration_text(double seconds);

}  // namespace rushlight::core
