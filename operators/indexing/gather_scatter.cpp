// The primitives that follow indices. Every index is checked before it is used.

#include "operators/indexing/gather_scatter.h"

#include <algorithm>
#include <cstring>

#include "operators/builtins/numbers.h"
#include "operators/builtins/sequences.h"
#include "operators/elementwise/copy.h"
#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "operators/generated/generated.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

/// Pairs each element of an index tensor with the element of `addressed` that it names along one
/// dimension, and with the element of `aligned` at its own position.
class IndexWalk {
 public:
  IndexWalk(const Tensor& addressed, int64_t dim, const Tensor& index, const Tensor& aligned)
      : addressed_(addressed.layout()),
        dim_(wrap_dim(dim, addressed.rank())),
        index_(index),
        aligned_(aligned.layout()) {}

  /// Calls `visit` with the two elements' offsets, in row-major order.
  template <class Visit>
  void run(Visit visit) const {
    if (index_.numel() == 0) return;
    const int64_t last = index_.rank() - 1;
    const int64_t length = index_.sizes()[last];
    const int64_t limit = addressed_.sizes[dim_];
    const int64_t jump = addressed_.strides[dim_];
    const Offsets step = steps_along(last);
    const auto* places = index_.data<int64_t>();
    WorkMeter meter;
    for (int64_t row = 0, rows = index_.numel() / length; row < rows; ++row) {
      const Offsets start = start_of(row);
      for (int64_t column = 0; column < length; ++column) {
        meter.add(1);
        const int64_t place = places[start.index + column * step.index];
        if (place < 0 || place >= limit) reject(place);
        visit(start.addressed + column * step.addressed + place * jump,
              start.aligned + column * step.aligned);
      }
    }
  }

 private:
  struct Offsets {
    int64_t addressed = 0, index = 0, aligned = 0;
  };

  Offsets steps_along(int64_t dim) const {
    return {dim == dim_ ? 0 : addressed_.strides[dim], index_.strides()[dim], aligned_.strides[dim]};
  }

  Offsets start_of(int64_t row) const {
    Offsets start;
    for (int64_t dim = index_.rank() - 2; dim >= 0; --dim) {
      const int64_t position = row % index_.sizes()[dim];
      const Offsets step = steps_along(dim);
      start = {start.addressed + position * step.addressed, start.index + position * step.index,
               start.aligned + position * step.aligned};
      row /= index_.sizes()[dim];
    }
    return start;
  }

  [[noreturn]] void reject(int64_t place) const {
    fail("IndexError: index {} is out of range for dimension {} of {}", place, dim_, to_string(addressed_));
  }

  const Layout& addressed_;
  int64_t dim_;
  const Tensor& index_;
  const Layout& aligned_;
};

void check_index_dtype(const Tensor& index) {
  if (index.dtype() != DType::I64)
    fail("the index must be int64, but is {}", to_string(index.symbolic_layout()));
}

/// Checks that `index` is no larger than `tensor` in any dimension but `exempt`.
template <class N>
void check_index_fits(const BasicLayout<N>& index, const BasicLayout<N>& tensor, int64_t exempt) {
  bool fits = index.rank() == tensor.rank() && index.rank() > 0;
  for (int64_t dim = 0; fits && dim < index.rank(); ++dim)
    fits = dim == exempt || expect(index.sizes[dim] <= tensor.sizes[dim]);
  if (!fits) {
    fail(
        "the index {} needs as many dimensions as {}, and must not be larger in those that it does not index",
        to_string(index), to_string(tensor));
  }
}

template <class N>
BasicLayouts<N> gather_layout(const Args& args) {
  const auto& self = args[0].tensor().layout_as<N>();
  const auto& index = args[2].tensor().layout_as<N>();
  const int64_t dim = wrap_dim(args[1].integer(), self.rank());
  check_index_dtype(args[2].tensor());
  check_index_fits(index, self, dim);
  return {BasicLayout<N>::contiguous(self.dtype, index.sizes)};
}

template <class N>
void check_scatter(const Tensor& target, int64_t dim, const Tensor& places, const Tensor& values) {
  const auto& self = target.layout_as<N>();
  const auto& index = places.layout_as<N>();
  const auto& source = values.layout_as<N>();
  dim = wrap_dim(dim, self.rank());
  check_index_dtype(places);
  check_index_fits(index, self, dim);
  check_index_fits(index, source, -1);
  if (source.dtype != self.dtype)
    fail("the source {} must have the dtype of the destination {}", to_string(source), to_string(self));
}

template <class N>
BasicLayouts<N> scatter_layout(const Args& args) {
  check_scatter<N>(args[0].tensor(), args[1].integer(), args[2].tensor(), args[3].tensor());
  const auto& self = args[0].tensor().layout_as<N>();
  return {BasicLayout<N>::contiguous(self.dtype, self.sizes)};
}

template <int64_t size, bool gathers>
void move_elements(const IndexWalk& walk, std::byte* to, const std::byte* from) {
  walk.run([=](int64_t addressed, int64_t aligned) {
    std::memcpy(to + (gathers ? aligned : addressed) * size, from + (gathers ? addressed : aligned) * size,
                size);
  });
}

template <bool gathers>
void move_elements(const IndexWalk& walk, const Tensor& to, const Tensor& from) {
  switch (element_size(to.dtype())) {
    case 1: return move_elements<1, gathers>(walk, to.edit(), from.data());
    case 2: return move_elements<2, gathers>(walk, to.edit(), from.data());
    case 4: return move_elements<4, gathers>(walk, to.edit(), from.data());
    case 8: return move_elements<8, gathers>(walk, to.edit(), from.data());
    default: return move_elements<16, gathers>(walk, to.edit(), from.data());
  }
}

void gather(const Args& args, std::span<const TensorRef> results) {
  if (is_worth_a_kernel(args.context, results[0]->numel()) && fill_generated(args, *results[0])) return;
  const Tensor& self = args[0].tensor();
  move_elements<true>(IndexWalk(self, args[1].integer(), args[2].tensor(), *results[0]), *results[0], self);
}

void scatter_copy(const Args& args, std::span<const TensorRef> results) {
  const Tensor& source = args[3].tensor();
  copy_elements(*results[0], args[0].tensor());
  move_elements<false>(IndexWalk(*results[0], args[1].integer(), args[2].tensor(), source), *results[0],
                       source);
}

template <class T, auto combine>
void combine_elements(const IndexWalk& walk, const Tensor& totals, const Tensor& source) {
  walk.run([to = totals.edit<T>(), from = source.data<T>()](int64_t addressed, int64_t aligned) {
    to[addressed] = combine(to[addressed], from[aligned]);
  });
}

template <auto combine>
void combine_whole_elements(const IndexWalk& walk, const Tensor& totals, const Tensor& source) {
  constexpr auto wrapping = [](int32_t a, int32_t b) {
    return static_cast<int32_t>(combine(int64_t{a}, int64_t{b}));
  };
  switch (totals.dtype()) {
    case DType::F32: return combine_elements<float, combine>(walk, totals, source);
    case DType::F64: return combine_elements<double, combine>(walk, totals, source);
    case DType::I32: return combine_elements<int32_t, wrapping>(walk, totals, source);
    default: return combine_elements<int64_t, combine>(walk, totals, source);
  }
}

/// Narrow dtypes are combined as float32 or int64, and rounded or wrapped once at the end.
template <auto combine>
void scatter_combining(const Args& args, std::span<const TensorRef> results) {
  const Tensor& given = args[3].tensor();
  const DType wide = is_floating(given.dtype()) ? promote(given.dtype(), DType::F32) : DType::I64;
  const bool is_wide = wide == given.dtype();
  const TensorRef source = is_wide ? TensorRef(&args[3].tensor()) : contiguous_copy(given, wide);
  const TensorRef totals = is_wide ? results[0] : Tensor::empty(wide, results[0]->sizes());
  copy_elements(*totals, args[0].tensor());
  const IndexWalk walk(*totals, args[1].integer(), args[2].tensor(), *source);
  combine_whole_elements<combine>(walk, *totals, *source);
  if (!is_wide) copy_elements(*results[0], *totals);
}

void scatter_sum(const Args& args, std::span<const TensorRef> results) {
  if (!is_complex(results[0]->dtype())) return scatter_combining<sum_of>(args, results);
  for (const int part : {0, 1}) {
    const Value parts[] = {part_of(args[0].tensor(), part), args[1], args[2],
                           part_of(args[3].tensor(), part)};
    const TensorRef totals = part_of(*results[0], part);
    scatter_combining<sum_of>({args.op, parts, args.context}, {&totals, 1});
  }
}

/// The size as a run-time value and not a constant, so that one GPU kernel serves every size.
Expr size_in_kernel(BodyBuilder& builder, Size size, int64_t rank) {
  return builder.index({.offset = size, .strides = Sizes(rank)});
}

/// Fails the kernel unless the index lies in [0, limit), and returns the index. A GPU's kernel keeps running
/// after a failure, so a bad index is replaced by 0.
Expr checked(Expr index, Size limit, int64_t rank) {
  const Expr is_bad = (index < 0) | (index >= size_in_kernel(index.builder(), limit, rank));
  fail_where(is_bad);
  return select(is_bad, index.like(0), index);
}

Access indexed_along(int buffer, const SymbolicLayout& layout, int64_t dim) {
  Access access{buffer, layout.dtype, 0, layout.strides};
  dim = wrap_dim(dim, layout.rank());
  access.jump = std::exchange(access.strides[dim], 0);
  access.limit = layout.sizes[dim];
  return access;
}

bool lower_gather(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  const Access source = indexed_along(0, args[0].tensor().symbolic_layout(), args[1].integer());
  if (!source.is_indexed() || is_complex(result.dtype)) return false;
  BodyBuilder builder;
  const Expr index = checked(read_argument(builder, args, 2, result.sizes), source.limit, result.rank());
  kernel = finish_map(builder.gather(source, index), result, args.values.size());
  return true;
}

bool has_scatter_kernel(DType dtype, Reduction combination) {
  // Only whole registers are combined atomically.
  return !is_complex(dtype) &&
         (combination == Reduction::None || (dtype != DType::Bool && register_type(dtype) == dtype));
}

template <Reduction combination>
bool lower_scatter(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  const int64_t dim = wrap_dim(args[1].integer(), result.rank());
  if (result.sizes[dim].is(0) || !has_scatter_kernel(result.dtype, combination)) return false;
  kernel = scatter_kernel(result, args[3].tensor().symbolic_layout(), args[2].tensor().symbolic_layout(),
                          {dim, combination}, {.target = 4, .source = 3, .index = 2});
  return true;
}

template <class N>
Value can_scatter_into(const Args& args) {
  const Tensor& self = args[0].tensor();
  const auto& layout = self.layout_as<N>();
  return has_scatter_kernel(layout.dtype, combination_named(args[1].string())) &&
         layout.dtype != DType::U64 && !self.has_flags() && !layout.is_empty() &&
         !layout.may_overlap_itself();
}

/// The memory from a tensor's first element to its last, gaps included. No stride may be negative.
template <class N>
Value memory_under(const Args& args) {
  const Tensor& self = args[0].tensor();
  return self.view(Numbers<N>{self.layout_as<N>().reach().high}, Numbers<N>{N{1}});
}

template <class N>
Value check_scatter_into(const Args& args) {
  check_scatter<N>(args[0].tensor(), args[3].integer(), args[2].tensor(), args[1].tensor());
  return args[0];
}

Value scatter_into(const Args& args) {
  check_scatter_into<int64_t>(args);
  scatter_elements(args[0].tensor(), *without_flags(args[1].tensor()), args[2].tensor(),
                   {args[3].integer(), combination_named(args[4].string())});
  return args[0];
}

/// Fails for a bad index. One that an expanded dimension repeats is looked at once.
void check_indices(const Tensor& target, int64_t dim, const Tensor& index) {
  Shape sizes = index.sizes();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (index.strides()[axis] == 0) sizes[axis] = std::min<int64_t>(sizes[axis], 1);
  }
  const TensorRef distinct = index.view(std::move(sizes), index.strides());
  IndexWalk(target, dim, *distinct, *distinct).run([](int64_t /*addressed*/, int64_t /*aligned*/) {});
}

template <class N>
BasicLayouts<N> wrapped_layout(const Args& args) {
  check_index_dtype(args[0].tensor());
  return {BasicLayout<N>::contiguous(DType::I64, args[0].tensor().layout_as<N>().sizes)};
}

void wrap_indices(const Args& args, std::span<const TensorRef> results) {
  const int64_t size = std::max<int64_t>(args[1].integer(), 0);
  copy_elements(*results[0], args[0].tensor());
  for (int64_t& index : std::span(results[0]->edit<int64_t>(), results[0]->numel()))
    index = wrap_index(index, size);
}

bool lower_wrapping(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  BodyBuilder builder;
  const Size size = max_of(args[1].size(), 0);
  const Expr index = read_argument(builder, args, 0, result.sizes);
  const Expr wrapped = select(index < 0, index + size_in_kernel(builder, size, result.rank()), index);
  kernel = finish_map(checked(wrapped, size, result.rank()), result, args.values.size());
  return true;
}

}  // namespace

Reduction combination_named(std::string_view name) {
  if (name == "copy") return Reduction::None;
  if (name == "sum" || name == "add") return Reduction::Sum;
  if (name == "prod" || name == "multiply") return Reduction::Product;
  if (name == "amax" || name == "max") return Reduction::Max;
  if (name == "amin" || name == "min") return Reduction::Min;
  fail("ValueError: there is no reduction '{}'; use sum, prod, mean, amax or amin", name);
}

void scatter_elements(const Tensor& target, const Tensor& source, const Tensor& index, Scattering how) {
  check_indices(target, how.dim, index);
  target.edit();  // Moves the bytes now, if they are shared.
  if (target.may_overlap(source))
    return scatter_elements(target, *contiguous_copy(source, source.dtype()), index, how);
  if (target.may_overlap(index))
    return scatter_elements(target, source, *contiguous_copy(index, index.dtype()), how);
  const IndexWalk walk(target, how.dim, index, source);
  switch (how.combination) {
    case Reduction::Sum: return combine_whole_elements<sum_of>(walk, target, source);
    case Reduction::Product: return combine_whole_elements<product_of>(walk, target, source);
    case Reduction::Max: return combine_whole_elements<larger_or_nan>(walk, target, source);
    case Reduction::Min: return combine_whole_elements<smaller_or_nan>(walk, target, source);
    default: return move_elements<false>(walk, target, source);
  }
}

Kernel scatter_kernel(const SymbolicLayout& target, const SymbolicLayout& source, const SymbolicLayout& index,
                      Scattering how, ScatterBuffers buffers) {
  Access written = indexed_along(buffers.target, target, how.dim);
  written.combination = how.combination;
  BodyBuilder builder;
  const Expr place = checked(builder.load(broadcast_access(buffers.index, index, index.sizes)), written.limit,
                             target.rank());
  builder.scatter(written, builder.load({buffers.source, target.dtype, 0, source.strides}), place);
  return {.extents = index.sizes,
          .kept = index.sizes.size(),
          .inner = {},
          .outer = builder.finish(),
          .tiling = {}};
}

void declare_gather_scatter(Declarations& declarations) {
  // Only for a target and a reduction that rl::can_scatter_into accepts.
  declarations.add(
      "rl::scatter_into(Tensor(a!) self, Tensor src, Tensor index, int dim, str reduce) -> Tensor(a!)",
      Role::Write, scatter_into, check_scatter_into<Size>);
  declarations.add("rl::memory_under(Tensor(a) self) -> Tensor(a)", Role::View,
                   RUSHLIGHT_FOR_ANY_SIZES(memory_under));
  declarations.add("rl::can_scatter_into(Tensor self, str reduce) -> bool", Role::Pure,
                   RUSHLIGHT_FOR_ANY_SIZES(can_scatter_into));
  declarations.compute("rl::gather_along(Tensor self, int dim, Tensor index) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(gather_layout)}, gather, lower_gather);
  const auto add_scatter = [&](std::string_view schema, Operator::Fill fill, Operator::Lowering lower) {
    declarations.compute(schema, {RUSHLIGHT_FOR_ANY_SIZES(scatter_layout)}, fill, lower);
  };
  add_scatter("rl::scatter_copy(Tensor self, int dim, Tensor index, Tensor src) -> Tensor", scatter_copy,
              lower_scatter<Reduction::None>);
  add_scatter("rl::scatter_sum(Tensor self, int dim, Tensor index, Tensor src) -> Tensor", scatter_sum,
              lower_scatter<Reduction::Sum>);
  add_scatter("rl::scatter_prod(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
              scatter_combining<product_of>, lower_scatter<Reduction::Product>);
  add_scatter("rl::scatter_max(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
              scatter_combining<larger_or_nan>, lower_scatter<Reduction::Max>);
  add_scatter("rl::scatter_min(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
              scatter_combining<smaller_or_nan>, lower_scatter<Reduction::Min>);
  for (const char* name : {"rl::gather_along", "rl::scatter_copy", "rl::scatter_sum"})
    declarations.admit_complex(name);
  declarations.compute("rl::wrap_indices(Tensor index, int size) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(wrapped_layout)}, wrap_indices, lower_wrapping);
}

}  // namespace rushlight::core
