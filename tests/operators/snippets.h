#pragma once

#include <initializer_list>
#include <string_view>

namespace rushlight::core {

/// A few statements of script, with "; " between them. The last is an expression.
/// They can use `x`, the float32 matrix [[0, 1, 2], [3, 4, 5]], and `n`, the int64 vector [3, -1, 2, -1].
struct Snippet {
  std::string_view code;
  std::string_view expected;
};

/// Each snippet must give the expected text under `str`.
void expect_results(std::initializer_list<Snippet> snippets);
/// Each must fail, with the expected words in its message.
void expect_errors(std::initializer_list<Snippet> snippets);
/// The same, for something that Rushlight lacks.
void expect_refusals(std::initializer_list<Snippet> snippets);

}  // namespace rushlight::core
