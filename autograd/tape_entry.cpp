#include "autograd/tape_entry.h"

#include <algorithm>
#include <unordered_set>

namespace rushlight::core {

bool Branch::saves_tensors() const {
  return std::ranges::any_of(saved, [](const Saved& one) { return one.value.is_tensor(); });
}

void Branch::spoil(Kind fault) {
  kind = fault;
  function = nullptr;
  joint = nullptr;
  saved.clear();
}

TapeEntries entries_behind(std::span<const Edge> edges, uint64_t first_order) {
  TapeEntries entries;
  std::unordered_set<const TapeEntry*, std::hash<const TapeEntry*>, std::equal_to<>,
                     PoolAllocator<const TapeEntry*>>
      seen;
  const auto visit = [&](const Edge& edge) {
    if (edge && edge.entry->order >= first_order && seen.insert(edge.entry.get()).second)
      entries.push_back(edge.entry.get());
  };
  std::ranges::for_each(edges, visit);
  for (size_t next = 0; next < entries.size(); ++next) {
    for (const Branch& branch : entries[next]->branches) visit(branch.target);
  }
  std::ranges::sort(entries, {}, &TapeEntry::order);
  return entries;
}

}  // namespace rushlight::core
