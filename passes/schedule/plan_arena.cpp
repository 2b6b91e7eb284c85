#include "passes/schedule/plan_arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "runtime/facts/size_binding.h"
#include "runtime/kernel/kernel.h"
#include "runtime/kernel/lowered_nodes.h"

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

/// Lays out the temporaries of one stage at the sample sizes, and notes which lie next to each other. Only
/// that order is kept, so the plan holds for all sizes.
class PartPlanner {
 public:
  size_t add(Node& node, Size bytes, Size offset) {
    const int64_t room = std::max(bytes.sample(), alignment);
    const int64_t start = occupancy_.take(room);
    const size_t number = places_.size();
    places_.push_back({&node, start, room, offset, {bytes}});
    const auto place = live_.emplace(start, number).first;
    if (place != live_.begin()) places_[number].tenant.below.push_back(std::prev(place)->second);
    if (std::next(place) != live_.end()) places_[std::next(place)->second].tenant.below.push_back(number);
    return number;
  }

  void release(size_t number, size_t time) {
    occupancy_.give_back(places_[number].start, places_[number].room);
    live_.erase(places_[number].start);
    last_use_ = time;
  }

  bool is_empty() const { return places_.empty(); }
  size_t last_use() const { return last_use_; }

  void carry_out(int stage, size_t block) const {
    const auto is_fixed = [](const Place& place) {
      return place.tenant.bytes.is_constant() && place.offset.is_constant();
    };
    const auto part = block == 0 && std::ranges::all_of(places_, is_fixed)
                          ? nullptr
                          : std::make_shared<ArenaPart>(ArenaPart{stage, block, {}});
    std::vector<size_t> order(places_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t number) { return places_[number].start; });
    std::vector<size_t> positions(order.size());
    for (size_t position = 0; position < order.size(); ++position) {
      const Place& place = places_[order[position]];
      auto slot = std::make_shared<ArenaSlot>();
      slot->part = part;
      slot->tenant = positions[order[position]] = position;
      slot->offset = place.offset + (part ? 0 : place.start);
      place.node->kind = NodeKind::ArenaSlot;
      place.node->payload = std::move(slot);
      if (!part) continue;
      for (size_t& below : part->tenants.emplace_back(place.tenant).below) below = positions[below];
    }
  }

 private:
  struct Place {
    Node* node;
    int64_t start;
    int64_t room;
    Size offset;
    ArenaPart::Tenant tenant;
  };

  Occupancy occupancy_;
  std::vector<Place> places_;
  std::map<int64_t, size_t> live_;  // By start.
  size_t last_use_ = 0;
};

bool only_kernels_use(const Var& buffer) {
  return std::ranges::all_of(buffer.uses(), [](const Use& use) {
    return use.user->is(NodeKind::Launch) || use.user->is(NodeKind::NativeLaunch);
  });
}

/// The elements that a temporary needs before and from its first one. Nothing if that cannot be told.
std::optional<SymbolicReach> reach_of_temporary(const SymbolicLayout& layout) {
  if (is_proven_dense(layout)) return SymbolicReach{0, layout.numel()};
  return Access{.strides = layout.strides}.reach(layout.sizes);
}

Size aligned(Size bytes) {
  return divides(alignment, bytes) ? bytes : floor_div(bytes + (alignment - 1), alignment) * alignment;
}

/// A part is laid out when its stage is bound, and may then take over a block whose tenants are all dead.
void assign_blocks(const std::vector<PartPlanner>& parts, const std::vector<size_t>& binding_times) {
  std::vector<size_t> busy_until{SIZE_MAX};
  parts[0].carry_out(0, 0);
  for (size_t stage = 1; stage < parts.size(); ++stage) {
    if (parts[stage].is_empty()) continue;
    const size_t block =
        std::ranges::find_if(busy_until, [&](size_t time) { return time < binding_times[stage]; }) -
        busy_until.begin();
    busy_until.resize(std::max(busy_until.size(), block + 1));
    busy_until[block] = parts[stage].last_use();
    parts[stage].carry_out(static_cast<int>(stage), block);
  }
}

}  // namespace

void plan_arena(Graph& graph) {
  struct Tenancy {
    int stage;
    size_t number;
    size_t uses_left;
  };
  std::vector<PartPlanner> parts(1);
  std::vector<size_t> binding_times{0};
  std::unordered_map<const Var*, Tenancy> tenants;
  for (size_t time = 0; Node * node : graph.nodes()) {
    ++time;
    if (node->is(NodeKind::BindSizes) && node->payload_as<SizeBinding>().stage > 0) {
      parts.emplace_back();
      binding_times.push_back(time);
    }
    const bool needs_room = node->is(NodeKind::Allocate) && only_kernels_use(*node->output());
    if (const auto reach = needs_room ? reach_of_temporary(node->output()->layout()) : std::nullopt) {
      const int64_t element = element_size(node->output()->layout().dtype);
      const Size bytes = aligned((reach->high - reach->low) * element);
      const int stage = std::max(stage_of(bytes), stage_of(reach->low));
      tenants[node->output()] = {stage, parts.at(stage).add(*node, bytes, -reach->low * element),
                                 node->output()->uses().size()};
    }
    for (const Var* input : inputs_at(*node)) {
      const auto tenant = tenants.find(input);
      if (tenant != tenants.end() && --tenant->second.uses_left == 0)
        parts[tenant->second.stage].release(tenant->second.number, time);
    }
  }
  assign_blocks(parts, binding_times);
}

}  // namespace rushlight::core
