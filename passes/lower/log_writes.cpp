#include "passes/lower/log_writes.h"

#include "passes/loops.h"
#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// Once this share of a tensor is written, saving it in one piece costs less. That also bounds the log.
constexpr double largest_saved_share = 0.5;
/// What it costs to save anything in each trip, in elements. The loop then cannot become one function.
constexpr double cost_of_saving_in_a_loop = 256;
/// For a loop whose trips cannot be counted. It is high, since the log grows with each.
constexpr double most_usual_trips = 1024;

double usual_count_of(const SymbolicLayout& layout) {
  double count = 1;
  for (const Size size : layout.sizes) count *= static_cast<double>(size.sample());
  return count;
}

}  // namespace

void WriteLogger::save_for(Node& scatter) {
  Var* tensor = scatter.input(0);
  Saved& saved = saved_[tensor];
  if (saved.is_whole) return;
  const Window& window = Window::of(scatter);
  const std::optional<Scattering> how = scattering_of(scatter);
  const Block& block = *scatter.owner();
  const double elements = usual_count_of(how ? scatter.input(2)->layout() : window.layout);
  const double runs = usual_runs_of(block, most_usual_trips);
  saved.elements += runs * (runs > 1 ? elements + cost_of_saving_in_a_loop : elements);
  if (saved.elements > largest_saved_share * usual_count_of(tensor->layout()))
    return save_whole(tensor, scatter);
  Builder builder(scatter, scatter.location);
  Node& view = builder.add(NodeKind::View, {tensor}, {Type::tensor(window.layout)});
  view.payload = scatter.payload;
  Node& save = builder.add(NodeKind::Save, {view.output()});
  if (!how) return;
  save.add_input(scatter.input(2));
  save.set_attribute("dim", how->dim);
}

void WriteLogger::save_whole(Var* tensor, Node& position) {
  if (std::exchange(saved_[tensor].is_whole, true)) return;
  Builder(outermost_around(position), position.location).add(NodeKind::Save, {tensor});
}

void WriteLogger::keep_writes(Node& position) {
  if (!saved_.empty()) Builder(position).add(NodeKind::KeepWrites);
  saved_.clear();
}

}  // namespace rushlight::core
