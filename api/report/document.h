#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace rushlight::core {

/// A report that can be shown in a terminal or in a browser. All of its strings are plain text.
class Document {
 public:
  using Row = std::vector<std::string>;

  struct Table {
    Row titles;  ///< A title that starts with '>' marks a column of numbers.
    std::vector<Row> rows{};
    /// Each row's share of the total, or empty.
    std::vector<double> shares{};
  };

  void heading(int level, std::string text) { parts_.push_back({Kind::Heading, std::move(text), level}); }
  void paragraph(std::string text) { parts_.push_back({Kind::Paragraph, std::move(text)}); }
  /// A table without rows is skipped. A long one is folded in a browser, and truncated in a terminal.
  void table(std::string caption, Table table);
  /// Folded in a browser, and left out in a terminal. Lines that start with + or - are changes.
  void listing(std::string caption, std::string text);

  /// With `in_full`, nothing is truncated or left out.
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

/// Such as "1 kernel" or "3 kernels".
std::string counted(uint64_t count, std::string_view noun);

/// A duration with three significant digits, as in "1.25 ms".
std::string duration_text(double seconds);
inline std::string duration_text(std::chrono::duration<double> time) { return duration_text(time.count()); }

}  // namespace rushlight::core
