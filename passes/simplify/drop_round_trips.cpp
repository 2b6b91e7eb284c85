#include "passes/simplify/drop_round_trips.h"

#include <algorithm>

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// Keeps the pass linear in the size of the graph.
constexpr size_t longest_trip = 16;

/// A value's elements, as a view shows them or as they are.
struct Seen {
  Var* base;
  Window window;

  static Seen of(Var* value) {
    if (!value->is_made_by(NodeKind::View)) return {value, {value->layout(), 0}};
    return {value->node()->input(), Window::of(*value->node())};
  }
};

/// Whether the scatter is a copy in which each element moves by the same distance in memory.
bool only_shifts(const Node& scatter) {
  const SymbolicLayout& from = scatter.input(1)->layout();
  const SymbolicLayout& to = Window::of(scatter).layout;
  return !scattering_of(scatter) && same(from.sizes, to.sizes) && lies_like(from, to);
}

bool overwrites_all(const Node& scatter) {
  return !scattering_of(scatter) && Window::of(scatter).covers(scatter.output()->layout());
}

const Var* first_with_contents_of(const Var* value) {
  for (size_t step = 0; step < longest_trip && value->node() != nullptr && is_plain_copy(*value->node());
       ++step)
    value = value->node()->input(1);
  return value;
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
  Var* contents = overwrites_all(back) ? trip->origin.base : back.input(0);
  if (first_with_contents_of(contents) != first_with_contents_of(trip->origin.base)) return;
  for (size_t index = trip->writes.size(); index-- > 0;) {
    VarMap unchanged;
    Node& write = Builder(back).copy(*trip->writes[index], unchanged);
    write.set_input(0, contents);
    write.payload = std::make_shared<Window>(Window::of(write).layout, Window::of(write).offset + offset);
    contents = write.output();
    contents->type = back.output()->type;
  }
  back.output()->replace_uses_with(contents);
  back.erase();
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

}  // namespace

void drop_round_trips(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  // The commits before a host's operator overwrite tensors whose copies may be read afterwards.
  if (std::ranges::count(nodes, NodeKind::AutoFunctionalized, &Node::kind) > 0) return;
  std::vector<Node*> scatters;
  std::vector<Node*> commits;
  for (Node* node : nodes) {
    if (node->is(NodeKind::Scatter)) scatters.push_back(node);
    if (node->is(NodeKind::Commit)) commits.push_back(node);
  }
  for (Node* scatter : scatters) write_through_view(*scatter);
  for (const Node* commit : commits) shorten_commit(*commit);
}

}  // namespace rushlight::core
