#pragma once

#include <map>
#include <set>

#include "passes/specialize/partial/residual.h"

// A loop's body is evaluated once for all trips, on assumptions about what changes from trip to trip. Where
// one turns out wrong, that is noted, and the whole evaluation starts over with the notes.

namespace rushlight::core::partial {

/// Thrown to start over.
struct Retry {};

/// A loop, branch or operator of the source, as it is known to every evaluation. Backward graphs are made
/// anew each time, so their nodes all have the null site.
using Site = const Node*;
inline Site site_of(const Node& node) { return node.location ? &node : nullptr; }

/// Thrown where a site would be kept in a form that cannot give the interpreter's result, as shows only
/// later.
struct Unsuitable {
  Site site;
  std::string reason;
};

/// Thrown where a loop's state after a trip is not like that before it. Unrolling a trip in front may help.
struct Unsettled {
  Site site;
  std::string reason;
};

/// What has been learned about one occurrence of a loop.
struct LoopNotes {
  /// A value in the loop's state: the number of a carried value, and then positions within containers.
  using Path = std::vector<int64_t>;
  /// An item of a container, which is numbered as in ContainerLog.
  using Cell = std::pair<size_t, size_t>;
  enum class Change : uint8_t {
    None,  ///< Each trip hands on the very tensor, container or number that it got.
    Some,  ///< Known, because None has been tried.
  };
  enum class Growth : uint8_t { OnceEachTrip, Irregular };

  /// The trips that are unrolled in front, because the state is not yet like that of later trips.
  int64_t peeled = 0;
  std::map<Path, Change> changes{};
  /// Tensors that gain a history only after the first trip.
  std::set<Path> with_history{};
  /// Tensors from outside that the body changes in place, and whose histories go from trip to trip. They are
  /// numbered as by AbstractHeap::number_of.
  std::set<size_t> rewritten{};
  /// Attributes and items that the body assigns.
  std::set<Cell> cells{};
  /// The lists that it appends to.
  std::map<size_t, Growth> growing{};
};

class ControlNotes {
 public:
  void start_evaluation() { occurrences_.clear(); }
  /// For the next occurrence of the loop.
  LoopNotes& next_for(Site site) { return loops_[{site, occurrences_[site]++}]; }

  /// Null unless the site must be evaluated away, or cut at.
  const Barrier* refusal_of(Site site) const {
    const auto found = refusals_.find(site);
    return found != refusals_.end() ? &found->second.why : last_resort_ ? &*last_resort_ : nullptr;
  }
  /// What lies inside the site gets another chance, since more is known there once it is unrolled.
  void refuse(Site site, Barrier why, int depth) {
    std::erase_if(refusals_, [&](const auto& refusal) { return refusal.second.depth > depth; });
    refusals_[site] = {std::move(why), depth};
  }
  void forgive(Site site) { refusals_.erase(site); }
  void refuse_all(Barrier why) { last_resort_ = std::move(why); }

  /// Loops that are better kept, although their trips can be counted. True if that goes for few trips too.
  std::map<Site, bool> kept_loops;

 private:
  struct Refusal {
    Barrier why;
    int depth;
  };

  std::map<Site, size_t> occurrences_;
  std::map<std::pair<Site, size_t>, LoopNotes> loops_;
  std::map<Site, Refusal> refusals_;
  std::optional<Barrier> last_resort_;
};

}  // namespace rushlight::core::partial
