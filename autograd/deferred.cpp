// The half of History that deals with deferred calls.

#include <unordered_set>

#include "autograd/history.h"

namespace rushlight::core {

void History::resolve(TapeEntry& deferred) {
  if (Edge edge = deferred.call->edge_of_output(deferred.position, *this))
    deferred.branches.push_back({std::move(edge)});
  deferred.kind = TapeEntry::Kind::Resolved;
  deferred.call = {};
}

/// A repeated call's entries are younger than those that lead to them, so the search also renumbers the
/// latter.
void History::complete(std::span<const Edge> edges) {
  if (!has_deferred_) return;
  SmallVector<std::pair<TapeEntry*, size_t>, 32> path;  // Each entry with its next branch.
  const auto enter = [&](const Edge& edge) {
    if (!edge || edge.entry->is_complete) return;
    if (edge.entry->kind == TapeEntry::Kind::Deferred) resolve(*edge.entry);
    path.emplace_back(edge.entry.get(), 0);
  };
  for (const Edge& edge : edges) {
    for (enter(edge); !path.empty();) {
      TapeEntry& entry = *path.back().first;
      if (const size_t next = path.back().second++; next < entry.branches.size()) {
        enter(entry.branches[next].target);
        continue;
      }
      for (const Branch& branch : entry.branches) {
        if (branch.target && branch.target.entry->order > entry.order) entry.order = entry_count_++;
      }
      entry.is_complete = true;
      path.pop_back();
    }
  }
}

Edge History::behind_deferral(const Edge& edge) {
  const TapeEntry& entry = *edge.entry;
  return entry.kind == TapeEntry::Kind::Resolved && !entry.branches.empty() ? entry.branches[0].target : edge;
}

bool History::leads_to_leaf(const Edge& edge) {
  if (!edge || !has_deferred_) return static_cast<bool>(edge);
  std::unordered_set<const TapeEntry*, std::hash<const TapeEntry*>, std::equal_to<>,
                     PoolAllocator<const TapeEntry*>>
      seen;
  TapeEntries pending{edge.entry.get()};
  TapeEntries deferred;  // Left for last, since repeating a call is costly.
  for (size_t next = 0; next < pending.size() || !deferred.empty(); ++next) {
    if (next == pending.size()) {
      resolve(*pending.emplace_back(deferred.back()));
      deferred.pop_back();
    }
    TapeEntry& entry = *pending[next];
    if (entry.kind == TapeEntry::Kind::Deferred) {
      deferred.push_back(&entry);
    } else if (entry.kind != TapeEntry::Kind::Operation && entry.kind != TapeEntry::Kind::Resolved) {
      return true;
    }
    for (const Branch& branch : entry.branches) {
      if (branch.target && seen.insert(branch.target.entry.get()).second)
        pending.push_back(branch.target.entry.get());
    }
  }
  return false;
}

}  // namespace rushlight::core
