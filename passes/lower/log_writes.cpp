#include "passes/lower/log_writes.h"

#include "passes/node_effects.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// Once this share of a tensor is written, saving it in one piece costs less. That also bounds the log.
constexpr double largest_saved_share = 0.5;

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
  saved.elements += usual_count_of(how ? scatter.input(2)->layout() : window.layout);
  saved.is_whole = saved.elements > largest_saved_share * usual_count_of(tensor->layout());
  Builder builder(scatter, scatter.location);
  if (saved.is_whole) {
    builder.add(NodeKind::Save, {tensor});
    return;
  }
  Node& view = builder.add(NodeKind::View, {tensor}, {Type::tensor(window.layout)});
  view.payload = scatter.payload;
  Node& save = builder.add(NodeKind::Save, {view.output()});
  if (!how) return;
  save.add_input(scatter.input(2));
  save.set_attribute("dim", how->dim);
}

void WriteLogger::keep_writes(Node& position) {
  if (!saved_.empty()) Builder(position).add(NodeKind::KeepWrites);
  saved_.clear();
}

}  // namespace rushlight::core
