#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {

bool Window::covers(const SymbolicLayout& base) const {
  return offset.is(0) && (same(layout, base) || (is_proven_dense(layout) && is_proven_dense(base) &&
                                                 same(layout.numel(), base.numel())));
}

std::string Window::summary() const {
  return fmt::format("offset={}, sizes={}, strides={}", offset, to_string(layout.sizes),
                     to_string(layout.strides));
}

std::string ArenaSlot::summary() const {
  if (!part) return fmt::format("offset={}", offset);
  return fmt::format("stage={}, tenant={}, offset={}", part->stage, tenant, offset);
}

std::string SweepShape::summary() const {
  if (cells_per_slice == 1) return fmt::format("slices={}, threads={}", cells, threads);
  return fmt::format("cells={}, cells_per_slice={}, threads={}", cells, cells_per_slice, threads);
}

}  // namespace rushlight::core
