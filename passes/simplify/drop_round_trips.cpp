#include "passes/simplify/drop_round_trips.h"

#include <algorithm>

#include "passes/node_effects.h"
#include "passes/simplify/seen.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// Keeps the pass linear in the size of the graph.
constexpr size_t longest_trip = 16;

/// The dimension and the position of a mask's one true element, if the mask is a vector along that dimension.
std::optional<std::pair<size_t, int64_t>> only_true_in(const Tensor& mask) {
  const size_t dim = std::ranges::find(mask.sizes(), mask.numel()) - mask.sizes().begin();
  if (mask.numel() < 2 || dim == mask.sizes().size() || mask.strides()[dim] != 1) return std::nullopt;
  const std::span<const bool> flags(mask.data<bool>(), mask.numel());
  if (std::ranges::count(flags, true) != 1) return std::nullopt;
  return std::pair(dim, std::ranges::find(flags, true) - flags.begin());
}

/// `select_scatter` decomposes into `where(arange(n) == i, source.expand(...), self)`. This makes a copy and
/// a write of that again.
void restore_select_scatter(Node& where) {
  const Value* mask = where.input(0)->constant();
  const SymbolicLayout& layout = where.output()->layout();
  const auto is_like_result = [&](const Var* operand) {
    return operand->type->layout && operand->layout().dtype == layout.dtype &&
           same(operand->layout().sizes, layout.sizes);
  };
  if (mask == nullptr || !mask->is_tensor() || mask->tensor().dtype() != DType::Bool ||
      mask->tensor().rank() != layout.rank() || is_complex(layout.dtype) || !is_like_result(where.input(1)) ||
      !is_like_result(where.input(2)))
    return;
  const auto chosen = only_true_in(mask->tensor());
  Seen source = Seen::of(where.input(1));
  if (!chosen || !source.window.layout.strides[chosen->first].is(0)) return;
  const auto [dim, position] = *chosen;
  SymbolicLayout slab = layout;
  slab.sizes[dim] = source.window.layout.sizes[dim] = 1;
  Builder builder(where, where.location);
  const TypePtr& type = where.output()->type;
  Node& copy =
      builder.add(NodeKind::Scatter, {builder.make(NodeKind::Allocate, {}, type), where.input(2)}, {type});
  copy.payload = std::make_shared<Window>(layout, 0);
  Var* values = add_view(source.base, source.window.layout, source.window.offset, where);
  Node& write = builder.add(NodeKind::Scatter, {copy.output(), values}, {type});
  write.payload = std::make_shared<Window>(slab, layout.strides[dim] * position);
  where.output()->replace_uses_with(write.output());
  where.erase();
}

/// Whether the scatter is a copy in which each element moves by the same distance in memory.
bool only_shifts(const Node& scatter) {
  const SymbolicLayout& from = scatter.input(1)->layout();
  const SymbolicLayout& to = Window::of(scatter).layout;
  return !scattering_of(scatter) && same(from.sizes, to.sizes) && lies_like(from, to);
}

bool overwrites_all(const Node& scatter) {
  return !scattering_of(scatter) && Window::of(scatter).covers(scatter.output()->layout());
}

/// A copy of a part of `origin`, and the writes to that copy.
struct Trip {
  Seen origin;
  std::vector<Node*> writes;  // The latest first.
};

std::optional<Trip> trip_ending_in(Var* value) {
  std::vector<Node*> writes;
  for (size_t step = 0; step < longest_trip && value->is_made_by(NodeKind::Scatter); ++step) {
    Node& scatter = *value->node();
    if (!overwrites_all(scatter)) {
      writes.push_back(&scatter);
      value = scatter.input(0);
    } else if (only_shifts(scatter)) {
      return Trip{Seen::of(scatter.input(1)), std::move(writes)};
    } else {
      break;
    }
  }
  return std::nullopt;
}

/// An indexed scatter can fail, so remove_dead_code would keep it although its replacement fails alike.
void erase_if_unread(Node& scatter) {
  const std::vector<Use> uses(scatter.output()->uses().begin(), scatter.output()->uses().end());
  const auto is_dead_view = [](const Use& use) {
    return use.user->is(NodeKind::View) && use.user->output()->uses().empty();
  };
  if (!std::ranges::all_of(uses, is_dead_view)) return;
  for (const Use& use : uses) use.user->erase();
  scatter.erase();
}

/// Lets those who only read `part` find its elements in `whole`, from `offset` on.
void redirect_reads(Var& part, Var* whole, Size offset) {
  for (const auto [user, index] : std::vector(part.uses().begin(), part.uses().end())) {
    if (user->is(NodeKind::View)) {
      user->set_input(0, whole);
      user->payload = std::make_shared<Window>(Window::of(*user).layout, Window::of(*user).offset + offset);
    } else if (user->is(NodeKind::Operator) || (user->is(NodeKind::Scatter) && index > 0)) {
      user->set_input(index, add_view(whole, part.layout(), offset, *user));
    }
  }
}

/// If the scatter puts a changed copy of a view back where it came from, repeats the changes there instead.
void write_through_view(Node& back) {
  if (!only_shifts(back) || is_plain_copy(back)) return;
  const Seen source = Seen::of(back.input(1));
  if (!source.window.covers(source.base->layout())) return;
  const std::optional<Trip> trip = trip_ending_in(source.base);
  const Size offset = Window::of(back).offset;
  const SymbolicLayout& layout = back.output()->layout();
  if (!trip || trip->writes.empty() || !same(trip->origin.window.offset, offset) ||
      !same(trip->origin.base->layout(), layout) || source.base->layout().dtype != layout.dtype ||
      source.window.layout.dtype != layout.dtype || trip->origin.window.layout.dtype != layout.dtype)
    return;
  Var* contents = trip->origin.base;
  if (!overwrites_all(back) && first_with_contents_of(back.input(0)) != first_with_contents_of(contents))
    return;
  for (size_t index = trip->writes.size(); index-- > 0;) {
    VarMap unchanged;
    Node& write = Builder(*trip->writes[index]).copy(*trip->writes[index], unchanged);
    write.set_input(0, contents);
    write.payload = std::make_shared<Window>(Window::of(write).layout, Window::of(write).offset + offset);
    contents = write.output();
    contents->type = back.output()->type;
  }
  back.output()->replace_uses_with(contents);
  back.erase();
  redirect_reads(*source.base, contents, offset);
  for (Node* write : trip->writes) erase_if_unread(*write);
}

/// If the committed contents descend from the tensor itself, removes the whole copies on the way.
void shorten_commit(const Node& commit) {
  const auto feeds_another_commit = [&](const Use& use) {
    return use.user->is(NodeKind::Commit) && use.user != &commit;
  };
  std::vector<Node*> copies;
  const Var* value = commit.input(1);
  while (value->is_made_by(NodeKind::Scatter)) {
    // The other commit might read it after this one has overwritten it.
    if (std::ranges::any_of(value->uses(), feeds_another_commit)) return;
    const bool is_copy = is_plain_copy(*value->node());
    if (is_copy) copies.push_back(value->node());
    value = value->node()->input(is_copy ? 1 : 0);
  }
  if (value != commit.input(0)) return;
  for (size_t index = copies.size(); index-- > 0;) {
    copies[index]->output()->replace_uses_with(copies[index]->input(1));
    copies[index]->erase();
  }
}

std::vector<Node*> nodes_of_kind(const Graph& graph, NodeKind kind) {
  std::vector<Node*> nodes = graph.nodes();
  std::erase_if(nodes, [&](const Node* node) { return !node->is(kind); });
  return nodes;
}

}  // namespace

void drop_round_trips(Graph& graph) {
  // The commits before a host's operator overwrite tensors whose copies may be read afterwards.
  if (!nodes_of_kind(graph, NodeKind::AutoFunctionalized).empty()) return;
  for (Node* node : nodes_of_kind(graph, NodeKind::Operator)) {
    if (node->op->schema.name == "aten::where") restore_select_scatter(*node);
  }
  for (Node* node : nodes_of_kind(graph, NodeKind::Scatter)) write_through_view(*node);
  for (const Node* commit : nodes_of_kind(graph, NodeKind::Commit)) shorten_commit(*commit);
}

}  // namespace rushlight::core
