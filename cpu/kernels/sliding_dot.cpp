#include "cpu/kernels/sliding_dot.h"

#include <algorithm>
#include <numeric>

#include "cpu/kernels/costs.h"

namespace rushlight::core::cpu {
namespace {

constexpr int64_t most_taps_in_a_row = 7;
/// More would need LongSums.
constexpr int64_t most_taps = 64;
constexpr int64_t most_windows = 8;
constexpr int64_t fewest_windows = 3;
/// The epilogue is repeated for each window.
constexpr size_t longest_epilogue_of_windows = 64;

struct Sliding {
  size_t filter;  // Which of the two operands.
  size_t channel_axis;
  size_t window_axis;
};

bool is_plain_small_dot(const Kernel& kernel) {
  if (kernel.reduction != Reduction::Dot || kernel.inner.instructions.size() != 3 ||
      kernel.inner.accesses.size() != 2 || kernel.kept == kernel.extents.size())
    return false;
  const Sizes taps(kernel.extents.nth(kernel.kept), kernel.extents.end());
  const DType type = kernel.accumulator_type();
  return are_constant(taps) && product_of_all(taps).exact() > 0 &&
         product_of_all(taps).exact() <= most_taps && taps.back().exact() <= most_taps_in_a_row &&
         is_floating(type) && kernel.inner.accesses[0].dtype == type &&
         kernel.inner.accesses[1].dtype == type &&
         kernel.outer.instructions.size() <= longest_epilogue_of_windows &&
         !kernel.outer.contains(ScalarOp::Random);
}

std::optional<Sliding> find_sliding(const Kernel& kernel, VectorUnit unit) {
  if (!is_plain_small_dot(kernel)) return std::nullopt;
  const std::optional<size_t> channels = choose_vector_axis(kernel, unit);
  const std::vector<Access>& operands = kernel.inner.accesses;
  if (!channels || *channels == 0 || *channels + 1 != kernel.kept ||
      !kernel.extents[*channels].is_constant() || !operands[0].strides[*channels].is(1) ||
      !operands[1].strides[*channels].is(1))
    return std::nullopt;
  const size_t windows = *channels - 1;
  const size_t filter = operands[0].strides[windows].is(0) ? 0 : 1;
  const Sizes& strides = operands[1 - filter].strides;
  if (!operands[filter].strides[windows].is(0) || !strides[windows].is_constant() ||
      !strides.back().is_constant() || kernel.extents[windows].sample() < fewest_windows)
    return std::nullopt;
  return Sliding{filter, *channels, windows};
}

class SlidingDot {
 public:
  SlidingDot(const KernelFunction& function, const Kernel& kernel, const Sliding& sliding,
             BodyEmitter& epilogue)
      : kernel_(kernel),
        sliding_(sliding),
        type_(kernel.accumulator_type()),
        nest_(function.nest),
        epilogue_(epilogue),
        vectors_(function.emitter, lanes_of(kernel, function.unit)),
        filter_(nest_.add(kernel.inner.accesses[sliding.filter], LoopNest::inner)),
        image_(nest_.add(kernel.inner.accesses[1 - sliding.filter], LoopNest::inner)) {}

  void emit() {
    const size_t windows = sliding_.window_axis;
    const Size extent = kernel_.extents[windows];
    const int64_t together = extent.is_constant() ? even_share(extent.exact(), most_windows) : most_windows;
    nest_.over(axes_between(0, windows), LoopNest::both_bodies, [&] {
      nest_.in_tiles(windows, nest_.extent_of(windows), together, LoopNest::both_bodies,
                     [&](const Count& count) { emit_windows(count.most); });
    });
  }

 private:
  static std::vector<size_t> axes_between(size_t first, size_t end) {
    std::vector<size_t> axes(end - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
  }

  void emit_windows(int64_t windows) {
    const size_t axis = sliding_.channel_axis;
    nest_.in_parts(axis, nest_.extent_of(axis), vectors_.lanes(), LoopNest::both_bodies,
                   [&](const Count& count) {
                     std::vector<Vector> totals;
                     while (std::ssize(totals) < windows)
                       totals.push_back(vectors_.variable(type_, vectors_.constant(type_, 0)));
                     nest_.over(axes_between(kernel_.kept, kernel_.extents.size() - 1), LoopNest::inner,
                                [&] { add_row_of_taps(totals, count); });
                     for (int64_t window = 0; window < windows; ++window) {
                       const Lanes total = totals[window];
                       nest_.ahead(sliding_.window_axis, window, LoopNest::outer, [&] {
                         epilogue_.emit(vectors_, axis, count, {&total, 1});
                       });
                     }
                   });
  }

  Lanes load(LoopNest::Walk walk, int64_t window, int64_t tap, const Count& count) {
    Lanes value;
    nest_.ahead(sliding_.window_axis, window, LoopNest::inner, [&] {
      nest_.ahead(kernel_.extents.size() - 1, tap, LoopNest::inner,
                  [&] { value = vectors_.load(nest_.address(walk), type_, 1, count); });
    });
    return value;
  }

  void add_row_of_taps(const std::vector<Vector>& totals, const Count& count) {
    const Sizes& strides = kernel_.inner.accesses[1 - sliding_.filter].strides;
    std::vector<Lanes> taps;
    // The pairs of a window and a tap that meet each element of the image, by its distance.
    std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> meetings;
    for (int64_t tap = 0; tap < kernel_.extents.back().exact(); ++tap) {
      taps.push_back(load(filter_, 0, tap, count));
      for (int64_t window = 0; window < std::ssize(totals); ++window)
        meetings[window * strides[sliding_.window_axis].exact() + tap * strides.back().exact()].emplace_back(
            window, tap);
    }
    for (const auto& [distance, pairs] : meetings) {
      const Lanes element = load(image_, pairs[0].first, pairs[0].second, count);
      for (const auto& [window, tap] : pairs) vectors_.accumulate(type_, totals[window], taps[tap], element);
    }
  }

  const Kernel& kernel_;
  Sliding sliding_;
  DType type_;
  LoopNest& nest_;
  BodyEmitter& epilogue_;
  Vectors vectors_;
  LoopNest::Walk filter_;
  LoopNest::Walk image_;
};

}  // namespace

bool emit_sliding_dot(const KernelFunction& function, const Kernel& kernel, BodyEmitter& epilogue) {
  const std::optional<Sliding> sliding = find_sliding(kernel, function.unit);
  if (sliding) SlidingDot(function, kernel, *sliding, epilogue).emit();
  return sliding.has_value();
}

}  // namespace rushlight::core::cpu
