// Attention under a running softmax. A block has 32 queries, four for each warp, and takes 32 keys at a time.
// A warp's lanes stand for the keys while it computes scores, and for the features while it adds values.

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "cuda/ptx/native.h"
#include "cuda/ptx/reduction.h"
#include "cuda/ptx/scalar.h"
#include "runtime/kernel/expr.h"
#include "runtime/kernel/math.h"

namespace rushlight::core::cuda::ptx {
namespace {

using attention::Masking;
using attention::Operand;

constexpr int64_t own_queries = 4;
constexpr int64_t block_queries = own_queries * block_threads / warp_threads;
/// Of the arrays that have a column for each query.
constexpr int64_t query_line = block_queries + 4;
constexpr DType real = DType::F32;

using PerQuery = std::array<Reg, own_queries>;

const Body& exponential() {
  static const Body body = [] {
    BodyBuilder builder;
    builder.store({1, real, 0, {}}, exp(builder.load({0, real, 0, {}})));
    return builder.finish();
  }();
  return body;
}

class AttentionBlock {
 public:
  AttentionBlock(Writer& out, const attention::Geometry<Number>& geometry, std::span<const Number> buffers)
      : out_(out),
        geometry_(geometry),
        buffers_(buffers),
        depth_(geometry.depth.offset),
        width_(geometry.width.offset),
        key_line_(std::max(depth_, width_) | 1),
        queries_(out.shared(depth_ * query_line * 4)),
        rows_(out.shared(warp_threads * key_line_ * 4)),
        weights_(out.shared(warp_threads * query_line * 4)),
        hidden_(out.constant(real, std::bit_cast<uint32_t>(-std::numeric_limits<float>::infinity()))) {}

  Code emit() {
    const Number blocks_per_head = divide_up(geometry_.queries, block_queries);
    const auto [matrix, block] = out_.divide(out_.special("%ctaid.x"), blocks_per_head);
    std::tie(batch_, head_) = std::tuple_cat(out_.divide(matrix, geometry_.heads));
    key_head_ = out_.divide(head_, divide_up(geometry_.heads, geometry_.key_heads))[0];
    const Reg first_query = out_.index("mul.lo", {block, literal(block_queries)});
    const auto [warp, lane] = out_.divide(out_.special("%tid.x"), warp_threads);
    lane_ = lane;
    column_ = out_.index("mul.lo", {warp, literal(own_queries)});
    for (int64_t own = 0; own < own_queries; ++own) {
      positions_[own] = out_.index("add", {out_.index("add", {first_query, column_}), literal(own)});
      peaks_[own] = out_.variable(real, hidden_);
      totals_[own] = out_.variable(real, "0");
    }
    sums_.resize(divide_up(width_, warp_threads));
    for (PerQuery& sums : sums_) std::ranges::generate(sums, [&] { return out_.variable(real, "0"); });

    stage(Operand::Query, first_query, geometry_.queries, depth_, queries_, 1, query_line);
    out_.loop("0", keys_seen_from(first_query), literal(warp_threads), [&](const Reg& first_key) {
      stage(Operand::Key, first_key, geometry_.keys, depth_, rows_, key_line_, 1);
      weigh(masked(compute_scores(), out_.index("add", {first_key, lane_})));
      out_.line("bar.sync 0");
      stage(Operand::Value, first_key, geometry_.keys, width_, rows_, key_line_, 1);
      add_values();
      out_.line("bar.sync 0");
    });
    for (int64_t own = 0; own < own_queries; ++own) finish(own, matrix);
    return out_.finish(geometry_.batch * geometry_.heads * blocks_per_head * block_threads);
  }

 private:
  Reg keys_seen_from(const Reg& query) const {
    if (geometry_.is_causal.is(0)) return out_.size(geometry_.keys);
    const Reg span = literal(attention::causal_reach);
    return out_.index("min",
                      {out_.index("mad.lo", {out_.divide(query, attention::causal_reach)[0], span, span}),
                       out_.size(geometry_.keys)});
  }

  /// The distance of an element, whose tensor has these strides and at most these rows and columns.
  Reg distance(const Number* strides, const Reg& head, const Reg& row, Number rows, const Reg& column,
               Number column_stride, Number columns) const {
    const Number extents[] = {geometry_.batch, geometry_.heads, rows, columns};
    const Reg indices[] = {batch_, head, row, column};
    Number span;
    Reg sum = "0";
    for (size_t dim = 0; dim < 4; ++dim) {
      const Number stride = dim < 3 ? strides[dim] : column_stride;
      span = span + larger(stride, stride * -1) * extents[dim];
      sum = out_.index("mad.lo", {indices[dim], out_.size(stride), sum});
    }
    out_.reach(span);
    return sum;
  }

  /// Zero where `exists` is false.
  Reg load(Operand operand, DType dtype, const Reg& row, Number rows, const Reg& column, Number columns,
           const Reg& exists) const {
    const Elements elements(out_, dtype,
                            buffers_[operand] + geometry_.offsets[operand] * element_size(dtype));
    const Number* strides = geometry_.strides[operand];
    const Reg& head = operand == Operand::Key || operand == Operand::Value ? key_head_ : head_;
    return elements.load_at(elements.address(distance(strides, head, row, rows, column, strides[3], columns)),
                            exists);
  }

  Reg shared_address(const Reg& array, const Reg& major, int64_t line, const Reg& minor) const {
    return out_.typed(DType::I32, "mad.lo",
                      {out_.as_word(out_.index("mad.lo", {major, literal(line), minor})), "4", array});
  }

  /// Copies 32 rows of an operand to shared memory, with these strides there, and waits for them.
  void stage(Operand operand, const Reg& first, Number rows, int64_t features, const Reg& array, int64_t down,
             int64_t across) const {
    out_.loop(out_.special("%tid.x"), literal(warp_threads * features), literal(block_threads),
              [&](const Reg& number) {
                const auto [own, feature] = out_.divide(number, features);
                const Reg row = out_.index("add", {first, own});
                const Reg value =
                    load(operand, real, row, rows, feature, features, out_.is_below(row, out_.size(rows)));
                out_.line("st.shared.b32 [{}], {}",
                          shared_address(array, own, down, out_.index("mul.lo", {feature, literal(across)})),
                          value);
              });
    out_.line("bar.sync 0");
  }

  Reg read_one(const Reg& address, int64_t offset) const {
    Reg value = out_.fresh(real);
    out_.line("ld.shared.b32 {}, [{}+{}]", value, address, 4 * offset);
    return value;
  }

  PerQuery read_queries_line(const Reg& address, int64_t line) const {
    PerQuery values;
    std::ranges::generate(values, [&] { return out_.fresh(real); });
    out_.line("ld.shared.v4.b32 {{{}}}, [{}+{}]", fmt::join(values, ", "), address, 4 * line * query_line);
    return values;
  }

  void add_products(const PerQuery& sums, const PerQuery& factors, const Reg& factor) const {
    for (int64_t own = 0; own < own_queries; ++own)
      out_.line("fma.rn.f32 {0}, {1}, {2}, {0}", sums[own], factors[own], factor);
  }

  PerQuery compute_scores() const {
    PerQuery scores;
    std::ranges::generate(scores, [&] { return out_.variable(real, "0"); });
    const Reg queries = shared_address(queries_, column_, 1, "0");
    const Reg key = shared_address(rows_, lane_, key_line_, "0");
    for (int64_t feature = 0; feature < depth_; ++feature) {
      const PerQuery factors = read_queries_line(queries, feature);
      add_products(scores, factors, read_one(key, feature));
    }
    return scores;
  }

  PerQuery masked(PerQuery scores, const Reg& key) const {
    const auto masking = static_cast<Masking>(geometry_.masking.offset);
    const Reg has_key = out_.is_below(key, out_.size(geometry_.keys));
    for (int64_t own = 0; own < own_queries; ++own) {
      Reg& score = scores[own];
      if (!geometry_.is_causal.is(0))
        score = out_.select(real, out_.is_below(positions_[own], key), hidden_, score);
      if (masking != Masking::None) {
        const Reg exists = out_.both(has_key, out_.is_below(positions_[own], out_.size(geometry_.queries)));
        Reg bias = load(Operand::Mask, masking == Masking::Bool ? DType::Bool : real, positions_[own],
                        geometry_.queries, key, geometry_.keys, exists);
        if (masking == Masking::Bool) bias = out_.select(real, bias, "0", hidden_);
        score = out_.typed(real, "add.rn", {score, bias});
      }
      score = out_.select(real, has_key, score, hidden_);
    }
    return scores;
  }

  /// Moves the softmax on to the new peak, and leaves the keys' weights in shared memory.
  void weigh(PerQuery scores) const {
    for (int64_t own = 0; own < own_queries; ++own) {
      const Reg peak =
          emit_combination(out_, Reduction::Max, real, peaks_[own],
                           emit_joint_total(out_, Reduction::Max, real, scores[own], warp_threads));
      // While all the keys are hidden, their weights must be 0 and not NaN.
      const Reg shift = out_.select(real, out_.compare("eq", real, peak, hidden_), "0", peak);
      const auto weight_of = [&](const Reg& score) {
        return emit_inline(out_, exponential(), std::array{out_.typed(real, "sub.rn", {score, shift})})[0];
      };
      const Reg decay = weight_of(peaks_[own]);
      scores[own] = weight_of(scores[own]);
      out_.line("fma.rn.f32 {0}, {0}, {1}, {2}", totals_[own], decay, scores[own]);
      for (const PerQuery& sums : sums_) out_.line("mul.rn.f32 {0}, {0}, {1}", sums[own], decay);
      out_.assign(real, peaks_[own], peak);
    }
    out_.line("st.shared.v4.b32 [{}], {{{}}}", shared_address(weights_, lane_, query_line, column_),
              fmt::join(scores, ", "));
  }

  Reg feature_of(size_t turn) const {
    return out_.index("add", {lane_, literal(static_cast<int64_t>(turn) * warp_threads)});
  }

  void add_values() const {
    const Reg weights = shared_address(weights_, column_, 1, "0");
    for (int64_t key = 0; key < warp_threads; ++key) {
      const PerQuery factors = read_queries_line(weights, key);
      for (size_t turn = 0; turn < sums_.size(); ++turn) {
        const Reg feature = out_.index("min", {feature_of(turn), literal(width_ - 1)});
        add_products(sums_[turn], factors, read_one(shared_address(rows_, feature, 1, "0"), key * key_line_));
      }
    }
  }

  void finish(int64_t own, const Reg& matrix) const {
    const Reg total = emit_joint_total(out_, Reduction::Sum, real, totals_[own], warp_threads);
    const Reg one = out_.constant(real, std::bit_cast<uint32_t>(1.0f));
    const Reg scale = out_.select(real, out_.compare("eq", real, total, out_.constant(real, 0)), one,
                                  out_.typed(real, "div.rn", {one, total}));
    const Reg exists = out_.is_below(positions_[own], out_.size(geometry_.queries));
    const Elements results(out_, real, buffers_[attention::operand_count]);
    for (size_t turn = 0; turn < sums_.size(); ++turn) {
      const Reg feature = feature_of(turn);
      const Reg address = results.address(
          distance(geometry_.result_strides, head_, positions_[own], geometry_.queries, feature, 1, width_));
      const Reg value = out_.typed(real, "mul.rn", {sums_[turn][own], scale});
      results.store_at(address, value, out_.both(exists, out_.is_below(feature, literal(width_))));
    }
    // The first two lanes store the peak and the total.
    const Elements softmaxes(out_, real, buffers_[attention::operand_count + 1]);
    const Reg query = out_.index("mad.lo", {matrix, out_.size(geometry_.queries), positions_[own]});
    const Reg address = softmaxes.address(out_.index("mad.lo", {query, "2", lane_}));
    const Reg value = out_.select(real, out_.is_below(lane_, "1"), peaks_[own], total);
    softmaxes.store_at(address, value, out_.both(exists, out_.is_below(lane_, "2")));
  }

  Writer& out_;
  const attention::Geometry<Number>& geometry_;
  std::span<const Number> buffers_;
  int64_t depth_, width_;
  int64_t key_line_;  // Odd, so that the lanes' keys lie in different banks.
  // In shared memory: the queries by feature, the keys or values by key, and the weights by key.
  Reg queries_, rows_, weights_;
  Reg hidden_;
  Reg batch_, head_, key_head_, lane_;
  Reg column_;  // Of the warp's first query, within the block.
  PerQuery positions_, peaks_;
  PerQuery totals_;             // Of this lane's keys.
  std::vector<PerQuery> sums_;  // For this lane's features, which lie 32 apart.
};

}  // namespace

Code emit_attention(Writer& out, const attention::Geometry<Number>& geometry,
                    std::span<const Number> buffers) {
  return AttentionBlock(out, geometry, buffers).emit();
}

}  // namespace rushlight::core::cuda::ptx
