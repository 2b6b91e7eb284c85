#include "passes/schedule/plan_arena.h"

#include <algorithm>
#include <map>
#include <set>

#include "passes/launches.h"

namespace rushlight::core {
namespace {

constexpr int64_t alignment = Pool::buffer_alignment;

/// The buffers that a node uses. A sweep's launches alternate, so all their buffers are live throughout it.
Vars inputs_at(const Node& node) {
  if (!node.is(NodeKind::Sweep)) return node.inputs();
  Vars inputs;
  for (const Node* launch : node.block().nodes())
    inputs.insert(inputs.end(), launch->inputs().begin(), launch->inputs().end());
  return inputs;
}

/// A best-fit allocator of offsets. Among equal gaps it takes the lowest, which is likely to be in the cache.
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

/// The part of the arena for the tensors whose byte counts are multiples of one product of varying sizes. Its
/// offsets are in units of that product, so one plan holds for all sizes.
struct Section {
  Occupancy occupancy;
  int64_t size = 0;
  std::vector<std::pair<Node*, int64_t>> starts;
};

/// A section's unit: the variables in the product, and whether it must be rounded up for alignment.
using Unit = std::pair<std::vector<size_t>, bool>;

/// The tensor's unit, and how many of them it needs. Nothing if its layout varies and is not dense.
std::optional<std::pair<Unit, int64_t>> room_for(const Layout& layout, const SizeVariables* sizes) {
  const bool varies = sizes != nullptr && sizes->varies(layout);
  if (varies && !layout.is_dense()) return std::nullopt;
  const Reach reach = layout.reach();
  const Monomial elements = varies ? sizes->meaning_of(layout.numel()) : Monomial{reach.high - reach.low};
  const int64_t bytes = std::max<int64_t>(elements.coefficient * element_size(layout.dtype), 1);
  if (!elements.variables.empty() && bytes < alignment)
    return std::pair(Unit{elements.variables, true}, bytes);
  return std::pair(Unit{elements.variables, false}, (bytes + alignment - 1) / alignment * alignment);
}

/// Has the size program lay the sections out, one after another.
void place_at_run_time(const std::map<Unit, Section>& sections, SizeVariables& sizes) {
  SizeProgram& program = sizes.program;
  for (const auto& [unit, section] : sections) {
    int step = sizes.slot_of({1, unit.first});
    if (unit.second) step = program.round_up(step, alignment);
    const int base = program.arena_size;
    std::map<int64_t, int> slots{{0, base}};
    for (const auto& [node, start] : section.starts) {
      if (!slots.contains(start)) slots[start] = program.multiply_add(step, SizeProgram::one, start, base);
      node->set_attribute("slot", slots[start]);
    }
    program.arena_size = program.multiply_add(step, SizeProgram::one, section.size, base);
  }
}

}  // namespace

void plan_arena(Graph& graph) {
  struct Tenancy {
    Section* section;
    int64_t start;
    int64_t size;
    size_t uses_left;
  };
  SizeVariables* sizes = SizeVariables::of(graph);
  std::map<Unit, Section> sections;
  std::unordered_map<const Var*, Tenancy> tenants;
  for (Node* node : graph.nodes()) {
    const bool needs_room = node->is(NodeKind::Allocate) && is_temporary(*node->output());
    if (const auto room = needs_room ? room_for(node->output()->layout(), sizes) : std::nullopt) {
      const Layout& layout = node->output()->layout();
      const auto& [unit, size] = *room;
      Section& section = sections[unit];
      const int64_t start = section.occupancy.take(size);
      section.size = std::max(section.size, start + size);
      section.starts.emplace_back(node, start);
      tenants[node->output()] = {&section, start, size, node->output()->uses().size()};
      node->kind = NodeKind::ArenaSlot;
      node->set_attribute("offset",
                          (sizes != nullptr ? 0 : start) - layout.reach().low * element_size(layout.dtype));
    }
    for (const Var* input : inputs_at(*node)) {
      const auto tenant = tenants.find(input);
      if (tenant != tenants.end() && --tenant->second.uses_left == 0)
        tenant->second.section->occupancy.give_back(tenant->second.start, tenant->second.size);
    }
  }
  if (sizes != nullptr) place_at_run_time(sections, *sizes);
}

}  // namespace rushlight::core
