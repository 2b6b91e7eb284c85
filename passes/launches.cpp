#include "passes/launches.h"

#include <algorithm>

#include "passes/loops.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

bool writes_input(const Node& node, size_t index) {
  if (node.is(NodeKind::Launch)) return node.payload_as<Launch>().writes(index);
  if (node.is(NodeKind::NativeLaunch)) return index >= node.payload_as<NativeLaunch>().kernel.operands.size();
  return node.op != nullptr && node.op->role == Role::Host && node.op->schema.parameters[index].written;
}

void visit_with_held(Var* var, bool writes, const std::function<void(Var*, bool)>& visit) {
  visit(var, writes);
  if (var->node() == nullptr || !holds_its_inputs(*var->node())) return;
  for (Var* held : var->node()->inputs()) visit_with_held(held, writes, visit);
}

}  // namespace

bool is_temporary(const Var& buffer) {
  return buffer.is_made_by(NodeKind::Allocate) &&
         std::ranges::all_of(buffer.uses(), [](const Use& use) { return use.user->is(NodeKind::Launch); });
}

bool is_local_temporary(const Var& buffer) {
  return is_temporary(buffer) && std::ranges::all_of(buffer.uses(), [&](const Use& use) {
           return use.user->owner() == buffer.block();
         });
}

void for_each_buffer(const Node& node, const std::function<void(Var* buffer, bool writes)>& visit) {
  for (const Node* user : with_nested_nodes(node)) {
    for (size_t index = 0; index < user->inputs().size(); ++index)
      visit_with_held(user->input(index), writes_input(*user, index), visit);
  }
}

std::vector<Node*> users_of(const Var& buffer) {
  std::vector<Node*> users;
  for (const Use& use : buffer.uses()) {
    const Vars& inputs = use.user->inputs();
    if (std::ranges::find(inputs, &buffer) == inputs.begin() + static_cast<ptrdiff_t>(use.index))
      users.push_back(use.user);
  }
  return users;
}

Node& add_launch(Kernel kernel, const Vars& buffers, std::string label, Node& position) {
  Vars inputs;
  std::vector<int> numbers(buffers.size(), Access::no_buffer);
  for_each_access(kernel, [&](Access& access) {
    if (access.buffer == Access::no_buffer) return;
    int& number = numbers[access.buffer];
    if (number == Access::no_buffer) {
      number = static_cast<int>(inputs.size());
      inputs.push_back(buffers[access.buffer]);
    }
    access.buffer = number;
  });
  simplify_axes(kernel);
  auto payload = std::make_shared<Launch>();
  payload->kernel = std::move(kernel);
  payload->label = std::move(label);
  Node& node = Builder(position, position.location).add(NodeKind::Launch, inputs);
  node.payload = std::move(payload);
  set_hints(node, hints_of(position));
  return node;
}

Var* add_temporary(DType dtype, Size elements, Node& position) {
  return Builder(position, position.location)
      .make(NodeKind::Allocate, {}, Type::tensor(SymbolicLayout{dtype, {elements}, {Size(1)}}));
}

std::vector<Freedom> freedoms_of(const Node& launch) {
  std::vector<Freedom> freedoms;
  for (const Var* input : launch.inputs()) freedoms.push_back({.is_constant = input->constant() != nullptr});
  const Kernel& kernel = kernel_in(launch);
  for_each_access(kernel, [&](const Access& access) {
    if (access.buffer != Access::no_buffer && freedoms[access.buffer].is_constant)
      freedoms[access.buffer].is_constant = !varies(kernel, access);
  });
  return freedoms;
}

}  // namespace rushlight::core
