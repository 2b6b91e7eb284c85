#include <gtest/gtest.h>

#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

TypePtr type(const std::string& text) { return parse_schema("f(" + text + " x) -> ()").parameters[0].type; }

TEST(Type, Subtypes) {
  const std::pair<const char*, const char*> narrow_and_wide[] = {{"int", "Scalar"},
                                                                 {"NoneType", "int?"},
                                                                 {"Tensor[]", "Tensor?[]"},
                                                                 {"Float(2)", "Tensor"},
                                                                 {"int?", "Union(str, int, NoneType)"},
                                                                 {"(int, Never)", "(Any, str)"},
                                                                 {"Scalar", "Union(bool, int, float, str)"}};
  for (const auto& [narrow, wide] : narrow_and_wide) {
    EXPECT_TRUE(is_subtype(*type(narrow), *type(wide))) << narrow;
    EXPECT_FALSE(is_subtype(*type(wide), *type(narrow))) << narrow;
  }
  EXPECT_FALSE(is_subtype(*type("int"), *type("float")));
}

TEST(Type, UnionsAreFlatAndTuplesJoinByMember) {
  EXPECT_EQ(to_string(*type("Union(NoneType, int?, Never, int)")), "Optional[int]");
  EXPECT_EQ(to_string(*join(type("(int, NoneType)"), type("(int, str)"))), "Tuple[int, Optional[str]]");
}

TEST(Type, JudgesValuesByTheirContents) {
  const Value mixed = make_list({1, Value()});
  EXPECT_EQ(to_string(*type_of(mixed)), "List[Optional[int]]");
  EXPECT_TRUE(conforms(mixed, *type("int?[]")));
  EXPECT_FALSE(conforms(mixed, *type("int[]")));
  EXPECT_TRUE(conforms(make_list(), *type("str[]")));
  EXPECT_FALSE(conforms(Tensor::empty(DType::F32, {3}), *type("Float(2)")));
}

TEST(Schema, ReadsMarksDefaultsAndResults) {
  const Schema schema = parse_schema(
      "pool.dims(Tensor(a!) self, int[2] size=1, t[](b) items=[], *, float eps=1, str mode='a', "
      "Dict(k, v)? table=None, MemoryFormat format=contiguous_format, ...) -> (Tensor(a!) values, (k, v)[] "
      "rest)");
  EXPECT_EQ(to_string(schema),
            "aten::pool(self: Tensor, size: List[int] = [1, 1], items: List[t] = [], *, eps: float = 1.0, "
            "mode: str = \"a\", table: Optional[Dict[k, v]] = None, format: int = 0, ...) -> Tuple[Tensor, "
            "List[Tuple[k, v]]]");
  EXPECT_TRUE(schema.parameters[0].written);
  EXPECT_FALSE(schema.parameters[2].written);
  EXPECT_EQ(schema.results.size(), 2);
  EXPECT_TRUE(parse_schema("lib::f() -> ()").results.empty());
  EXPECT_THROW(parse_schema("f(Tensor) -> ()"), Error);
}

}  // namespace
}  // namespace rushlight::core
