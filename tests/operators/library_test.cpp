#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "operators/registry.h"
#include "runtime/ir/function.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

std::string fault_in(const Operator& op) {
  if (op.body == nullptr) return op.run != nullptr ? "" : "it cannot run";
  try {
    const std::string text = to_string(op.body->graph());
    const size_t missing = text.find(name_of(NodeKind::Missing));
    return missing != std::string::npos ? text.substr(missing, text.find('\n', missing) - missing)
                                        : find_fault(op.body->graph());
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Library, EveryOperatorCompilesAndVerifies) {
  for (const std::string& name : operator_names()) {
    EXPECT_FALSE(find_operators(name).empty()) << name;
    for (const Operator* op : find_operators(name)) EXPECT_EQ(fault_in(*op), "") << to_string(op->schema);
  }
}

/// The words in the manual's last code block.
std::set<std::string> documented_names() {
  std::ifstream page(RUSHLIGHT_SOURCE_DIR "/docs/operators.md");
  std::set<std::string> names;
  for (std::string word; page >> word;) {
    if (word == "```text") names.clear();
    if (!word.starts_with("```")) names.insert(word);
  }
  return names;
}

TEST(Library, TheManualListsExactlyThePublicOperators) {
  std::set<std::string> declared;
  for (const std::string& name : operator_names()) {
    if (!name.starts_with("rl::")) declared.insert(name.starts_with("aten::") ? name.substr(6) : name);
  }
  EXPECT_THAT(documented_names(), testing::ContainerEq(declared));
}

}  // namespace
}  // namespace rushlight::core
