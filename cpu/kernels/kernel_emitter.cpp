#include "cpu/kernels/kernel_emitter.h"

#include <algorithm>
#include <bit>

#include "cpu/kernels/costs.h"
#include "cpu/kernels/long_sums.h"
#include "cpu/kernels/matrix_dot.h"
#include "cpu/kernels/sliding_dot.h"
#include "cpu/kernels/tiled_dot.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core::cpu {
namespace {

/// A short body would be limited by the latency of one accumulator, so it is unrolled over several.
constexpr size_t longest_unrolled_body = 12;
constexpr int64_t unrolled_vectors = 4;
constexpr int64_t most_unrolled_terms = 9;
constexpr size_t longest_repeated_epilogue = 64;
constexpr size_t longest_short_map = 32;
constexpr int64_t rows_prefetched_ahead = 2;
constexpr int64_t most_vectors_of_an_indexed_row = 8;

/// Elements that lie a multiple of this many bytes apart fall into few sets of the cache.
constexpr int64_t conflicting_stride = 512;
constexpr int64_t rows_of_a_transposed_block = 16;

/// PyTorch sums in a cascade, and is accurate to a few units in the last place. Longer runs of terms in one
/// register would fall behind that.
constexpr int64_t most_terms_in_a_register = 64;
constexpr int64_t terms_between_totals = 32;

/// If the body only widens a float32 term to accumulate it in float64, gives the body without that
/// conversion, which can run on twice as many lanes.
std::optional<Body> before_widening(Body body) {
  const auto accumulate = std::ranges::find(body.instructions, ScalarOp::Accumulate, &Instruction::op);
  if (accumulate == body.instructions.end() || accumulate->operands[1] != Instruction::absent)
    return std::nullopt;
  const Instruction term = body.instructions[accumulate->operands[0]];
  if (term.op != ScalarOp::Convert || term.type != DType::F64 || body.operand_type(term) != DType::F32)
    return std::nullopt;
  *accumulate = {ScalarOp::Accumulate, DType::F32, term.operands};
  prune(body);
  return is_wide(body) ? std::nullopt : std::optional(std::move(body));
}

/// Maps, and reductions without tiles. Lanes run along one axis, kept or reduced.
class UntiledKernel {
 public:
  UntiledKernel(const KernelFunction& function, const Kernel& kernel, BodyEmitter& outer)
      : emitter_(function.emitter),
        kernel_(kernel),
        extents_(usual_extents(kernel)),
        nest_(function.nest),
        outer_(outer),
        vectors_(function.emitter, lanes_of(kernel, function.unit)),
        axis_(choose_vector_axis(kernel, function.unit)),
        narrow_terms_(axis_ >= kernel.kept ? before_widening(kernel.inner) : std::nullopt),
        terms_(function.emitter, vectors_.lanes() * (narrow_terms_ ? 2 : 1)) {
    if (kernel.reduction != Reduction::None) type_ = kernel.accumulator_type();
    // Not even an invariant may be read from an empty tensor.
    if (kernel.reduction != Reduction::None && std::ranges::count(extents_, 0) == 0) {
      inner_.emplace(function, LoopNest::inner, narrow_terms_ ? *narrow_terms_ : kernel.inner);
    }
    for (size_t axis = 0; axis < kernel.extents.size(); ++axis) {
      if (axis != axis_) (axis < kernel.kept ? kept_axes_ : reduced_axes_).push_back(axis);
    }
  }

  void emit() {
    if (const std::optional<size_t> across = find_transposed_axis()) return emit_transposition(*across);
    nest_.over(kept_axes_, LoopNest::both_bodies, [&] {
      if (!axis_) return emit_side_by_side(1);
      if (*axis_ >= kernel_.kept) return emit_along_row();
      const int64_t ways = ways_side_by_side();
      const bool masks = outer_.can_mask(*axis_) && (!inner_ || inner_->can_mask(*axis_));
      outer_.in_parts(*axis_, nest_.extent_of(*axis_), ways * vectors_.lanes(), vectors_.lanes(), masks,
                      LoopNest::both_bodies, [&](const Count& count) { emit_side_by_side(count); });
    });
  }

 private:
  bool varies(size_t axis) const { return !kernel_.extents[axis].is_constant(); }

  bool is_short_map() const {
    return kernel_.reduction == Reduction::None && kernel_.outer.instructions.size() <= longest_short_map;
  }

  /// The dense axis of an access whose lines would evict each other along the vectors' axis, before their
  /// other elements are reached.
  std::optional<size_t> find_transposed_axis() const {
    const Body& body = kernel_.outer;
    if (!axis_ || !is_short_map() || varies(*axis_) || extents_[*axis_] < 2 * rows_of_a_transposed_block ||
        body.contains(ScalarOp::Random) || std::ranges::any_of(body.accesses, &Access::is_indexed))
      return std::nullopt;
    for (const Access& access : body.accesses) {
      const Size stride = access.strides[*axis_];
      if (access.buffer == Access::no_buffer || !stride.is_constant() || stride.is(0) ||
          stride.exact() * element_size(access.dtype) % conflicting_stride != 0)
        continue;
      for (const size_t axis : kept_axes_) {
        if (access.strides[axis].is(1) && !varies(axis) && extents_[axis] >= rows_of_a_transposed_block)
          return axis;
      }
    }
    return std::nullopt;
  }

  /// Each vector's lines are used for a block of indices along `across`, before the next vector's are
  /// fetched.
  void emit_transposition(size_t across) {
    constexpr int groups = LoopNest::both_bodies;
    std::erase(kept_axes_, across);
    nest_.over(kept_axes_, groups, [&] {
      nest_.in_parts(
          across, nest_.extent_of(across), rows_of_a_transposed_block, groups, [&](const Count& rows) {
            nest_.in_parts(*axis_, nest_.extent_of(*axis_), vectors_.lanes(), groups,
                           [&](const Count& count) {
                             nest_.in_parts(across, rows, 1, groups,
                                            [&](const Count& /*one*/) { emit_side_by_side(count); });
                           });
          });
    });
  }

  Vector new_total() {
    return vectors_.variable(type_, vectors_.constant(type_, identity_bits(kernel_.reduction, type_)));
  }

  Lanes combine(const Lanes& total, const Lanes& value) {
    return vectors_.combine(kernel_.reduction, type_, total, value);
  }

  /// Each vector goes to a total of its own. With `keep_spare_lanes`, the lanes past `count` keep their
  /// totals.
  void accumulate(std::span<const Vector> totals, Count count, bool keep_spare_lanes) {
    const auto add = [&](const Vector& total, const Lanes& a, const Lanes& b) {
      Lanes next = b.isNone() ? combine(total, a) : vectors_.apply(ScalarOp::Fma, type_, a, b, total);
      if (keep_spare_lanes && count.most < vectors_.lanes()) {
        next = vectors_.apply(ScalarOp::Select, type_, next, total, vectors_.first_lanes(count));
      }
      vectors_.assign(total, next);
      count.most -= vectors_.lanes();
    };
    const Vector* total = totals.data();
    for (const auto& [a, b] : inner_->emit(terms_, axis_, count)) {
      if (!narrow_terms_) add(*total, a, b);
      for (int half = 0; narrow_terms_ && half < 2 && count.most > 0; ++half)
        add(*total, vectors_.apply(ScalarOp::Convert, type_, DType::F32, terms_.half_of(a, half)), {});
      ++total;
    }
    if (long_sums_) long_sums_->count_step(totals);
  }

  /// Whether the sum needs LongSums. `terms_a_step` is how many terms of one result a step adds, each in its
  /// own lane.
  bool has_long_sums(int64_t terms_a_step) const {
    const bool adds = kernel_.reduction == Reduction::Sum || kernel_.reduction == Reduction::Dot;
    if (!adds || !is_floating(type_) || narrow_terms_) return false;
    double steps = 1;
    for (size_t axis = kernel_.kept; axis < kernel_.extents.size(); ++axis) {
      if (varies(axis)) return true;
      const int64_t extent = extents_[axis];
      steps *= static_cast<double>(axis == axis_ ? divide_up(extent, terms_a_step) : extent);
    }
    return steps > most_terms_in_a_register;
  }

  /// `loops` emits the loops over the reduced axes, and calls `accumulate` in them.
  void reduce_into(std::span<const Vector> totals, int64_t terms_a_step, const LoopNest::Emit& loops) {
    if (!inner_) return;
    if (!long_sums_ && has_long_sums(terms_a_step))
      long_sums_.emplace(emitter_, vectors_, type_, terms_between_totals);
    if (long_sums_) long_sums_->begin();
    loops();
    if (long_sums_) long_sums_->finish(totals);
  }

  bool has_short_terms() const {
    return kernel_.inner.instructions.size() <= longest_unrolled_body &&
           !kernel_.inner.contains(ScalarOp::Random);
  }

  /// The vectors along the axis that a body may interleave. If their number varies, there must often be
  /// enough.
  int64_t vectors_to_interleave(int64_t lanes) const {
    return varies(*axis_) ? extents_[*axis_] / lanes / 2 : divide_up(extents_[*axis_], lanes);
  }

  int64_t ways_side_by_side() const {
    if (is_short_map() && outer_.moves_whole_rows(*axis_)) {
      const int64_t vectors = std::max<int64_t>(vectors_to_interleave(vectors_.lanes()), 1);
      return even_share(vectors, most_vectors_of_an_indexed_row);
    }
    if (kernel_.reduction == Reduction::None)
      return outer_.best_interleaving(vectors_to_interleave(vectors_.lanes()));
    const int64_t vectors = extents_[*axis_] / vectors_.lanes();
    if (!has_short_terms() || kernel_.outer.instructions.size() > longest_repeated_epilogue) return 1;
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(vectors, 1, unrolled_vectors)));
  }

  /// The loops over the reduced axes. Those of a small window are unrolled.
  void over_terms(std::span<const size_t> axes, const LoopNest::Emit& body) {
    if (axes.empty()) return body();
    int64_t terms = 1;
    for (const size_t axis : axes)
      terms *= std::min(varies(axis) ? INT64_MAX : extents_[axis], most_unrolled_terms + 1);
    const auto rest = [&] { over_terms(axes.subspan(1), body); };
    if (terms > most_unrolled_terms || !has_short_terms())
      return nest_.over(axes.first(1), LoopNest::inner, rest);
    for (int64_t step = 0; step < extents_[axes[0]]; ++step)
      nest_.ahead(axes[0], step, LoopNest::inner, rest);
  }

  /// Vectorizes along a kept axis: each lane computes a result of its own.
  void emit_side_by_side(const Count& count) {
    std::vector<Vector> totals;
    while (kernel_.reduction != Reduction::None && std::ssize(totals) * vectors_.lanes() < count.most)
      totals.push_back(new_total());
    reduce_into(totals, 1, [&] { over_terms(reduced_axes_, [&] { accumulate(totals, count, false); }); });
    outer_.emit(vectors_, axis_, count, std::vector<Lanes>(totals.begin(), totals.end()));
  }

  /// For a narrow weight that is not packed. The processor by itself would look too few lines ahead.
  void prefetch_narrow_rows(const Count& count) {
    if (kernel_.reduction != Reduction::Dot || kernel_.multiplies_plain_floats() || kept_axes_.empty())
      return;
    nest_.ahead(kept_axes_.back(), rows_prefetched_ahead, LoopNest::inner,
                [&] { inner_->prefetch(kept_axes_.back(), *axis_, count.most); });
  }

  /// Vectorizes along a reduced axis: all the lanes work on one result.
  void emit_along_row() {
    const int lanes = terms_.lanes();
    const int64_t length = extents_[*axis_];
    const bool unrolls =
        kernel_.inner.instructions.size() <= longest_unrolled_body && length >= unrolled_vectors * lanes;
    const int64_t ways = unrolls  ? unrolled_vectors
                         : inner_ ? inner_->best_interleaving(vectors_to_interleave(lanes))
                                  : 1;
    std::vector<Vector> totals;
    while (std::ssize(totals) < ways) totals.push_back(new_total());
    reduce_into(totals, ways * lanes, [&] {
      nest_.over(reduced_axes_, LoopNest::inner, [&] {
        inner_->in_parts(*axis_, nest_.extent_of(*axis_), ways * lanes, lanes,
                         !narrow_terms_ && inner_->can_mask(*axis_), LoopNest::inner,
                         [&](const Count& count) {
                           prefetch_narrow_rows(count);
                           accumulate(totals, count, true);
                         });
      });
    });
    Lanes total = totals[0];
    for (size_t index = 1; index < totals.size(); ++index) total = combine(total, totals[index]);
    for (int group = vectors_.lanes() / 2; group > 0; group /= 2) {
      if (group < length || varies(*axis_)) total = combine(total, vectors_.swap_groups(type_, total, group));
    }
    outer_.emit(vectors_, std::nullopt, 1, {&total, 1});
  }

  Emitter& emitter_;
  const Kernel& kernel_;
  Shape extents_;  // The usual ones, for choices that are right at any size.
  LoopNest& nest_;
  BodyEmitter& outer_;
  Vectors vectors_;
  std::optional<size_t> axis_;
  std::optional<Body> narrow_terms_;
  Vectors terms_;  // For the inner body.
  DType type_ = DType::F32;
  std::optional<BodyEmitter> inner_;
  std::optional<LongSums> long_sums_;
  std::vector<size_t> kept_axes_;
  std::vector<size_t> reduced_axes_;
};

/// Emits a kernel within a function.
void inline_kernel(Emitter& emitter, const Kernel& kernel, const Address& buffers, const Label& failed,
                   const Samplers& samplers) {
  LoopNest nest(emitter, kernel, buffers, failed);
  const KernelFunction function{emitter, emitter.unit(), nest, failed, samplers};
  BodyEmitter outer(function, LoopNest::outer, kernel.outer);
  if (kernel.tiling) {
    if (!emit_matrix_dot(function, kernel, outer)) emit_tiled_dot(function, kernel, outer);
  } else if (!emit_sliding_dot(function, kernel, outer)) {
    UntiledKernel(function, kernel, outer).emit();
  }
  emitter.reuse_stack();
}

void emit_returns(Emitter& emitter, const Label& failed) {
  emitter.return_value(1);
  emitter.bind(failed);
  emitter.return_value(0);
}

}  // namespace

void emit_kernel(Emitter& emitter, const Kernel& kernel, const Samplers& samplers) {
  const Word buffers = emitter.begin(1)[0];
  const Label failed = emitter.label();
  inline_kernel(emitter, kernel, at(buffers), failed, samplers);
  emit_returns(emitter, failed);
}

// The loop's own state stays in memory, where it takes no register from the kernels.
void emit_kernel_loop(Emitter& emitter, std::span<const Kernel* const> kernels, const Samplers& samplers) {
  constexpr int word = sizeof(int64_t);
  const auto on_stack = [&](const Source& value) {
    const Address slot = emitter.stack(word, word);
    emitter.store(slot, value);
    return slot;
  };
  const Word arguments = emitter.begin(1)[0];
  const Address addresses = on_stack(at(arguments));
  const Address steps = on_stack(at(arguments, word));
  const Address trips = on_stack(at(emitter.word(at(arguments, int64_t{2} * word))));
  const Label failed = emitter.label();
  const Label again = emitter.label();
  emitter.bind(again);
  int64_t end = 0;
  for (const Kernel* kernel : kernels) {
    inline_kernel(emitter, *kernel, at(emitter.word(addresses), end), failed, samplers);
    end += static_cast<int64_t>(buffer_count(*kernel)) * word;
  }
  const Word first_address = emitter.word(addresses);
  const Word first_step = emitter.word(steps);
  for (int64_t offset = 0; offset < end; offset += word) {
    const Word address = emitter.word(at(first_address, offset));
    emitter.add(address, at(first_step, offset));
    emitter.store(at(first_address, offset), address);
  }
  const Word left = emitter.word(trips);
  emitter.subtract(left, 1);
  emitter.store(trips, left);
  emitter.jump_if(left, Condition::Greater, 0, again);
  emit_returns(emitter, failed);
}

}  // namespace rushlight::core::cpu
