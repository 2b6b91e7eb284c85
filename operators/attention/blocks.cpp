#include "operators/attention/blocks.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "operators/attention/vector_routines.h"
#include "runtime/support/interruption.h"

namespace rushlight::core::attention {
namespace {

/// A chunk of rows stays in the second-level cache while all the keys pass by, and shares the work of
/// transposing them.
constexpr int64_t chunk_rows = 240;
/// The scores of one step stay in the first-level cache.
constexpr int64_t step_rows = 24;
constexpr int64_t block_keys = 128;
/// Fewer rows do not repay transposing the keys.
constexpr int64_t fewest_transposing_rows = 4;
/// Rows of scratch memory are longer than they need be, so that they spread over the cache's sets.
constexpr int64_t block_stride = block_keys + most_lanes;
/// Fewer multiplications do not pay for waking a thread.
constexpr double least_shared_work = 1 << 20;

/// Where each matrix starts in the scratch memory.
template <class N>
struct ScratchPlan {
  ScratchPlan(N depth, N width, N rows, bool is_backward) : deep(stride_for(depth)), wide(stride_for(width)) {
    const auto take = [&](N count) { return std::exchange(size, size + count); };
    queries = take(rows * deep);
    results = take(rows * wide);
    keys = take(deep * block_keys);
    values = take(wide * block_keys);
    key_columns = take(deep * block_stride);
    scores = take(step_rows * block_stride);
    if (!is_backward) return;
    value_columns = take(wide * block_stride);
    score_gradients = take(step_rows * block_stride);
    query_gradients = take(rows * deep);
    key_gradients = take(deep * block_keys);
    value_gradients = take(wide * block_keys);
  }

  static N stride_for(N length) {
    return floor_div(length + (2 * most_lanes - 1), N(most_lanes)) * most_lanes;
  }

  N deep, wide;  // The strides of rows as long as a key's, and as a value's.
  N queries{}, results{}, keys{}, values{}, key_columns{}, scores{};
  N value_columns{}, score_gradients{}, query_gradients{}, key_gradients{}, value_gradients{};
  N size{};
};

Geometry<int64_t> geometry_in(const int64_t* parameters) {
  Geometry<int64_t> geometry;
  std::memcpy(&geometry, parameters, sizeof geometry);
  return geometry;
}

/// The queries of all the heads that share a key head are its rows. They are ordered by position first.
template <class N>
N rows_per_head(const Geometry<N>& geometry) {
  return floor_div(geometry.heads, geometry.key_heads) * geometry.queries;
}

int64_t chunks_per_head(const Geometry<int64_t>& geometry) {
  return (rows_per_head(geometry) + chunk_rows - 1) / chunk_rows;
}

/// Some neighbouring rows of one key head, and the walk over their scores.
template <class T>
class Chunk {
 protected:
  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  /// `head` counts the key heads of the whole batch.
  Chunk(void* const* buffers, void* scratch, const Geometry<int64_t>& geometry, int64_t head, int64_t chunk,
        bool is_backward)
      : buffers_(buffers),
        scratch_(static_cast<T*>(scratch)),
        geometry_(geometry),
        plan_(geometry.depth, geometry.width, std::min(chunk_rows, rows_per_head(geometry)), is_backward),
        batch_(head / geometry.key_heads),
        key_head_(head % geometry.key_heads),
        group_(geometry.heads / geometry.key_heads),
        first_row_(chunk * chunk_rows),
        rows_(std::min(chunk_rows, rows_per_head(geometry) - first_row_)),
        depth_(loops_.padded(geometry.depth)),
        width_(loops_.padded(geometry.width)) {
    int64_t position = first_row_ / group_;
    int64_t member = first_row_ % group_;
    for (int64_t row = 0; row < rows_; ++row) {
      places_[row] = {key_head_ * group_ + member, position};
      if (++member == group_) member = 0, ++position;
      stage_row(find<T>(Query, places_[row]), geometry.strides[Query][3], geometry.depth, queries().row(row));
    }
  }

  struct Place {
    int64_t head, position;
  };

  /// Some rows, and the keys at the start of the current block that they need.
  struct Step {
    int64_t row, rows, keys;
  };

  Matrix<T> deep_rows(int64_t start) const { return {scratch_ + start, plan_.deep}; }
  Matrix<T> wide_rows(int64_t start) const { return {scratch_ + start, plan_.wide}; }
  Matrix<T> block_rows(int64_t start) const { return {scratch_ + start, block_stride}; }
  Matrix<T> queries() const { return deep_rows(plan_.queries); }
  Matrix<T> scores() const { return block_rows(plan_.scores); }

  /// The row's index in a dense [batch, head, position].
  int64_t number_of(int64_t row) const {
    return (batch_ * geometry_.heads + places_[row].head) * geometry_.queries + places_[row].position;
  }

  void stage_row(const T* from, int64_t stride, int64_t length, T* to) const {
    if (stride == 1) {
      std::copy_n(from, length, to);
    } else {
      for (int64_t index = 0; index < length; ++index) to[index] = from[index * stride];
    }
    std::fill(to + length, to + loops_.padded(length), T{0});
  }

  /// Makes these keys the current block. False if the chunk has nothing more to do.
  bool enter_block(int64_t first_key) {
    const int64_t reach = (places_[rows_ - 1].position / causal_reach + 1) * causal_reach;
    if (first_key >= geometry_.keys || (geometry_.is_causal != 0 && first_key >= reach)) return false;
    first_key_ = first_key;
    block_length_ = std::min(block_keys, geometry_.keys - first_key);
    keys_ = stage_block(Key, geometry_.depth, deep_rows(plan_.keys), false);
    // Values that are read again and again should lie close together.
    values_ = stage_block(Value, geometry_.width, wide_rows(plan_.values), rows_ > 2 * step_rows);
    transposed_keys_ = 0;
    may_skip_.reset();
    return true;
  }

  /// Computes the masked scores of each step in the current block, and visits it. They are padded with minus
  /// infinity.
  template <class Visit>
  void for_each_step(Visit visit) {
    const int64_t first_reached = geometry_.is_causal != 0 ? first_key_ / causal_reach * causal_reach : 0;
    for (int64_t row = std::max<int64_t>(first_reached * group_ - first_row_, 0); row < rows_;
         row += step_rows) {
      Step step{row, std::min(step_rows, rows_ - row), 0};
      step.keys = count_visible(step);
      if (step.keys < block_length_ && !may_skip()) step.keys = block_length_;
      meter_.add(step.rows * (step.keys + 1) * (depth_ + width_));
      if (step.keys == 0) continue;
      compute_scores(step);
      for (int64_t index = 0; index < step.rows; ++index)
        apply_masks(places_[row + index], scores().row(index), step.keys);
      visit(step);
    }
  }

  /// `done` counts the block's rows that are transposed already.
  void transpose_up_to(int64_t count, Matrix<const T> from, int64_t columns, Matrix<T> to,
                       int64_t& done) const {
    if (count <= done) return;
    const int64_t end = std::min(loops_.padded(count), block_length_);
    loops_.transpose(from.from(done), end - done, columns, to.from(0, done));
    done = end;
  }

  const VectorRoutines<T>& loops_ = VectorRoutines<T>::best();
  void* const* buffers_;
  T* scratch_;
  const Geometry<int64_t>& geometry_;
  ScratchPlan<int64_t> plan_;
  int64_t batch_, key_head_, group_, first_row_, rows_;
  int64_t depth_, width_;  // Padded.
  Place places_[chunk_rows];
  int64_t first_key_ = 0;
  int64_t block_length_ = 0;
  Matrix<const T> keys_{}, values_{};

 private:
  template <class Element>
  const Element* find(Operand operand, Place place, int64_t column = 0) const {
    const int64_t* strides = geometry_.strides[operand];
    return static_cast<const Element*>(buffers_[operand]) +
           (geometry_.offsets[operand] + batch_ * strides[0] + place.head * strides[1] +
            place.position * strides[2] + column * strides[3]);
  }

  /// The current block's rows, dense and padded.
  Matrix<const T> stage_block(Operand operand, int64_t length, Matrix<T> room, bool prefers_copy) const {
    const int64_t* strides = geometry_.strides[operand];
    const Matrix<const T> given{find<T>(operand, {key_head_, first_key_}), strides[2], strides[3]};
    if (given.across == 1 && length == loops_.padded(length) && !prefers_copy) return given;
    for (int64_t row = 0; row < block_length_; ++row)
      stage_row(given.row(row), given.across, length, room.row(row));
    return room.read_only();
  }

  Masking masking() const { return static_cast<Masking>(geometry_.masking); }

  int64_t causal_limit(Place place, int64_t count) const {
    return geometry_.is_causal != 0 ? std::clamp<int64_t>(place.position + 1 - first_key_, 0, count) : count;
  }

  /// From this key of the block on, all are hidden from all the step's rows.
  int64_t count_visible(const Step& step) const {
    const int64_t limit = causal_limit(places_[step.row + step.rows - 1], block_length_);
    if (masking() == Masking::None) return limit;
    return masking() == Masking::Bool ? count_unmasked(step, limit, uint8_t{0})
                                      : count_unmasked(step, limit, hidden);
  }

  template <class Element>
  int64_t count_unmasked(const Step& step, int64_t limit, Element hiding) const {
    const int64_t stride = geometry_.strides[Mask][3];
    const Element* previous = nullptr;
    int64_t count = 0;
    for (int64_t row = step.row + step.rows; row-- > step.row && count < limit;) {
      const auto* mask = find<Element>(Mask, places_[row], first_key_);
      if (std::exchange(previous, mask) == mask) continue;
      int64_t end = limit;
      while (end > count && mask[(end - 1) * stride] == hiding) --end;
      count = end;
    }
    return count;
  }

  /// Hidden keys still count if they would give NaN: an infinite score plus the mask, or an infinite value
  /// times 0.
  bool may_skip() {
    if (may_skip_) return *may_skip_;
    may_skip_ = loops_.are_moderate(values_, block_length_, width_);
    if (masking() == Masking::None) return *may_skip_;
    if (!are_queries_moderate_)
      are_queries_moderate_ = loops_.are_moderate(queries().read_only(), rows_, depth_);
    may_skip_ = *may_skip_ && *are_queries_moderate_ && loops_.are_moderate(keys_, block_length_, depth_);
    return *may_skip_;
  }

  void compute_scores(const Step& step) {
    if (rows_ < fewest_transposing_rows) {
      for (int64_t index = 0; index < step.rows; ++index)
        loops_.dots(queries().row(step.row + index), keys_, step.keys, depth_, scores().row(index));
      return;
    }
    transpose_up_to(step.keys, keys_, depth_, block_rows(plan_.key_columns), transposed_keys_);
    loops_.multiply({queries().from(step.row).read_only(), block_rows(plan_.key_columns).read_only(),
                     scores(), step.rows, loops_.padded(step.keys), geometry_.depth, false});
  }

  void apply_masks(Place place, T* scores, int64_t count) const {
    std::fill(scores + causal_limit(place, count), scores + loops_.padded(count), hidden);
    const int64_t stride = geometry_.strides[Mask][3];
    if (masking() == Masking::Bool) {
      const auto* mask = find<uint8_t>(Mask, place, first_key_);
      if (stride == 1) return loops_.add_mask(scores, mask, count);
      for (int64_t key = 0; key < count; ++key) scores[key] += mask[key * stride] != 0 ? 0 : hidden;
    } else if (masking() == Masking::Bias) {
      const T* bias = find<T>(Mask, place, first_key_);
      if (stride == 1) return loops_.add_bias(scores, bias, count);
      for (int64_t key = 0; key < count; ++key) scores[key] += bias[key * stride];
    }
  }

  int64_t transposed_keys_ = 0;
  std::optional<bool> may_skip_;
  std::optional<bool> are_queries_moderate_;
  WorkMeter meter_;
};

template <class T>
class ForwardChunk : Chunk<T> {
 public:
  static int64_t count_parts(const Geometry<int64_t>& geometry) {
    return geometry.batch * geometry.key_heads * chunks_per_head(geometry);
  }

  static void run_part(void* const* buffers, void* scratch, const Geometry<int64_t>& geometry, int64_t part) {
    const int64_t chunks = chunks_per_head(geometry);
    ForwardChunk(buffers, scratch, geometry, part / chunks, part % chunks, false).run();
  }

  static constexpr size_t scratch_buffer = operand_count + 2;

 private:
  using Chunk<T>::Chunk;
  using typename Chunk<T>::Step;

  Matrix<T> sums() const { return this->wide_rows(this->plan_.results); }
  RunningSoftmax<T>& softmax_of(int64_t row) const {
    return static_cast<RunningSoftmax<T>*>(this->buffers_[operand_count + 1])[this->number_of(row)];
  }

  void run() {
    std::fill(sums().first, sums().row(this->rows_), T{0});
    for (int64_t row = 0; row < this->rows_; ++row) softmax_of(row) = {this->hidden, 0};
    for (int64_t key = 0; this->enter_block(key); key += block_keys)
      this->for_each_step([&](const Step& step) { add_values(step); });
    for (int64_t row = 0; row < this->rows_; ++row) finish(row);
  }

  void add_values(const Step& step) const {
    const VectorRoutines<T>& loops = this->loops_;
    for (int64_t index = 0; index < step.rows; ++index) {
      loops.weigh(this->scores().row(index), loops.padded(step.keys), softmax_of(step.row + index),
                  sums().row(step.row + index), this->width_);
    }
    loops.multiply({this->scores().read_only(), this->values_, sums().from(step.row), step.rows, this->width_,
                    step.keys, true});
  }

  void finish(int64_t row) const {
    const int64_t* strides = this->geometry_.result_strides;
    const auto [head, position] = this->places_[row];
    T* const result = static_cast<T*>(this->buffers_[operand_count]) +
                      (this->batch_ * strides[0] + head * strides[1] + position * strides[2]);
    const T total = softmax_of(row).total;
    this->loops_.scale(sums().row(row), total == 0 ? 1 : 1 / total, this->geometry_.width, result);
  }
};

template <class T>
class BackwardChunk : Chunk<T> {
 public:
  /// The chunks of one head add to the same gradients, so they make one part.
  static int64_t count_parts(const Geometry<int64_t>& geometry) {
    return geometry.batch * geometry.key_heads;
  }

  static void run_part(void* const* buffers, void* scratch, const Geometry<int64_t>& geometry, int64_t part) {
    const Totals totals = totals_of(buffers, geometry, part);
    std::fill_n(totals.keys.first, geometry.keys * geometry.depth, T{0});
    std::fill_n(totals.values.first, geometry.keys * geometry.width, T{0});
    for (int64_t chunk = 0; chunk < chunks_per_head(geometry); ++chunk)
      BackwardChunk(buffers, scratch, geometry, part, chunk, true).run(totals);
  }

  static constexpr size_t scratch_buffer = operand_count + 4;

 private:
  using Chunk<T>::Chunk;
  using typename Chunk<T>::Step;
  enum Buffer : uint8_t { Gradient = operand_count, Softmaxes, Means, Result };

  /// The gradients of all the queries, and of one head's keys and values.
  struct Totals {
    Matrix<T> queries, keys, values;
  };

  static Totals totals_of(void* const* buffers, const Geometry<int64_t>& geometry, int64_t head) {
    const Matrix<T> queries{static_cast<T*>(buffers[Result]), geometry.depth};
    const Matrix<T> keys = queries.from(geometry.batch * geometry.heads * geometry.queries);
    const Matrix<T> values{keys.row(geometry.batch * geometry.key_heads * geometry.keys), geometry.width};
    return {queries, keys.from(head * geometry.keys), values.from(head * geometry.keys)};
  }

  template <class Element>
  const Element* given(Buffer buffer) const {
    return static_cast<const Element*>(this->buffers_[buffer]);
  }
  Matrix<T> gradients() const { return this->wide_rows(this->plan_.results); }
  Matrix<T> of_queries() const { return this->deep_rows(this->plan_.query_gradients); }
  Matrix<T> of_keys() const { return this->deep_rows(this->plan_.key_gradients); }
  Matrix<T> of_values() const { return this->wide_rows(this->plan_.value_gradients); }

  void run(const Totals& totals) {
    const int64_t width = this->geometry_.width;
    std::fill(of_queries().first, of_queries().row(this->rows_), T{0});
    for (int64_t row = 0; row < this->rows_; ++row)
      this->stage_row(given<T>(Gradient) + this->number_of(row) * width, 1, width, gradients().row(row));
    for (int64_t key = 0; this->enter_block(key); key += block_keys) run_block(totals);
    for (int64_t row = 0; row < this->rows_; ++row)
      std::copy_n(of_queries().row(row), this->geometry_.depth, totals.queries.row(this->number_of(row)));
  }

  void run_block(const Totals& totals) {
    std::fill(of_keys().first, of_keys().row(this->block_length_), T{0});
    std::fill(of_values().first, of_values().row(this->block_length_), T{0});
    int64_t transposed = 0;
    this->for_each_step([&](const Step& step) {
      this->transpose_up_to(step.keys, this->values_, this->width_,
                            this->block_rows(this->plan_.value_columns), transposed);
      pass_back(step);
    });
    for (int64_t row = 0; row < transposed; ++row) {
      const int64_t key = this->first_key_ + row;
      this->loops_.add_bias(totals.keys.row(key), of_keys().row(row), this->geometry_.depth);
      this->loops_.add_bias(totals.values.row(key), of_values().row(row), this->geometry_.width);
    }
  }

  void pass_back(const Step& step) const {
    const VectorRoutines<T>& loops = this->loops_;
    const Matrix<T> weights = this->scores();
    const Matrix<T> of_scores = this->block_rows(this->plan_.score_gradients);
    const Matrix<const T> of_results = gradients().from(step.row).read_only();
    loops.multiply({of_results, this->block_rows(this->plan_.value_columns).read_only(), of_scores, step.rows,
                    loops.padded(step.keys), this->geometry_.width, false});
    for (int64_t index = 0; index < step.rows; ++index) {
      const int64_t number = this->number_of(step.row + index);
      loops.weigh_gradients(weights.row(index), of_scores.row(index), loops.padded(step.keys),
                            given<RunningSoftmax<T>>(Softmaxes)[number], given<T>(Means)[number]);
    }
    loops.multiply({weights.transposed().read_only(), of_results, of_values(), step.keys, this->width_,
                    step.rows, true});
    loops.multiply({of_scores.transposed().read_only(), this->queries().from(step.row).read_only(), of_keys(),
                    step.keys, this->depth_, step.rows, true});
    loops.multiply({of_scores.read_only(), this->keys_, of_queries().from(step.row), step.rows, this->depth_,
                    step.keys, true});
  }
};

template <class Work>
void bind_entries(NativeKernel& kernel) {
  kernel.entry = [](void* const* buffers, const int64_t* parameters) {
    const Geometry<int64_t> geometry = geometry_in(parameters);
    for (int64_t part = 0, parts = Work::count_parts(geometry); part < parts; ++part)
      Work::run_part(buffers, buffers[Work::scratch_buffer], geometry, part);
  };
  kernel.sharing.count_parts = [](const int64_t* parameters) -> int64_t {
    const Geometry<int64_t> all = geometry_in(parameters);
    const double work = static_cast<double>(all.batch * all.heads * all.queries) *
                        static_cast<double>(all.keys * (all.depth + all.width));
    return work < least_shared_work ? 0 : Work::count_parts(all);
  };
  kernel.sharing.run_part = [](void* const* buffers, void* scratch, const int64_t* parameters, int64_t part) {
    Work::run_part(buffers, scratch, geometry_in(parameters), part);
  };
}

template <template <class> class Work>
NativeKernel make_kernel(DType dtype, const Geometry<Size>& geometry, bool is_backward) {
  NativeKernel kernel;
  (dtype == DType::F32 ? bind_entries<Work<float>> : bind_entries<Work<double>>)(kernel);
  const auto sizes = std::bit_cast<std::array<Size, sizeof geometry / sizeof(Size)>>(geometry);
  kernel.parameters.assign(sizes.begin(), sizes.end());
  kernel.offset_count = operand_count;
  kernel.scratch_bytes =
      ScratchPlan<Size>(geometry.depth, geometry.width, chunk_rows, is_backward).size * element_size(dtype);
  kernel.can_fail = false;
  return kernel;
}

}  // namespace

NativeKernel forward_kernel(DType dtype, const Geometry<Size>& geometry) {
  NativeKernel kernel = make_kernel<ForwardChunk>(dtype, geometry, false);
  const auto is_short = [](Size size) {
    return size.is_constant() && size.exact() <= most_features_on_a_gpu;
  };
  if (dtype == DType::F32 && is_short(geometry.depth) && is_short(geometry.width))
    kernel.algorithm = NativeKernel::Algorithm::Attention;
  return kernel;
}

NativeKernel backward_kernel(DType dtype, const Geometry<Size>& geometry) {
  return make_kernel<BackwardChunk>(dtype, geometry, true);
}

}  // namespace rushlight::core::attention
