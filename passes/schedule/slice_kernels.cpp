#include "passes/schedule/slice_kernels.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "interpreter/machine.h"
#include "passes/schedule/slicing/launch_effects.h"
#include "passes/schedule/slicing/stalls.h"
#include "passes/schedule/slicing/sweep_plan.h"
#include "runtime/ir/hints.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/native_kernel.h"
#include "runtime/size/polynomial.h"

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
/// Work that is too small to share at the samples is planned for sizes this many times larger.
constexpr double room_to_grow = 4;
/// Where the number of slices varies, this share of them should be enough for the threads.
constexpr double room_to_shrink = 0.5;
/// For a cut that leaves a single slice at some sizes, as one along the batch does.
constexpr double weight_of_unsure_slices = 0.4;
/// A product hides most of the time that its results take to move, but less of that of its weights.
constexpr double price_of_rereading = 2;
/// Slices along an axis that varies each read all the weights, which do not shrink when the other sizes do.
constexpr double price_of_rereading_weights = 8;
/// At the samples, where the number of slices varies.
constexpr int64_t most_ragged_slices = 384;
/// How many launches may make way for one sweep.
constexpr size_t most_passed_launches = 6;

/// Divisors of the extent, about one for each power of two.
Shape counts_for(int64_t extent) {
  Shape counts;
  for (int64_t count = 2; count <= std::min(extent, most_slices); ++count) {
    if (extent % count == 0 && (counts.empty() || 2 * count >= 3 * counts.back() || count == extent))
      counts.push_back(count);
  }
  return counts;
}

/// The largest constant that divides the size: 4 for `8 * n + 4`.
int64_t constant_factor_of(Size size) {
  if (size.is_constant()) return size.exact();
  int64_t factor = 0;
  for (const Term& term : terms_of(size)) factor = std::gcd(factor, term.coefficient);
  return factor;
}

/// One way to split an axis: each cell has `run` neighbouring indices.
struct AxisCut {
  Size run;
  Cells cells;
};

/// The cuts into a constant number of equal slices. `grain` is the tile's width along the axis.
std::vector<AxisCut> even_cuts(Size extent, int64_t grain) {
  std::vector<AxisCut> cuts;
  for (const int64_t count : counts_for(constant_factor_of(extent) / grain)) {
    if (const std::optional<Size> run = exact_quotient(extent, count)) cuts.push_back({*run, {count}});
  }
  return cuts;
}

/// The runs that may make a cell: one index, or one step of a dimension that the axis has absorbed, such as
/// a row of an image. Later launches may have that dimension as an axis.
Sizes natural_runs(const Node& launch, size_t axis) {
  Sizes runs{Size(1)};
  for_each_access(kernel_in(launch), [&](const Access& access) {
    if (access.buffer == Access::no_buffer || access.strides[axis].sample() <= 0) return;
    const std::optional<SymbolicLayout>& layout = launch.input(access.buffer)->type->layout;
    if (!layout) return;
    for (const Size stride : layout->strides) {
      const std::optional<Size> run = exact_quotient(stride, access.strides[axis]);
      if (run && std::ranges::none_of(runs, [&](Size known) { return same(known, *run); }) &&
          surely(*run > 0))
        runs.push_back(*run);
    }
  });
  return runs;
}

/// Adds the cuts into a varying number of cells of `run` indices. A slice has 1, 2, 3, 4, 6, 8, 12 and so on
/// times the fewest cells that fill whole tiles, so some of them also suit a tile's rows.
void add_ragged_cuts(Size extent, Size run, int64_t grain, std::vector<AxisCut>& cuts) {
  const std::optional<Size> count = exact_quotient(extent, run);
  if (!count || count->is_constant() || count->sample() <= 0) return;
  const int64_t fewest = grain / std::gcd(grain, constant_factor_of(run));
  for (int64_t times = 1; times == 1 || times * fewest < count->sample();
       times += times % 3 == 0 ? times / 3 : (times + 1) / 2) {
    if (count->sample() / (times * fewest) <= most_ragged_slices)
      cuts.push_back({run, {*count, times * fewest}});
  }
}

std::vector<AxisCut> cuts_along(const Node& launch, size_t axis) {
  const Kernel& kernel = kernel_in(launch);
  const Size extent = kernel.extents[axis];
  const int64_t grain = kernel.tiling && kernel.tiling->axis == axis ? kernel.tiling->width : 1;
  std::vector<AxisCut> cuts = even_cuts(extent, grain);
  if (extent.is_constant()) return cuts;
  for (const Size run : natural_runs(launch, axis)) add_ragged_cuts(extent, run, grain, cuts);
  return cuts;
}

class Slicer {
 public:
  Slicer(const CostModel& costs, const Tuning& tuning, int threads)
      : costs_(costs),
        slice_bytes_(static_cast<double>(tuning.slice_bytes)),
        slice_cycles_(static_cast<double>(tuning.slice_cycles)),
        threads_(threads) {}

  /// The launches have nothing between them but allocations and constants.
  void slice(const std::vector<Node*>& launches) const {
    std::deque<Pending> queue;
    for (Node* launch : launches) queue.push_back(pending(*launch));
    while (!queue.empty()) {
      std::optional<Choice> best = choose(queue);
      if ((!best || leaves_room_for_better(*best)) && gain_from_threads(queue[0].cycles, usual_slices) > 0 &&
          (!best || best->plan.slices().size() == 1) && even_out(*queue[0].launch)) {
        best = choose({pending(*queue[0].launch)});
      }
      if (best) carry_out(*best, queue);
      if (!best) queue.pop_front();
    }
  }

 private:
  struct Pending {
    Node* launch;
    double cycles;
    double stalls;  // The cycles that it waits for memory because of the order of its loops.
    LaunchEffects effects;
  };

  /// Where a launch runs, with respect to a sweep.
  enum class Place : uint8_t { Before, Within, After };

  struct Choice {
    SweepPlan plan;
    double gain;
    double cycles;              // Of its launches, unsliced.
    std::vector<Place> places;  // Of the launches at the head of the queue.
  };

  Pending pending(Node& launch) const {
    const Kernel& kernel = kernel_in(launch);
    double stalls = rereading_stalls(kernel, slice_bytes_);
    for_each_access(kernel, [&](const Access& access) {
      if (access.buffer != Access::no_buffer)
        stalls += fetching_stalls(kernel, access, *launch.input(access.buffer), slice_bytes_);
    });
    return {&launch, costs_.estimate(kernel).cycles, stalls, LaunchEffects(launch)};
  }

  /// Whether it has few slices, or a varying number that each read all of a large weight.
  static bool leaves_room_for_better(const Choice& choice) {
    const std::span<const LaunchSlice> slices = choice.plan.slices();
    const std::optional<Tiling>& tiling = slices.front().kernel.tiling;
    const Cells& cells = choice.plan.cells();
    return cells.slices() < fewest_even_slices || (!cells.count.is_constant() && tiling && tiling->streamed);
  }

  /// Leaves in the queue the launches that the sweep has passed over, in their new order.
  void carry_out(Choice& choice, std::deque<Pending>& queue) const {
    const Cells& cells = choice.plan.cells();
    const bool shares = gain_from_sharing(choice.cycles, cells) > 0;
    const double cycles_per_cell = choice.cycles / static_cast<double>(cells.count.sample());
    const double fewest_cells =
        shares && !cells.count.is_constant() ? std::ceil(fewest_shares * slice_cycles_ / cycles_per_cell) : 0;
    std::vector<Node*> before;
    std::vector<Pending> after;
    for (const Place place : choice.places) {
      if (place == Place::Before) before.push_back(queue[0].launch);
      if (place == Place::After) after.push_back(std::move(queue[0]));
      queue.pop_front();
    }
    Node& sweep = choice.plan.carry_out(shares ? threads_ : 1, static_cast<int64_t>(fewest_cells));
    Node* last = &sweep;
    for (const Pending& moved : after) {
      moved.launch->move_before(*last);
      last->move_before(*moved.launch);
      last = moved.launch;
    }
    queue.insert(queue.begin(), after.begin(), after.end());
    slice(before);
  }

  /// Moves a remainder into a launch of its own, so that the launch's tiles, or its longest axis, divide into
  /// equal slices. An axis that varies needs no such help.
  bool even_out(Node& launch) const {
    const Kernel& kernel = kernel_in(launch);
    if (kernel.kept == 0 || !has_room(launch)) return false;
    Shape extents;
    for (const Size extent : kernel.kept_extents())
      extents.push_back(extent.is_constant() ? extent.exact() : 0);
    size_t axis = std::ranges::max_element(extents) - extents.begin();
    if (kernel.tiling && extents[kernel.tiling->axis] >= fewest_even_slices * kernel.tiling->width)
      axis = kernel.tiling->axis;
    const int64_t extent = extents[axis];
    const bool has_tiles = kernel.tiling && kernel.tiling->axis == axis;
    const int64_t grain = has_tiles                              ? kernel.tiling->width
                          : extent >= usual_slices * widest_step ? widest_step
                                                                 : 1;
    const int64_t count = std::min(extent / grain, usual_slices);
    if (count < fewest_even_slices) return false;
    const int64_t even = extent / (grain * count) * grain * count;
    // A long rest would keep the other threads waiting.
    const int64_t head = extent - even > even / count ? extent / grain * grain : even;
    if (head < extent) split_off_rest(launch, axis, head);
    return head < extent;
  }

  bool is_large(const Kernel& kernel, double cycles) const {
    double bytes = 0;
    for (const Access& access : kernel.outer.accesses) bytes += bytes_touched_by(kernel, access);
    return cycles >= slice_cycles_ || bytes >= slice_bytes_;
  }

  /// Whether the launch stays within the limit on operands if each access, and the parameters, get their own.
  static bool has_room(const Node& launch) {
    std::vector<const Access*> kinds;
    for_each_access(kernel_in(launch), [&](const Access& access) {
      const auto is_alike = [&](const Access* kind) {
        return kind->buffer == access.buffer && same(kind->strides, access.strides);
      };
      if (std::ranges::none_of(kinds, is_alike)) kinds.push_back(&access);
    });
    return kinds.size() + 2 <= most_launch_operands &&
           std::ranges::none_of(kernel_in(launch).extents, [](Size extent) { return extent.is(0); });
  }

  std::optional<Choice> choose(const std::deque<Pending>& queue) const {
    Node& head = *queue[0].launch;
    const Kernel& kernel = kernel_in(head);
    std::optional<Choice> best;
    if (!is_large(kernel, queue[0].cycles) || !has_room(head)) return best;
    for (size_t axis = 0; axis < kernel.kept; ++axis) {
      for (const auto& [run, cells] : cuts_along(head, axis)) {
        std::optional<LaunchSlice> first = LaunchSlice::of(head, axis, run, cells);
        if (first) grow({std::move(*first), cells}, queue, best);
      }
    }
    return best;
  }

  /// Adds the next launch of the queue to the plan if it can. Otherwise it must make way.
  static Place place_next(SweepPlan& plan, const std::deque<Pending>& queue,
                          const std::vector<Place>& places) {
    const Pending& next = queue[places.size()];
    const auto follows = [&](Place place) {
      for (size_t index = 0; index < places.size(); ++index) {
        if (places[index] == place && next.effects.conflicts_with(queue[index].effects)) return true;
      }
      return false;
    };
    if (follows(Place::After)) return Place::After;
    if (has_room(*next.launch) && plan.extend(*next.launch)) return Place::Within;
    return follows(Place::Within) ? Place::After : Place::Before;
  }

  /// Tries the plan with more and more of the launches.
  void grow(SweepPlan plan, const std::deque<Pending>& queue, std::optional<Choice>& best) const {
    const double count = plan.cells().slices();
    double whole = 0;
    double sliced = 0;
    double stalls = 0;
    double gain_apart = 0;  // What the launches after the first would gain from threads without the plan.
    std::vector<Place> places;
    while (places.size() < queue.size() && places.size() <= plan.slices().size() + most_passed_launches) {
      const Pending& next = queue[places.size()];
      if (!places.empty() &&
          (is_switched_off(*queue[0].launch, "fuse") || is_switched_off(*next.launch, "fuse")))
        return;
      places.push_back(places.empty() ? Place::Within : place_next(plan, queue, places));
      if (places.back() != Place::Within) continue;
      const Kernel& slice = plan.slices().back().kernel;
      whole += next.cycles;
      sliced += count * (costs_.estimate(slice).cycles + cost_of_a_slice * slice_cycles_);
      stalls += next.stalls - count * rereading_stalls(slice, slice_bytes_);
      if (places.size() > 1) {
        gain_apart +=
            std::max(0.0, gain_from_threads(next.cycles, usual_slices) - cost_of_a_meeting * slice_cycles_);
      }
      const double gain = whole - sliced + stalls + gain_in_traffic(plan) +
                          gain_from_sharing(whole, plan.cells()) - gain_apart;
      if (gain > (best ? best->gain : 0)) best = {plan, gain, whole, places};
    }
  }

  double gain_from_threads(double cycles, double slices) const {
    if (cycles < fewest_shares * slice_cycles_) return 0;
    return weight_of_many_threads * cycles * (1 - 1 / std::min(slices, cycles / slice_cycles_));
  }

  /// A varying number of slices should also serve sizes that are somewhat smaller or larger than the samples.
  double gain_from_sharing(double cycles, const Cells& cells) const {
    if (cells.count.is_constant()) return gain_from_threads(cycles, cells.slices());
    const double growth = cycles < fewest_shares * slice_cycles_ ? room_to_grow : 1;
    const double slices = 1 + std::max(0.0, cells.slices() * growth - 1) * room_to_shrink;
    const double weight = surely(cells.count > cells.per_slice) ? 1 : weight_of_unsure_slices;
    // What only larger sizes gain counts for less.
    return weight * gain_from_threads(cycles * growth, slices) / (growth * growth);
  }

  double gain_in_traffic(SweepPlan& plan) const {
    const auto [handed_on, shared, stalls] = plan.traffic(slice_bytes_);
    const double count = plan.cells().slices();
    // A core's own cache holds a few times `slice_bytes`.
    const auto missing = [&](double bytes, double room) {
      return share_that_misses(bytes, room * slice_bytes_);
    };
    const double written_and_read = 2 * handed_on * count;
    const double saved =
        handed_on == 0 ? 0 : written_and_read * (missing(handed_on * count, 1) - missing(handed_on, 1));
    const double read_again = shared == 0 ? 0 : shared * std::max(0.0, count - 1) * missing(shared, 2);
    const double price = plan.cells().count.is_constant() ? price_of_rereading : price_of_rereading_weights;
    return (saved - price * read_again) * CostModel::cycles_per_byte_of_shared_cache - count * stalls;
  }

  const CostModel& costs_;
  double slice_bytes_;
  double slice_cycles_;
  int threads_;
};

/// Gives each thread its own scratch memory, if the native kernel can be shared.
void share_native_launch(Node& node, int threads) {
  auto& launch = node.payload_as<NativeLaunch>();
  const Size bytes = launch.kernel.scratch_bytes;
  if (threads == 1 || launch.kernel.sharing.run_part == nullptr || !bytes.is_constant() || bytes.is(0))
    return;
  launch.threads = threads;
  node.inputs().back()->type = Type::tensor(SymbolicLayout::contiguous(DType::U8, {bytes * threads}));
}

}  // namespace

void slice_kernels(Graph& graph, const Backend& backend, const Tuning& tuning, int threads) {
  if (backend.cost_model() == nullptr) return;
  std::vector<std::vector<Node*>> runs(1);
  for (Node* node : graph.nodes()) {
    for (const auto& block : node->blocks()) slice_kernels(*block, backend, tuning, threads);
    if (node->is(NodeKind::NativeLaunch)) share_native_launch(*node, threads);
    if (node->is(NodeKind::Launch)) {
      runs.back().push_back(node);
    } else if (!node->is(NodeKind::Allocate) && !node->is(NodeKind::Constant) && !runs.back().empty()) {
      runs.emplace_back();
    }
  }
  const Slicer slicer(*backend.cost_model(), tuning, threads);
  for (const std::vector<Node*>& launches : runs) slicer.slice(launches);
}

}  // namespace rushlight::core
