#include "passes/simplify/seen.h"

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"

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

const Var* first_with_contents_of(const Var* value) {
  // The limit keeps the passes linear in the size of the graph.
  constexpr size_t most_copies = 16;
  for (size_t step = 0; step < most_copies && value->node() != nullptr && is_plain_copy(*value->node());
       ++step)
    value = value->node()->input(1);
  return value;
}

}  // namespace rushlight::core
