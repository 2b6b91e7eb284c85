#include <gmock/gmock.h>

#include "frontend/program/ir_parser.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/value_walk.h"
#include "runtime/support/interruption.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

/// A list of 2^depth ints in `depth` small lists.
Value doubled(int depth) {
  Value value = 1;
  while (depth-- > 0) value = make_list({value, value});
  return value;
}

TEST(SharedParts, AreTypedOnceAndWalkedWithinABudget) {
  EXPECT_EQ(to_string(*type_of(doubled(2))), "List[List[int]]");
  const Value huge = doubled(60);
  const TypePtr type = type_of(huge);
  ValueWalk walk(1000);
  EXPECT_TRUE(conforms(doubled(5), *type_of(doubled(5)), walk));
  EXPECT_THROW(conforms(huge, *type, walk), Unsupported);
  EXPECT_THROW(coerce(huge, type), Unsupported);
  Graph graph;
  EXPECT_THROW(Builder(graph).constant(huge), Unsupported);
}

TEST(Text, PastTheLimitOnTokensIsRefusedBeforeItIsParsed) {
  EXPECT_THAT([] { parse_graph(std::string(5'000'001, ',')); },
              testing::ThrowsMessage<Unsupported>(testing::HasSubstr("more than 5000000 tokens")));
}

TEST(Type, FindsEachOfManyFields) {
  Type type;
  for (size_t slot = 0; slot < 200; ++slot) {
    EXPECT_EQ(type.find_field(std::to_string(slot)), std::nullopt);
    type.fields.push_back({std::to_string(slot), nullptr});
    EXPECT_EQ(type.find_field(std::to_string(slot / 2)), slot / 2);
  }
}

TEST(Graph, WorkOnItCanBeInterrupted) {
  const std::unique_ptr<Graph> graph = parse_graph("graph(%x : Tensor):\n  return (%x)");
  Interruption interruption;
  interruption.request();
  const Interruption::Scope scope(&interruption);
  EXPECT_THROW(copy_graph(*graph), Interrupted);
}

}  // namespace
}  // namespace rushlight::core
