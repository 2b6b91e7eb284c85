#include "passes/schedule/bind_sizes.h"

#include <algorithm>

#include "runtime/facts/size_variables.h"
#include "runtime/kernel/backend.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

int slot_for(int64_t number, SizeVariables& sizes) {
  return sizes.varies(number) ? sizes.slot_of(sizes.meaning_of(number)) : Term::no_slot;
}

void bind_kernel(Node& node, Var* table, SizeVariables& sizes) {
  Kernel& kernel = node.payload_as<Launch>().kernel;
  const auto bind = [&](int64_t number) {
    if (sizes.varies(number) && !kernel.varying.slot_of(number))
      kernel.varying.slots.emplace_back(number, slot_for(number, sizes));
  };
  std::ranges::for_each(kernel.extents, bind);
  for (const Body* body : {&kernel.inner, &kernel.outer}) {
    for (const Access& access : body->accesses) {
      std::ranges::for_each(access.strides, bind);
      bind(access.offset);
      bind(access.jump);
    }
  }
  if (const Value* steps = node.find_attribute("steps")) {
    Shape slots = steps->shape();
    for (int64_t& step : slots) step = slot_for(step, sizes);
    node.set_attribute("step_slots", make_int_list(slots));
  }
  if (kernel.varying.slots.empty()) return;
  kernel.varying.table = static_cast<int>(node.inputs().size());
  node.add_input(table);
}

/// The attribute `slots` for a tensor; None if none of its numbers varies.
Value slots_for(const Var& var, SizeVariables& sizes) {
  if (!var.type->layout) return {};
  const Value* offset = var.node()->find_attribute("offset");
  Shape slots = var.layout().sizes;
  slots.insert(slots.end(), var.layout().strides.begin(), var.layout().strides.end());
  slots.push_back(offset != nullptr ? offset->integer() : 0);
  for (int64_t& number : slots) number = slot_for(number, sizes);
  return std::ranges::count(slots, Term::no_slot) < std::ssize(slots) ? make_int_list(slots) : Value();
}

}  // namespace

void bind_sizes(Graph& graph) {
  Node* binding = SizeVariables::node_in(graph);
  if (binding == nullptr) return;
  auto& sizes = binding->payload_as<SizeVariables>();
  const std::vector<Node*> nodes = graph.all_nodes();
  const auto after_binding = std::ranges::find(nodes, binding) + 1;
  for (auto place = nodes.begin(); place != nodes.end(); ++place) {
    Node* node = *place;
    if (node->is(NodeKind::Launch)) bind_kernel(*node, binding->output(), sizes);
    if (node->is(NodeKind::Allocate) || node->is(NodeKind::View) || node->is(NodeKind::Alias)) {
      node->set_attribute("slots", slots_for(*node->output(), sizes));
      // Fusion leaves the allocations that no launch uses at the front.
      if (place < after_binding && !node->attribute("slots").is_none())
        node->move_before(after_binding == nodes.end() ? graph.end() : **after_binding);
    } else if (node->op != nullptr && node->op->role == Role::Host) {
      Values of_results;
      for (const Var* result : node->outputs()) of_results.push_back(slots_for(*result, sizes));
      node->set_attribute("slots", make_list(std::move(of_results)));
    }
  }
}

}  // namespace rushlight::core
