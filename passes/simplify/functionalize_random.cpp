#include "passes/simplify/functionalize_random.h"

#include <algorithm>

#include "operators/registry.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

bool is_constant_step(const Node* node, const Operator& step) {
  return node != nullptr && node->op == &step && node->input(1)->constant() != nullptr;
}

/// (base + a) + b becomes base + (a + b), so that no draw waits for the offset of the one before.
void count_from_base(Node& node, const Operator& step) {
  if (!is_constant_step(&node, step)) return;
  const Node* earlier = node.input(0)->node();
  if (!is_constant_step(earlier, step)) return;
  const auto words = [](const Node& of) { return static_cast<uint64_t>(of.input(1)->constant()->integer()); };
  node.set_inputs({earlier->input(0), Builder(node).constant(words(*earlier) + words(node))});
}

bool has_role(const Node& node, Role role) {
  return (node.is(NodeKind::Operator) && node.op->role == role) ||
         std::ranges::any_of(node.blocks(), [&](const auto& block) {
           return std::ranges::any_of(block->nodes(),
                                      [&](const Node* inner) { return has_role(*inner, role); });
         });
}

/// The seed and the offset, as values.
struct GeneratorValues {
  Vars state{};
  bool is_changed = false;

  void read_before(Node& position) {
    const Operator& read = the_operator("rl::generator_state");
    if (state.empty())
      state = Builder(position, position.location).apply(read, {}, read.schema.results).outputs();
  }

  void write_before(Node& position) {
    if (std::exchange(is_changed, false))
      Builder(position).apply(the_operator("rl::set_generator_state"), state, {});
  }

  void follow(Block& block) {
    for (Node* node : block.nodes()) {
      // A custom operator may throw, so the generator must be up to date before it runs.
      if (node->is(NodeKind::AutoFunctionalized)) write_before(*node);
      if (!node->blocks().empty()) follow_blocks(*node);
      if (node->is(NodeKind::Operator)) follow_operator(*node);
    }
  }

  void follow_operator(Node& node) {
    count_from_base(node, the_operator("rl::offset_after"));
    if (node.op->role == Role::WritesGenerator) {
      *this = {node.inputs(), true};
      node.erase();
    } else if (node.op->role == Role::ReadsGenerator) {
      read_before(node);
      for (size_t index = 0; index < state.size(); ++index)
        node.output(index)->replace_uses_with(state[index]);
      node.erase();
    }
  }

  void follow_blocks(Node& node) {
    const bool writes = has_role(node, Role::WritesGenerator);
    if (!writes && !has_role(node, Role::ReadsGenerator)) return;
    read_before(node);
    for (const auto& block : node.blocks()) {
      GeneratorValues inside{state};
      for (size_t index = 0; writes && node.is(NodeKind::Loop) && index < state.size(); ++index) {
        node.add_input(state[index]);
        inside.state[index] = block->add_parameter(state[index]->type);
      }
      inside.follow(*block);
      for (size_t index = 0; writes && index < state.size(); ++index) block->add_result(inside.state[index]);
    }
    for (size_t index = 0; writes && index < state.size(); ++index)
      state[index] = node.add_output(state[index]->type);
    is_changed |= writes;
  }
};

}  // namespace

void functionalize_random(Graph& graph) {
  GeneratorValues generator;
  generator.follow(graph);
  generator.write_before(graph.end());
}

}  // namespace rushlight::core
