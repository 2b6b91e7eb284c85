#include "passes/specialize/specialize_gradients.h"

#include "passes/specialize/insert_profiling.h"
#include "runtime/facts/record.h"
#include "runtime/value/containers.h"
#include "tests/passes/check_pass.h"

namespace rushlight::core {
namespace {

void by_declared_types(Graph& graph) { EXPECT_EQ(specialize_gradients(graph), nullptr); }

/// Shows the graph's profile nodes these values, a list for each in the order of the text.
void check_profiled(const std::string& before, const std::vector<Values>& seen, const std::string& after) {
  const std::unique_ptr<Graph> graph = parse_graph(before);
  auto next = seen.begin();
  for (Node* node : graph->all_nodes()) {
    if (!is_profile(*node)) continue;
    const auto record = std::make_shared<Record>();
    for (const Value& value : *next++) record->observe(value);
    node->payload = record;
  }
  specialize_gradients(*graph);
  EXPECT_EQ(find_fault(*graph), "");
  remove_profiling(*graph);
  EXPECT_EQ(to_string(*graph, false), to_string(*parse_graph(after), false));
}

Value undefined() { return TensorRef(); }
Value defined() { return Tensor::empty(DType::F32, {2}); }
Value size() { return make_int_list(Shape{2}); }

TEST(SpecializeGradients, AnAddLosesItsZeroOrBecomesPlain) {
  check_pass(by_declared_types, R"(
    graph(%zero : Tensor[Undefined], %a : Float(2), %b : Float(2), %unknown : Tensor):
      %made : Tensor = prim::AutogradZero()
      %0 : Tensor = prim::AutogradAdd(%zero, %unknown)
      %1 : Tensor = prim::AutogradAdd(%a, %made)
      %2 : Tensor = prim::AutogradAdd(%1, %b)
      %3 : Tensor = prim::AutogradAdd(%a, %unknown)
      %4 : Tensor = prim::AutogradAdd(%3, %2)
      return (%0, %4))",
             R"(
    graph(%zero : Tensor[Undefined], %a : Float(2), %b : Float(2), %unknown : Tensor):
      %one : int = prim::Constant[value=1]()
      %2 : Tensor = aten::add(%a, %b, %one)
      %3 : Tensor = prim::AutogradAdd(%a, %unknown)
      %another : int = prim::Constant[value=1]()
      %4 : Tensor = aten::add(%3, %2, %another)
      return (%unknown, %4))");
}

std::string block_over(const std::string& first, const std::string& second) {
  return fmt::format(R"(
    graph(%g : {}, %h : {}, %x : Tensor):
      %any : bool = prim::AutogradAnyNonZero(%g, %h)
      %out : Tensor = prim::If(%any)
        block0():
          %sum : Tensor = prim::AutogradAdd(%g, %h)
          %product : Tensor = aten::mul(%sum, %x)
          -> (%product)
        block1():
          %zero : Tensor = prim::AutogradZero()
          -> (%zero)
      return (%out))",
                     first, second);
}

TEST(SpecializeGradients, ABlockOfZerosBecomesZero) {
  check_pass(by_declared_types, block_over("Tensor[Undefined]", "Tensor[Undefined]"), R"(
    graph(%g : Tensor[Undefined], %h : Tensor[Undefined], %x : Tensor):
      %zero : Tensor = prim::AutogradZero()
      return (%zero))");
}

TEST(SpecializeGradients, ABlockOfNonzerosIsInlined) {
  check_pass(by_declared_types, block_over("Float(2)", "Float(2)"), R"(
    graph(%g : Float(2), %h : Float(2), %x : Tensor):
      %one : int = prim::Constant[value=1]()
      %sum : Tensor = aten::add(%g, %h, %one)
      %product : Tensor = aten::mul(%sum, %x)
      return (%product))");
}

TEST(SpecializeGradients, UnknownValuesAreLeftAloneAndNeedNoGuard) {
  check_pass(by_declared_types, block_over("Tensor", "Tensor"), block_over("Tensor", "Tensor"));
  check_profiled(R"(
    graph(%g : Tensor, %h : Tensor, %size : int[]?):
      %seen : Tensor = prim::profile(%g)
      %never_run : Tensor = prim::profile(%h)
      %seen_size : int[]? = prim::profile_ivalue(%size)
      %sum : Tensor = prim::AutogradAdd(%seen, %never_run)
      %out : Tensor = aten::_grad_sum_to_size(%sum, %seen_size)
      return (%out))",
                 {{defined(), undefined()}, {}, {Value(), Value(), size()}}, R"(
    graph(%g : Tensor, %h : Tensor, %size : int[]?):
      %sum : Tensor = prim::AutogradAdd(%g, %h)
      %out : Tensor = aten::_grad_sum_to_size(%sum, %size)
      return (%out))");
}

TEST(SpecializeGradients, ASumToNoneDisappears) {
  check_pass(by_declared_types, R"(
    graph(%g : Tensor, %none : NoneType, %size : int[]?):
      %0 : Tensor = aten::_grad_sum_to_size(%g, %none)
      %1 : Tensor = aten::_grad_sum_to_size(%0, %size)
      return (%1))",
             R"(
    graph(%g : Tensor, %none : NoneType, %size : int[]?):
      %1 : Tensor = aten::_grad_sum_to_size(%g, %size)
      return (%1))");
}

TEST(SpecializeGradients, TheProfileIsGuardedAndSeenThroughChainsAndBlocks) {
  check_profiled(R"(
    graph(%g : Tensor, %h : Tensor, %none : int[]?, %once_present : int[]?, %saved : Tensor):
      %g1 : Tensor = prim::profile(%g)
      %g2 : Tensor = prim::profile(%g1)
      %h1 : Tensor = prim::profile(%h)
      %saved1 : Tensor = prim::profile(%saved)
      %outer : int[]? = prim::profile_ivalue(%once_present)
      %sum : Tensor = prim::AutogradAdd(%g2, %h1)
      %any : bool = prim::AutogradAnyNonZero(%sum)
      %out : Tensor = prim::If(%any)
        block0():
          %none1 : int[]? = prim::profile_ivalue(%none)
          %none2 : int[]? = prim::profile_ivalue(%none1)
          %inner : int[]? = prim::profile_ivalue(%outer)
          %0 : Tensor = aten::mul(%sum, %saved1)
          %1 : Tensor = aten::_grad_sum_to_size(%0, %none2)
          %2 : Tensor = aten::_grad_sum_to_size(%1, %inner)
          -> (%2)
        block1():
          %zero : Tensor = prim::AutogradZero()
          -> (%zero)
      return (%out))",
                 {{defined()},
                  {defined()},
                  {undefined()},
                  {defined()},
                  {size(), Value()},
                  {Value()},
                  {Value()},
                  {Value()}},
                 R"(
    graph(%g : Tensor, %h : Tensor, %none : int[]?, %once_present : int[]?, %saved : Tensor):
      %nothing : NoneType = prim::Constant()
      %is_none : bool = aten::__is__(%none, %nothing)
      %nonzero : bool = prim::AutogradAllNonZero(%g)
      %zero : bool = prim::AutogradAllZero(%h)
      %checks : bool[] = prim::ListConstruct(%is_none, %nonzero, %zero)
      %holds : bool = aten::all(%checks)
      %out : Tensor = prim::If(%holds)
        block0():
          %0 : Tensor = aten::mul(%g, %saved)
          %2 : Tensor = aten::_grad_sum_to_size(%0, %once_present)
          -> (%2)
        block1():
          %other : Tensor = prim::FallbackGraph(%g, %h, %none, %once_present, %saved)
          -> (%other)
      return (%out))");
}

TEST(SpecializeGradients, ASizeThatIsNoInputCannotBeGuarded) {
  check_profiled(R"(
    graph(%g : Tensor, %a : int[], %b : int[]):
      %size : int[]? = aten::_size_if_not_equal(%a, %b)
      %seen : int[]? = prim::profile_ivalue(%size)
      %out : Tensor = aten::_grad_sum_to_size(%g, %seen)
      return (%out))",
                 {{Value()}}, R"(
    graph(%g : Tensor, %a : int[], %b : int[]):
      %size : int[]? = aten::_size_if_not_equal(%a, %b)
      %out : Tensor = aten::_grad_sum_to_size(%g, %size)
      return (%out))");
}

}  // namespace
}  // namespace rushlight::core
