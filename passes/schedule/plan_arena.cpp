#include "passes/schedule/plan_arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "passes/loops.h"
#include "runtime/facts/size_binding.h"
#include "runtime/kernel/kernel.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

constexpr int64_t alignment = Pool::buffer_alignment;

/// What a node uses. A block may run many times, so a buffer that it uses is live throughout.
Vars inputs_at(const Node& node) {
  Vars inputs;
  for (const Node* user : with_nested_nodes(node))
    inputs.insert(inputs.end(), user->inputs().begin(), user->inputs().end());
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

class ArenaPlanner {
 public:
  void plan(const Block& block) {
    for (Node* node : block.nodes()) {
      ++time_;
      if (node->is(NodeKind::BindSizes) && node->payload_as<SizeBinding>().stage > 0)
        bindings_.push_back({node->payload_as<SizeBinding>().stage, time_, &block});
      if (node->is(NodeKind::Allocate) && only_kernels_use(*node->output())) add(*node);
      for (const auto& inner : node->blocks()) plan(*inner);
      for (const Var* input : inputs_at(*node)) {
        const auto tenant = tenants_.find(input);
        if (tenant != tenants_.end() && input->block() == &block && --tenant->second.uses_left == 0)
          parts_[tenant->second.stage].release(tenant->second.number, time_);
      }
    }
  }

  /// A part is laid out when its stage is bound. It may then take over an arena whose tenants are all dead,
  /// unless the next trip of a loop needs them again.
  void assign_arenas() {
    std::vector<std::pair<size_t, const Block*>> busy{{SIZE_MAX, nullptr}};
    parts_[0].carry_out(0, 0);
    for (const Binding& binding : bindings_) {
      const PartPlanner& part = parts_[binding.stage];
      if (part.is_empty()) continue;
      const auto is_free = [&](const auto& use) {
        return use.first < binding.time && use.second == binding.block;
      };
      const size_t arena = std::ranges::find_if(busy, is_free) - busy.begin();
      busy.resize(std::max(busy.size(), arena + 1));
      busy[arena] = {part.last_use(), binding.block};
      part.carry_out(binding.stage, arena);
    }
  }

 private:
  struct Tenancy {
    int stage;
    size_t number;
    size_t uses_left;
  };
  struct Binding {
    int stage;
    size_t time;
    const Block* block;
  };

  void add(Node& node) {
    const Var& buffer = *node.output();
    const std::optional<SymbolicReach> reach = reach_of_temporary(buffer.layout());
    if (!reach) return;
    const int64_t element = element_size(buffer.layout().dtype);
    const Size bytes = aligned((reach->high - reach->low) * element);
    const int stage = std::max(stage_of(bytes), stage_of(reach->low));
    tenants_[&buffer] = {stage, parts_[stage].add(node, bytes, -reach->low * element), buffer.uses().size()};
  }

  std::map<int, PartPlanner> parts_;
  std::vector<Binding> bindings_;
  std::unordered_map<const Var*, Tenancy> tenants_;
  size_t time_ = 0;
};

}  // namespace

void plan_arena(Graph& graph) {
  ArenaPlanner planner;
  planner.plan(graph);
  planner.assign_arenas();
}

}  // namespace rushlight::core
