#include "frontend/program/ir_parser.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/verifier.h"
#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

using testing::HasSubstr;

constexpr const char* every_form = R"(graph(%x : Float(2, 3, strides=[1, 2]),
      %u : Union(int, str),
      %d : Dict(str, Tensor?[])):
  %0 : (float, str, bool) = prim::Constant[value=(-inf, "a\"\n\001", True)]()
  %1 : NoneType = prim::Constant()
  %2 : Device = prim::Constant[value="cuda:1"]()
  %3 : int = prim::Constant[value=-9223372036854775808]()
  %is : bool = prim::isinstance[types=[int]](%u)
  %4 : Float() = rl::View[offset=2](%x)
  %y : Tensor = prim::Loop(%3, %is, %x)
    block0(%i : int, %y.1 : Tensor):
       = prim::If(%is)
        block0():
           = prim::Print(%i, %1)
          -> ()
        block1():
          -> ()
      %5 : Tensor = aten::relu(%y.1)
      -> (%is, %5)
  return (%y, %0)
)";

Model ir(std::string text) { return model_from_ir(source_of(std::move(text), "test.ir")); }

TEST(IrText, PrintsWhatItRead) {
  const auto graph = parse_graph(every_form);
  EXPECT_EQ(find_fault(*graph), "");
  EXPECT_EQ(to_string(*graph), every_form);
}

TEST(IrText, NumbersValuesOnRequest) {
  EXPECT_EQ(to_string(*parse_graph("graph(%a : Long(2, 3)):\n return (%a)"), false),
            "graph(%0 : Long(2, 3, strides=[3, 1])):\n  return (%0)\n");
}

TEST(IrText, RunsAGraphAsPyTorchPrintsIt) {
  EXPECT_EQ(run(ir(R"(graph(%self : __torch__.Net,
      %n.1 : int):
  %sizes : int[] = prim::Constant[value=[2, 2]]() # net.py:3:8
  %unused : Function = prim::Constant[name="relu"]()
  %two : Long(requires_grad=0, device=cpu) = prim::Constant[value={2}]()
  %x : Float(*, *, device=cuda:0) = aten::ones(%sizes), scope: __module.a/__module.a.0 # net.py:4:0
  %seen : Tensor = prim::profile[profiled_type=Float(2, 2)](%x)
  %y : Float(9, strides=[1], requires_grad=0) = aten::add(%seen, %two, %n.1)
  %s : Tensor = aten::sum(%y)
  %total : int = aten::Int(%s)
  return (%total, %sizes)
)"),
                {3}),
            "(28, [2, 2])");
}

TEST(IrText, AFaultyGraphIsAnErrorWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"%a : int = aten::neg(%nothing)", "a value that is defined here"},
      {"%n : int = aten::neg(%n)", "defined twice"},
      {"%a : Tensor = aten::relu(%n)", "no overload of aten::relu"},
      {"%a : str = aten::neg(%n)", "has str where int is needed"},
      {"%a : Tensor = prim::Constant[value=<Tensor>]()", "leaves out"},
      {"%a : str = prim::Constant[value=1]()", "1 is no str"},
      {" = prim::If(%n)", "0 blocks instead of 2"},
      {" = prim::Loop() block0(): -> ()", "0 inputs instead of 2"},
      {"%a : int = prim::CallFunction(%n)", "no function"},
      {"%a : int = prim::GetAttr[name=\"a\"](%n)", "cannot work with int"},
      {"%a : int = prim::TupleUnpack(%n)", "cannot work with int"},
      {"%a : str[] = prim::ListConstruct(%n)", "has int where str is needed"},
      {"%a : Float(4) = rl::ArenaSlot[offset=0]()", "optimized graphs"},
      {"%a : Tensor = rl::iota(%n)", "optimized graphs"}};
  for (const auto& [line, words] : cases) {
    const std::string text = fmt::format("graph(%n : int):\n{}\nreturn (%n)", line);
    EXPECT_THAT(error_of([&] { ir(text); }), testing::AllOf(HasSubstr("test.ir:"), HasSubstr(words)));
  }
}

TEST(IrText, EveryPrefixAndDeepNestIsAnError) {
  const std::string text = every_form;
  for (size_t length = 0; length + 1 < text.size(); ++length)
    EXPECT_THROW(parse_graph(text.substr(0, length)), Error);
  EXPECT_THROW(parse_graph("graph(%c : bool):" + repeated(" = prim::If(%c) block0():", 20000)), Unsupported);
}

TEST(Verifier, FindsAUseBeforeItsDefinition) {
  const auto graph = parse_graph("graph(%a):\n %b = aten::relu(%a)\n %c = aten::relu(%b)\n return (%c)");
  graph->nodes()[1]->move_before(*graph->nodes()[0]);
  EXPECT_THAT(find_fault(*graph), HasSubstr("not defined at that point"));
}

}  // namespace
}  // namespace rushlight::core
