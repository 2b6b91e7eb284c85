#include "tests/operators/snippets.h"

#include <gmock/gmock.h>

#include "frontend/program/program.h"
#include "interpreter/interpret.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

std::string script_of(std::string_view code) {
  std::string script =
      "def forward():\n  x = torch.arange(6.0).view([2, 3])\n  n = torch.tensor([3, -1, 2, -1])\n";
  for (size_t end = code.find("; "); end != std::string_view::npos; end = code.find("; ")) {
    script += fmt::format("  {}\n", code.substr(0, end));
    code.remove_prefix(end + 2);
  }
  return script + fmt::format("  return {}\n", code);
}

/// The result as text, or the message after "Error: " or "Unsupported: ".
std::string outcome_of(std::string_view code) {
  Context context;
  try {
    const Model model =
        model_from_script(std::make_shared<Source>(Source{"snippet.py", script_of(code), {}}));
    Value self = model.root;
    return to_text(interpret(*self.object().type()->find_method("forward"), {&self, 1}, context));
  } catch (const Unsupported& refusal) {
    return fmt::format("Unsupported: {}", refusal.what());
  } catch (const Error& error) {
    return fmt::format("Error: {}", error.what());
  }
}

void expect_failures(std::initializer_list<Snippet> snippets, const std::string& kind) {
  for (const Snippet& snippet : snippets) {
    EXPECT_THAT(outcome_of(snippet.code),
                testing::AllOf(testing::StartsWith(kind), testing::HasSubstr(std::string(snippet.expected))))
        << snippet.code;
  }
}

}  // namespace

void expect_results(std::initializer_list<Snippet> snippets) {
  for (const Snippet& snippet : snippets)
    EXPECT_EQ(outcome_of(snippet.code), snippet.expected) << snippet.code;
}

void expect_errors(std::initializer_list<Snippet> snippets) { expect_failures(snippets, "Error: "); }
void expect_refusals(std::initializer_list<Snippet> snippets) { expect_failures(snippets, "Unsupported: "); }

}  // namespace rushlight::core
