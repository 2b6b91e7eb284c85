#include "passes/schedule/slice_kernels.h"

#include <algorithm>

#include "interpreter/machine.h"
#include "passes/schedule/slicing/sweep_plan.h"
#include "runtime/ir/hints.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

constexpr int64_t most_slices = 1024;
constexpr int64_t usual_slices = 16;
constexpr int64_t fewest_even_slices = 4;
/// The most elements that a loop takes at once.
constexpr int64_t widest_step = 64;
/// Less work than this many times `slice_cycles` does not pay for waking a thread.
constexpr double fewest_shares = 4;
/// The overheads of starting a slice and of synchronizing the threads, as fractions of `slice_cycles`.
constexpr double cost_of_a_slice = 0.002;
constexpr double cost_of_a_meeting = 0.05;
/// One plan serves all numbers of threads. This much weight goes to the time of one slice, which is the least
/// that any number of them could take.
constexpr double weight_of_many_threads = 0.15;

/// Divisors of the extent, about one for each power of two.
Shape counts_for(int64_t extent) {
  Shape counts;
  for (int64_t count = 2; count <= std::min(extent, most_slices); ++count) {
    if (extent % count == 0 && (counts.empty() || 2 * count >= 3 * counts.back() || count == extent))
      counts.push_back(count);
  }
  return counts;
}

class Slicer {
 public:
  Slicer(const Graph& graph, const CostModel& costs, const Tuning& tuning, int threads)
      : costs_(costs),
        slice_bytes_(static_cast<double>(tuning.slice_bytes)),
        slice_cycles_(static_cast<double>(tuning.slice_cycles)),
        threads_(threads),
        stand_ins_(graph) {}

  /// The launches have nothing between them but allocations and constants.
  void slice(std::span<Node* const> launches) const {
    std::vector<double> cycles;
    for (const Node* launch : launches) cycles.push_back(costs_.estimate(kernel_in(*launch)).cycles);
    for (size_t first = 0; first < launches.size();) {
      std::optional<Choice> best = choose(launches.subspan(first), std::span(cycles).subspan(first));
      if ((!best || best->plan.count() < fewest_even_slices) &&
          gain_from_threads(cycles[first], usual_slices) > 0 && (!best || best->plan.slices().size() == 1) &&
          even_out(*launches[first])) {
        const double head = costs_.estimate(kernel_in(*launches[first])).cycles;
        best = choose(launches.subspan(first, 1), {&head, 1});
      }
      first += best ? best->plan.slices().size() : 1;
      if (best) best->plan.carry_out(best->is_worth_sharing ? threads_ : 1);
    }
  }

 private:
  struct Choice {
    SweepPlan plan;
    double gain;
    bool is_worth_sharing;
  };

  /// Moves a remainder into a launch of its own, so that the launch's tiles, or its longest axis, divide into
  /// equal slices.
  bool even_out(Node& launch) const {
    const Kernel& kernel = kernel_in(launch);
    if (kernel.kept == 0 || !has_room(launch)) return false;
    size_t axis =
        std::max_element(kernel.extents.begin(), kernel.extents.nth(kernel.kept)) - kernel.extents.begin();
    if (kernel.tiling && kernel.extents[kernel.tiling->axis] >= fewest_even_slices * kernel.tiling->width)
      axis = kernel.tiling->axis;
    const int64_t extent = kernel.extents[axis];
    const bool has_tiles = kernel.tiling && kernel.tiling->axis == axis;
    const int64_t grain = has_tiles                              ? kernel.tiling->width
                          : extent >= usual_slices * widest_step ? widest_step
                                                                 : 1;
    const int64_t count = std::min(extent / grain, usual_slices);
    if (count < fewest_even_slices) return false;
    const int64_t even = extent / (grain * count) * grain * count;
    // A long rest would keep the other threads waiting.
    const int64_t head = extent - even > even / count ? extent / grain * grain : even;
    return head < extent && split_off_rest(launch, axis, head, stand_ins_) != nullptr;
  }

  bool is_large(const Kernel& kernel, double cycles) const {
    double bytes = 0;
    for (const Access& access : kernel.outer.accesses) bytes += bytes_touched_by(kernel, access);
    return cycles >= slice_cycles_ || bytes >= slice_bytes_;
  }

  /// Whether the launch stays within the limit on operands if each access, and the size table, gets its own.
  static bool has_room(const Node& launch) {
    std::vector<std::pair<int, Shape>> kinds;
    for_each_access(kernel_in(launch), [&](const Access& access) {
      std::pair kind(access.buffer, access.strides);
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(std::move(kind));
    });
    return kinds.size() + 2 <= most_launch_operands && std::ranges::count(kernel_in(launch).extents, 0) == 0;
  }

  std::optional<Choice> choose(std::span<Node* const> launches, std::span<const double> cycles) const {
    const Kernel& kernel = kernel_in(*launches[0]);
    std::optional<Choice> best;
    if (!is_large(kernel, cycles[0]) || !has_room(*launches[0])) return best;
    for (size_t axis = 0; axis < kernel.kept; ++axis) {
      int64_t units = stand_ins_.fixed_part(kernel.extents[axis]);
      if (kernel.tiling && kernel.tiling->axis == axis) units /= kernel.tiling->width;
      for (const int64_t count : counts_for(units)) {
        std::optional<LaunchSlice> first =
            LaunchSlice::of(*launches[0], axis, kernel.extents[axis] / count, count);
        if (first) grow({std::move(*first), count, stand_ins_}, launches, cycles, best);
      }
    }
    return best;
  }

  /// Tries the plan with more and more of the launches.
  void grow(SweepPlan plan, std::span<Node* const> launches, std::span<const double> cycles,
            std::optional<Choice>& best) const {
    const auto count = static_cast<double>(plan.count());
    double whole = 0;
    double sliced = 0;
    double gain_apart = 0;  // What the launches after the first would gain from threads without the plan.
    for (size_t next = 0; next < launches.size(); ++next) {
      if (next > 0 &&
          (is_switched_off(*launches[next - 1], "fuse") || is_switched_off(*launches[next], "fuse") ||
           !has_room(*launches[next]) || !plan.extend(*launches[next])))
        return;
      whole += cycles[next];
      sliced +=
          count * (costs_.estimate(plan.slices().back().kernel).cycles + cost_of_a_slice * slice_cycles_);
      if (next > 0)
        gain_apart +=
            std::max(0.0, gain_from_threads(cycles[next], usual_slices) - cost_of_a_meeting * slice_cycles_);
      const double gain =
          whole - sliced + gain_in_traffic(plan) + gain_from_threads(whole, count) - gain_apart;
      if (gain > (best ? best->gain : 0)) best = {plan, gain, gain_from_threads(whole, count) > 0};
    }
  }

  double gain_from_threads(double cycles, double slices) const {
    if (cycles < fewest_shares * slice_cycles_) return 0;
    return weight_of_many_threads * cycles * (1 - 1 / std::min(slices, cycles / slice_cycles_));
  }

  double gain_in_traffic(SweepPlan& plan) const {
    const auto [handed_on, shared] = plan.traffic();
    const auto count = static_cast<double>(plan.count());
    // A core's own cache holds a few times `slice_bytes`.
    const auto missing = [&](double bytes, double room) {
      return std::max(0.0, 1 - room * slice_bytes_ / bytes);
    };
    const double written_and_read = 2 * handed_on * count;
    const double saved =
        handed_on == 0 ? 0 : written_and_read * (missing(handed_on * count, 1) - missing(handed_on, 1));
    const double read_again = shared == 0 ? 0 : shared * (count - 1) * missing(shared, 2);
    return (saved - read_again) * CostModel::cycles_per_byte_of_shared_cache;
  }

  const CostModel& costs_;
  double slice_bytes_;
  double slice_cycles_;
  int threads_;
  StandIns stand_ins_;
};

}  // namespace

void slice_kernels(Graph& graph, const Backend& backend, const Tuning& tuning, int threads) {
  if (backend.cost_model() == nullptr) return;
  std::vector<std::vector<Node*>> runs(1);
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Launch)) {
      runs.back().push_back(node);
    } else if (!node->is(NodeKind::Allocate) && !node->is(NodeKind::Constant) && !runs.back().empty()) {
      runs.emplace_back();
    }
  }
  const Slicer slicer(graph, *backend.cost_model(), tuning, threads);
  for (const std::vector<Node*>& launches : runs) slicer.slice(launches);
}

}  // namespace rushlight::core
