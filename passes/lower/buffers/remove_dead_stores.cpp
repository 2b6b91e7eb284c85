#include "passes/lower/buffers/remove_dead_stores.h"

#include <algorithm>

#include "passes/launches.h"
#include "passes/lower/buffers/access_sets.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

/// A store that is followed by more accesses than this is taken to be live, which keeps this pass linear.
constexpr size_t most_later_accesses = 256;

struct LaterAccess {
  AccessSet set;
  bool writes;
};

/// `later` has the latest access first.
bool is_read(AccessSet store, const std::vector<LaterAccess>& later) {
  if (later.size() > most_later_accesses) return true;
  for (size_t index = later.size(); index-- > 0;) {
    const auto& [set, writes] = later[index];
    if (writes && IterationMap::between(store, set)) return false;
    if (!writes && !are_disjoint(store, set)) return true;
  }
  return false;
}

}  // namespace

void remove_dead_stores(Graph& graph) {
  std::unordered_map<const Var*, std::vector<LaterAccess>> later;
  std::unordered_map<const Var*, bool> is_local;
  const std::vector<Node*> nodes = graph.nodes();
  for (size_t index = nodes.size(); index-- > 0;) {
    Node& node = *nodes[index];
    for (const auto& block : node.blocks()) remove_dead_stores(*block);
    if (node.is(NodeKind::Allocate) && node.output()->uses().empty()) {
      node.erase();
      continue;
    }
    if (!node.is(NodeKind::Launch)) continue;
    const Kernel& kernel = kernel_in(node);
    bool is_live = kernel.can_fail();
    for_each_move(kernel, [&](const Access& access, bool writes) {
      if (!writes || is_live) return;
      const Var* const buffer = node.input(access.buffer);
      const auto [entry, is_new] = is_local.try_emplace(buffer);
      if (is_new) entry->second = is_local_temporary(*buffer);
      is_live = !entry->second || is_read({access, kernel.extents}, later[buffer]);
    });
    if (!is_live) {
      node.erase();
      continue;
    }
    // The launch's reads come before its writes.
    for (const bool wanted : {true, false}) {
      for_each_move(kernel, [&](const Access& access, bool writes) {
        if (writes == wanted) later[node.input(access.buffer)].push_back({{access, kernel.extents}, writes});
      });
    }
  }
}

}  // namespace rushlight::core
