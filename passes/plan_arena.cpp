#include "passes/plan_arena.h"

#include <algorithm>
#include <map>
#include <set>

namespace rushlight::core {
namespace {

constexpr int64_t alignment = Pool::buffer_alignment;

bool only_launches_use(const Var& var) {
  return std::ranges::all_of(var.uses(), [](const Use& use) { return use.user->is(NodeKind::Launch); });
}

/// Best fit, and the lowest of equal gaps, which keeps reusing addresses while they are still in the cache.
class Occupancy {
 public:
  int64_t take(int64_t bytes) {
    const auto best = gaps_by_size_.lower_bound({bytes, 0});
    if (best == gaps_by_size_.end()) return std::exchange(top_, top_ + bytes);
    const auto [size, start] = *best;
    remove_gap(start);
    if (size > bytes) add_gap(start + bytes, size - bytes);
    return start;
  }

  void give_back(int64_t start, int64_t bytes) {
    if (gaps_.contains(start + bytes)) bytes += remove_gap(start + bytes);
    if (auto below = gaps_.lower_bound(start); below != gaps_.begin()) {
      --below;
      if (below->first + below->second == start) bytes += remove_gap(start = below->first);
    }
    if (start + bytes == top_) {
      top_ = start;
    } else {
      add_gap(start, bytes);
    }
  }

 private:
  void add_gap(int64_t start, int64_t size) {
    gaps_[start] = size;
    gaps_by_size_.emplace(size, start);
  }

  int64_t remove_gap(int64_t start) {
    const int64_t size = gaps_.extract(start).mapped();
    gaps_by_size_.erase({size, start});
    return size;
  }

  int64_t top_ = 0;                  // All is free from here on.
  std::map<int64_t, int64_t> gaps_;  // Sizes by start.
  std::set<std::pair<int64_t, int64_t>> gaps_by_size_;
};

}  // namespace

void plan_arena(Graph& graph) {
  struct Tenancy {
    int64_t start;
    int64_t bytes;
    size_t uses_left;
  };
  Occupancy occupancy;
  std::unordered_map<const Var*, Tenancy> tenants;
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Allocate) && only_launches_use(*node->output())) {
      const Layout& layout = node->output()->layout();
      const Reach reach = layout.reach();
      const int64_t bytes = std::max<int64_t>((reach.high - reach.low) * element_size(layout.dtype), 1);
      const int64_t padded = (bytes + alignment - 1) / alignment * alignment;
      const int64_t start = occupancy.take(padded);
      tenants[node->output()] = {start, padded, node->output()->uses().size()};
      node->kind = NodeKind::ArenaSlot;
      node->set_attribute("offset", start - reach.low * element_size(layout.dtype));
    }
    for (const Var* input : node->inputs()) {
      const auto tenant = tenants.find(input);
      if (tenant != tenants.end() && --tenant->second.uses_left == 0)
        occupancy.give_back(tenant->second.start, tenant->second.bytes);
    }
  }
}

}  // namespace rushlight::core
