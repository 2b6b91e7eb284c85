#include "passes/simplify/seen.h"

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/hints.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

Seen Seen::of(Var* value) {
  if (!value->is_made_by(NodeKind::View)) return {value, {value->layout(), 0}};
  return {value->node()->input(), Window::of(*value->node())};
}

Var* add_view(Var* base, const SymbolicLayout& layout, Size offset, Node& position) {
  Node& view = Builder(position, position.location).add(NodeKind::View, {base}, {Type::tensor(layout)});
  view.payload = std::make_shared<Window>(layout, offset);
  return view.output();
}

std::optional<Seen> converted_from(const Var& tensor) {
  const Node* copy = tensor.node();
  if (copy == nullptr || !copy->is(NodeKind::Scatter) || scattering_of(*copy) ||
      !copy->input(1)->type->layout)
    return std::nullopt;
  const Window& window = Window::of(*copy);
  const Seen original = Seen::of(copy->input(1));
  SymbolicLayout layout = original.window.layout;
  const DType dtype = std::exchange(layout.dtype, tensor.layout().dtype);
  if (dtype == layout.dtype || original.base->layout().dtype != dtype || !same(layout, tensor.layout()) ||
      !same(layout, window.layout) || !window.offset.is(0))
    return std::nullopt;
  return original;
}

Var* add_conversion(Var* tensor, DType dtype, Node& position) {
  SymbolicLayout layout = tensor->layout();
  layout.dtype = dtype;
  const TypePtr type = Type::tensor(layout);
  Builder builder(position, position.location);
  Node& copy = builder.add(NodeKind::Scatter, {builder.make(NodeKind::Allocate, {}, type), tensor}, {type});
  copy.payload = std::make_shared<Window>(layout, 0);
  return copy.output();
}

Node& read_operand_from(Node& product, size_t side, Var* base, Size shift) {
  Window window = Seen::of(product.input(side)).window;
  window.layout.dtype = base->layout().dtype;
  Builder builder(product, product.location);
  Vars inputs = product.inputs();
  inputs[side] = add_view(base, window.layout, window.offset + shift, product);
  inputs[3] = builder.constant(static_cast<int>(product.output()->layout().dtype));
  Node& mixed = builder.apply(the_operator("rl::contract_mixed"), inputs, {product.output()->type});
  set_hints(mixed, hints_of(product));
  mixed.output()->name = product.output()->name;
  product.output()->replace_uses_with(mixed.output());
  product.erase();
  return mixed;
}

const Var* first_with_contents_of(const Var* value) {
  // The limit keeps the passes linear in the size of the graph.
  constexpr size_t most_copies = 16;
  for (size_t step = 0; step < most_copies && value->node() != nullptr && is_plain_copy(*value->node());
       ++step)
    value = value->node()->input(1);
  return value;
}

}  // namespace rushlight::core
