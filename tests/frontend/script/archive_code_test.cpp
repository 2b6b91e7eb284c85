#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Model archive_with_body(const std::string& body, int version = 10) {
  return archive("class M(Module):\n  def forward(self: __torch__.M) -> Any:\n    " + body, version);
}

TEST(ArchiveCode, ReadsAClassesAttributesInOrder) {
  const Model model = archive(R"(
class M(Module):
  __parameters__ = ["w", ]
  __buffers__ = ["b", ]
  b : Optional[Tensor]
  w : Tensor
  __annotations__["0/a"] = __torch__.Inner
  size : Final[Tuple[int, float]] = (1, -inf)
  def forward(self: __torch__.M) -> float:
    return (self.size)[1]
class Inner(Module):
  pass
)");
  const Type& type = *model.root.object().type();
  ASSERT_EQ(type.fields.size(), 3);
  EXPECT_EQ(type.fields[0].role, Type::Field::Role::Buffer);
  EXPECT_EQ(type.fields[1].role, Type::Field::Role::Parameter);
  EXPECT_EQ(type.find_field("0/a"), 2);
  EXPECT_EQ(to_string(*model.program->parse_type("Dict[str, __torch__.Inner]")),
            "Dict[str, __torch__.Inner]");
  EXPECT_EQ(run(model), "-inf");
}

TEST(ArchiveCode, RunsObjectsInterfacesForksAndConstants) {
  const Model model = archive(R"(
class M(Module):
  def forward(self: __torch__.M, u: Union[int, str]) -> Tuple[int, str, List[int]]:
    _0 = __torch__.plus
    _1 = uninitialized(int)
    log = __torch__.Log.__new__(__torch__.Log)
    _2 = (log).__init__()
    with log:
      if isinstance(u, int):
        n = unchecked_cast(int, u)
      else:
        ops.prim.RaiseException("no int", "builtins.TypeError")
        n = _1
    def __forked_function():
      return _0(n, )
    future : Future[int] = fork(__forked_function)
    sized : __torch__.Sized = log
    return (torch.wait(future), (__torch__.Side.LEFT).value, [(sized).size(), log.last])
def plus(a: int, b: int=CONSTANTS.c0) -> int:
  return torch.add(a, b)
class Side(Enum):
  LEFT = "l"
class Sized(Interface):
  def size(self) -> int:
    pass
class Log:
  events : List[int]
  def __init__(self: __torch__.Log) -> NoneType:
    self.events = annotate(List[int], [])
    return None
  def __enter__(self: __torch__.Log) -> NoneType:
    _3 = torch.append(self.events, 7)
    return None
  def __exit__(self: __torch__.Log, a: Any, b: Any, c: Any) -> NoneType:
    _4 = torch.append(self.events, 8)
    return None
  def __last_getter(self: __torch__.Log) -> int:
    return (self.events)[-1]
  def size(self: __torch__.Log) -> int:
    return torch.len(self.events)
)",
                              10, {40});
  EXPECT_EQ(run(model, {2}), "(42, l, [2, 8])");
  EXPECT_THAT(error_of([&] { run(model, {"a"}); }), HasSubstr("no int"));
}

TEST(ArchiveCode, RunsHooksAroundForward) {
  const Model model = archive(R"(
class M(Module):
  __forward_pre_hooks__ = ["double", "look", ]
  __forward_hooks__ = ["show", ]
  def forward(self: __torch__.M, n: int) -> int:
    return torch.add(n, 1)
  def double(self: __torch__.M, given: Tuple[int]) -> int:
    return torch.mul((given)[0], 2)
  def look(self: __torch__.M, given: Tuple[int]) -> NoneType:
    return None
  def show(self: __torch__.M, given: Tuple[int], result: int) -> str:
    return torch.format("{} to {}", (given)[0], result)
)");
  EXPECT_EQ(run(model, {3}), "4");
  EXPECT_EQ(run(model, {3}, "__call__"), "6 to 7");
}

TEST(ArchiveCode, OldVersionsKeepTheirMeanings) {
  const std::string division =
      "return float(torch.mul(torch.div(torch._cast_Long(torch.tensor(-7.5), False), 2), 1.5))";
  EXPECT_EQ(run(archive_with_body(division, 3)), "-4.5");
  EXPECT_EQ(run(archive_with_body(division, 4)), "-5.25");
  EXPECT_EQ(run(archive_with_body("return torch.div(7, 2)", 3)), "3.5");
  EXPECT_EQ(run(archive_with_body("return ops.prim.dtype(torch.full([1], 2))", 4)), "6");
  EXPECT_EQ(run(archive_with_body("return ops.prim.dtype(torch.full([1], 2))", 5)), "4");
  EXPECT_EQ(run(archive_with_body("return torch.size(torch.linspace(0, 1))", 7)), "[100]");
  EXPECT_EQ(run(archive_with_body("return torch.size(torch.linspace(torch.zeros([]), 1, 3))", 7)), "[3]");
}

TEST(ArchiveCode, AnOverloadThatWeLackIsMissingRatherThanWrong) {
  const Model model =
      archive_with_body("return (torch.len(1), torch.narrow(torch.ones([2]), torch.zeros([]), 0, 1))");
  EXPECT_THAT(find_missing(model.root),
              ElementsAre("aten::len(int)", "aten::narrow(Tensor, Tensor, int, int)"));
}

TEST(ArchiveCode, RefusesClassesThatItCannotHave) {
  const auto complaint = [](const std::string& type) {
    return error_of([&] { archive("class M(Module):\n  a : " + type); });
  };
  EXPECT_THAT(complaint("__torch__.torch.classes.mine.Queue"), HasSubstr("custom class mine.Queue"));
  EXPECT_THAT(complaint("Optional[__torch__.M]"), HasSubstr("in terms of itself"));
}

}  // namespace
}  // namespace rushlight::core
