#include "passes/plan_arena.h"

#include <algorithm>
#include <map>

namespace rushlight::core {
namespace {

constexpr int64_t alignment = Pool::buffer_alignment;

bool only_launches_use(const Var& var) {
  return std::ranges::all_of(var.uses(), [](const Use& use) { return use.user->is(NodeKind::Launch); });
}

/// First fit, which keeps reusing the lowest addresses while they are still in the cache.
class Occupancy {
 public:
  int64_t take(int64_t bytes) {
    int64_t start = 0;
    for (const auto& [taken, end] : ends_) {
      if (taken - start >= bytes) break;
      start = end;
    }
    ends_[start] = start + bytes;
    return start;
  }
  void give_back(int64_t start) { ends_.erase(start); }

 private:
  std::map<int64_t, int64_t> ends_;
};

}  // namespace

void plan_arena(Graph& graph) {
  struct Tenancy {
    int64_t start;
    size_t uses_left;
  };
  Occupancy occupancy;
  std::unordered_map<const Var*, Tenancy> tenants;
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Allocate) && only_launches_use(*node->output())) {
      const Layout& layout = node->output()->layout();
      const Reach reach = layout.reach();
      const int64_t bytes = std::max<int64_t>((reach.high - reach.low) * element_size(layout.dtype), 1);
      const int64_t start = occupancy.take((bytes + alignment - 1) / alignment * alignment);
      tenants[node->output()] = {start, node->output()->uses().size()};
      node->kind = NodeKind::ArenaSlot;
      node->set_attribute("offset", start - reach.low * element_size(layout.dtype));
    }
    for (const Var* input : node->inputs()) {
      const auto tenant = tenants.find(input);
      if (tenant != tenants.end() && --tenant->second.uses_left == 0)
        occupancy.give_back(tenant->second.start);
    }
  }
}

}  // namespace rushlight::core
