// The passes whose work shows in IR text that can be parsed.

#include "passes/simplify/functionalize_random.h"
#include "passes/simplify/remove_dead_code.h"
#include "passes/simplify/share_common_nodes.h"
#include "passes/specialize/insert_profiling.h"
#include "tests/passes/check_pass.h"

namespace rushlight::core {
namespace {

TEST(ShareCommonNodes, MergesEqualWorkButNotContainersOrZerosOfEitherSign) {
  check_pass(share_common_nodes, R"(
    graph(%x : Tensor):
      %zero : float = prim::Constant[value=0.]()
      %again : float = prim::Constant[value=0.]()
      %minus : float = prim::Constant[value=-0.]()
      %a : Tensor = aten::mul(%x, %zero)
      %b : Tensor = aten::mul(%x, %again)
      %c : Tensor = aten::mul(%x, %minus)
      %first : Tensor[] = prim::ListConstruct(%a, %c)
      %second : Tensor[] = prim::ListConstruct(%b, %c)
      return (%first, %second)
  )",
             R"(
    graph(%x : Tensor):
      %zero : float = prim::Constant[value=0.]()
      %minus : float = prim::Constant[value=-0.]()
      %a : Tensor = aten::mul(%x, %zero)
      %c : Tensor = aten::mul(%x, %minus)
      %first : Tensor[] = prim::ListConstruct(%a, %c)
      %second : Tensor[] = prim::ListConstruct(%a, %c)
      return (%first, %second)
  )");
}

TEST(RemoveDeadCode, KeepsWhatMayFailOrWrites) {
  check_pass(remove_dead_code, R"(
    graph(%i : int, %j : int):
      %unused : int = rl::offset_after(%i, %j)
      %list : int[] = prim::ListConstruct(%unused)
      %quotient : int = aten::floordiv(%i, %j)
       = rl::set_generator_state(%i, %j)
      return (%i)
  )",
             R"(
    graph(%i : int, %j : int):
      %quotient : int = aten::floordiv(%i, %j)
       = rl::set_generator_state(%i, %j)
      return (%i)
  )");
}

TEST(FunctionalizeRandom, ReadsTheStateOnceAndCommitsItLast) {
  check_pass(functionalize_random, R"(
    graph(%n : int):
      %four : int = prim::Constant[value=4]()
      %seed : int, %base : int = rl::generator_state()
      %middle : int = rl::offset_after(%base, %four)
       = rl::set_generator_state(%seed, %middle)
      %seed_again : int, %second : int = rl::generator_state()
      %end : int = rl::offset_after(%second, %four)
       = rl::set_generator_state(%seed_again, %end)
      %may_fail : int = aten::floordiv(%second, %n)
      return (%may_fail)
  )",
             R"(
    graph(%n : int):
      %four : int = prim::Constant[value=4]()
      %seed : int, %base : int = rl::generator_state()
      %middle : int = rl::offset_after(%base, %four)
      %eight : int = prim::Constant[value=8]()
      %end : int = rl::offset_after(%base, %eight)
      %may_fail : int = aten::floordiv(%middle, %n)
       = rl::set_generator_state(%seed, %end)
      return (%may_fail)
  )");
}

TEST(InsertProfiling, IsUndoneByRemoveProfiling) {
  const std::string text = R"(
    graph(%x : Tensor, %flag : bool):
      %y : Tensor = prim::If(%flag)
        block0():
          %z : Tensor = aten::relu(%x)
          -> (%z)
        block1():
          -> (%x)
      return (%y)
  )";
  check_pass(
      [](Graph& graph) {
        insert_profiling(graph);
        EXPECT_NE(to_string(graph).find("prim::profile_ivalue"), std::string::npos);
        remove_profiling(graph);
      },
      text, text);
}

}  // namespace
}  // namespace rushlight::core
