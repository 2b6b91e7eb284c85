// The higher-order operators, which become branches and loops or are inlined.

#include <algorithm>

#include "frontend/formats/exported/relax_views.h"
#include "frontend/formats/exported/translator.h"
#include "frontend/script/hints_wrapper.h"
#include "runtime/ir/typing.h"

namespace rushlight::core::exported {
namespace {

Vars operator+(Vars first, const Vars& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Writer writer_in(Block& block, const Writer& outer) {
  Writer inner(block, Dialect::Archive);
  inner.builder.location = outer.builder.location;
  return inner;
}

Var* truth_of(Writer& writer, const Vars& values) {
  if (values.size() != 1) fail("a condition has {} values", values.size());
  return has_kind(values[0], TypeKind::Bool) ? values[0] : writer.call("aten::Bool", {values[0]});
}

/// `trip` gets the index and the carried values, and gives whether to go on and their next values.
Vars add_loop(Writer& writer, Var* trips, Var* starts, const Vars& initial,
              const std::function<Vars(Writer&, Var*, const Vars&)>& trip) {
  Node& loop = writer.builder.add(NodeKind::Loop, Vars{trips, starts} + initial, types_of(initial));
  Block& body = loop.add_block();
  Var* index = body.add_parameter(Type::of(TypeKind::Int));
  Vars carried;
  for (const Var* value : initial) carried.push_back(body.add_parameter(value->type));
  Writer inner = writer_in(body, writer);
  Vars next = trip(inner, index, carried);
  if (next.size() != carried.size() + 1)
    fail("a loop's body returns another number of values than it carries");
  for (size_t slot = 0; slot < carried.size(); ++slot) {
    if (!is_never(carried[slot]))
      next[slot + 1] = inner.convert(next[slot + 1], carried[slot]->type, "a carried value");
  }
  body.end().set_inputs(next);
  return loop.outputs();
}

}  // namespace

Vars Translator::cond(const Given& given) {
  const Json& else_graph = given[2];
  const Vars operands = leaves_of(std::span(given.positional).subspan(3));
  Node& node = writer_.builder.add(NodeKind::If, {truth_of(writer_, {value_of(given[0])})});
  for (const Json* branch : {&given[1], &else_graph}) {
    Block& block = node.add_block();
    Writer inner = writer_in(block, writer_);
    block.end().set_inputs(inline_graph(*branch, inner, operands));
  }
  const Vars& first = node.block(0).results();
  const Vars& second = node.block(1).results();
  if (first.size() != second.size()) fail("the branches of a cond return different numbers of values");
  for (size_t index = 0; index < first.size(); ++index)
    node.add_output(join(first[index]->type, second[index]->type));
  return node.outputs();
}

Vars Translator::while_loop(const Given& given) {
  const Vars initial = leaves_of({&given[2], 1});
  const Vars fixed = leaves_of({&given[3], 1});
  const auto goes_on = [&](Writer& writer, const Vars& carried) {
    return truth_of(writer, inline_graph(given[0], writer, carried + fixed));
  };
  return add_loop(writer_, writer_.constant(INT64_MAX), goes_on(writer_, initial), initial,
                  [&](Writer& inner, Var*, const Vars& carried) {
                    const Vars next = inline_graph(given[1], inner, carried + fixed);
                    return Vars{goes_on(inner, next)} + next;
                  });
}

/// The body gives the carried values, and then one row of each stacked result.
Vars Translator::scan(const Json& body, const Vars& initial, const Vars& sequences, const Vars& fixed) {
  const size_t outputs = body["as_graph"]["graph"]["outputs"].items().size();
  if (sequences.empty() || outputs < initial.size()) fail("a scan lacks a sequence or a carried value");
  Var* zero = writer_.constant(0);
  Var* always = writer_.constant(true);
  Vars stacks;
  while (initial.size() + stacks.size() < outputs) {
    stacks.push_back(writer_.make_list({}));
    stacks.back()->name = "rows";
  }
  Vars results = add_loop(writer_, writer_.call("aten::size", {sequences[0], zero}), always, initial,
                          [&](Writer& inner, Var* index, Vars inputs) {
                            for (Var* sequence : sequences)
                              inputs.push_back(inner.call("aten::select", {sequence, zero, index}));
                            Vars next = inline_graph(body, inner, inputs + fixed);
                            for (size_t slot = 0; slot < stacks.size(); ++slot)
                              inner.call("aten::append", {stacks[slot], next[initial.size() + slot]});
                            next.resize(initial.size());
                            return Vars{always} + next;
                          });
  for (Var* rows : stacks) results.push_back(writer_.call("aten::stack", {rows}));
  return results;
}

/// The body combines the results so far with the next rows. They are taken in order, which any associative
/// function allows.
Vars Translator::associative_scan(const Json& body, const Vars& sequences, const Vars& fixed) {
  if (sequences.empty()) fail("a scan lacks a sequence");
  Var* zero = writer_.constant(0);
  Var* one = writer_.constant(1);
  Var* always = writer_.constant(true);
  Vars firsts;
  Vars stacks;
  for (Var* sequence : sequences) {
    firsts.push_back(writer_.call("aten::select", {sequence, zero, zero}));
    stacks.push_back(writer_.make_list({firsts.back()}));
    stacks.back()->name = "rows";
  }
  Var* trips = writer_.call("aten::sub", {writer_.call("aten::size", {sequences[0], zero}), one});
  add_loop(writer_, trips, always, firsts, [&](Writer& inner, Var* index, Vars inputs) {
    Var* row = inner.call("aten::add", {index, one});
    for (Var* sequence : sequences) inputs.push_back(inner.call("aten::select", {sequence, zero, row}));
    const Vars next = inline_graph(body, inner, inputs + fixed);
    for (size_t slot = 0; slot < std::min(stacks.size(), next.size()); ++slot)
      inner.call("aten::append", {stacks[slot], next[slot]});
    return Vars{always} + next;
  });
  for (Var*& rows : stacks) rows = writer_.call("aten::stack", {rows});
  return stacks;
}

/// The arguments are the device, the dtype, whether it is enabled, a flag for a cache, and the body.
Vars Translator::with_autocast(const Given& given) {
  const Json& body = given[4];
  Translator inner(body["as_graph"]["graph"], writer_);
  inner.is_autocasting_ = is_autocasting_ || !identical(read_argument(given[2]).literal, false);
  return inner.run(leaves_of(std::span(given.positional).subspan(5)));
}

Vars Translator::with_grad_mode(const Given& given) {
  const Json& body = given[1];
  Var* before = writer_.call("aten::is_grad_enabled", Arguments{});
  writer_.call("aten::set_grad_enabled", {value_of(given[0])});
  Vars results = inline_graph(body, writer_, leaves_of(std::span(given.positional).subspan(2)));
  writer_.call("aten::set_grad_enabled", {before});
  return results;
}

Vars Translator::hints_wrapper(const Given& given) {
  if (const std::vector<Json::Entry> keywords = given[2]["as_string_to_argument"].entries();
      !keywords.empty())
    refuse("hints_wrapper takes no keyword arguments for its body, but is given {:?}", keywords[0].first);
  Node::Attributes hints;
  for (const auto& [keyword, dict] : given.named) {
    for (const auto& [key, value] : dict["as_string_to_argument"].entries())
      hints.emplace_back(key, read_argument(value).literal);
  }
  const Vars arguments = leaves_of({&given[1], 1});
  const auto body = std::make_shared<Graph>();
  for (const Var* argument : arguments) body->add_parameter(argument->type);
  Writer inner(*body, Dialect::Archive);
  body->add_result(inner.make_tuple(inline_graph(given[0], inner, body->parameters())));
  relax_views(*body);
  return results_of(
      add_hints_wrapper(writer_.builder, std::make_shared<Hinted>(body, std::move(hints)), arguments)
          .output());
}

Vars Translator::call_higher_order(std::string_view name, const Given& given,
                                   const std::vector<Argument>& outputs) {
  const auto leaves = [&](size_t index) { return leaves_of({&given[index], 1}); };
  const auto leaves_after = [&](size_t index) {
    return leaves_of(std::span(given.positional).subspan(&given[index] - given.positional.data() + 1));
  };
  if (name == "with_effects") {
    const std::string target = given[1]["as_operator"].text();
    const Vars results =
        call_operator(target, {{given.positional.begin() + 2, given.positional.end()}, given.named},
                      {outputs.begin() + (outputs.empty() ? 0 : 1), outputs.end()});
    return results.size() == 1 && is_never(results[0]) ? results : leaves(0) + results;
  }
  if (name == "cond") return cond(given);
  if (name == "while_loop") return while_loop(given);
  if (name == "scan") return scan(given[0], leaves(1), leaves(2), leaves(3));
  if (name == "map_impl") return scan(given[0], {}, leaves(1), leaves(2));
  if (name == "auto_functionalized") return auto_functionalized(given, outputs);
  if (name == "auto_functionalized_v2") return auto_functionalized_over_bases(given, outputs);
  if (name == "wrap_with_set_grad_enabled") return with_grad_mode(given);
  if (name == "invoke_subgraph") return inline_graph(given[0], writer_, leaves_after(1));
  if (name == "hints_wrapper") return hints_wrapper(given);
  if (name == "wrap_with_autocast") return with_autocast(given);
  if (name == "associative_scan") return associative_scan(given[0], leaves(1), leaves_after(1));
  return {writer_.missing(fmt::format("torch.ops.higher_order.{}", name))};
}

}  // namespace rushlight::core::exported
