#include "runtime/grad/step.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core {

bool Branch::saves_tensors() const {
  return std::ranges::any_of(saved, [](const Saved& one) { return one.value.is_tensor(); });
}

void Branch::spoil(Kind fault) {
  kind = fault;
  function = nullptr;
  saved.clear();
}

Steps steps_behind(std::span<const Edge> edges) {
  Steps steps;
  std::unordered_set<const Step*, std::hash<const Step*>, std::equal_to<>, PoolAllocator<const Step*>> seen;
  const auto visit = [&](const Edge& edge) {
    if (edge && seen.insert(edge.step.get()).second) steps.push_back(edge.step.get());
  };
  std::ranges::for_each(edges, visit);
  for (size_t next = 0; next < steps.size(); ++next) {
    for (const Branch& branch : steps[next]->branches) visit(branch.target);
  }
  std::ranges::sort(steps, {}, &Step::order);
  return steps;
}

}  // namespace rushlight::core
