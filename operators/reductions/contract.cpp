#include <algorithm>

#include "operators/elementwise/copy.h"
#include "operators/elementwise/elementwise.h"
#include "operators/families.h"
#include "operators/generated/generated.h"
#include "operators/generated/kernel_cache.h"
#include "operators/reductions/gemm.h"

// rl::contract sums a broadcast product over its last dimensions. With the right views of the
// operands, that is every matrix product and every convolution. With `stays_wide`, half-precision
// operands give their float32 sums, so that a bias or a factor can be applied before the one rounding.
//
// rl::contract_mixed does the same for operands of different dtypes, which it widens as it loads them. It
// sums in int32 or float32, as its result's dtype says, and has no derivative. rl::contract_reduced is
// its faster form for int8 weights and a uint8 input that is known to have no element above 128.

namespace rushlight::core {
namespace {

/// The most elements that the interpreter gathers from one operand at a time.
constexpr int64_t largest_gather = int64_t{1} << 20;

/// Longer sums are halved, so that their error grows only with the logarithm of their length. The product of
/// two matrices sums in blocks already, but one with a vector does not.
constexpr int64_t longest_sum_with_a_vector = 1024;
constexpr int64_t longest_sum_of_matrices = 16384;

template <class N>
BasicLayouts<N> layout_of_sums(const Args& args, DType dtype) {
  const auto& a = args[0].tensor().layout_as<N>();
  const auto& b = args[1].tensor().layout_as<N>();
  Numbers<N> sizes = broadcast_sizes(a.sizes, b.sizes);
  const int64_t count = args[2].integer();
  if (count < 0 || count > static_cast<int64_t>(sizes.size()))
    fail("{} lacks {} dimensions to sum", to_string(sizes), count);
  BasicLayout<N>{a.dtype, sizes, Numbers<N>(sizes.size())}
      .reach();  // Fails if the number of terms overflows.
  sizes.resize(sizes.size() - count);
  return {BasicLayout<N>::contiguous(dtype, sizes)};
}

template <class N>
BasicLayouts<N> contracted_layout(const Args& args) {
  const DType a = args[0].tensor().dtype();
  const DType b = args[1].tensor().dtype();
  if (a != b) fail("the operands must have one dtype, but they are {} and {}", name_of(a), name_of(b));
  if (a == DType::Bool) fail("bool tensors have no matrix product");
  return layout_of_sums<N>(args, args[3].boolean() && is_half(a) ? DType::F32 : a);
}

template <class N>
BasicLayouts<N> mixed_layout(const Args& args) {
  const DType dtype = dtype_from_code(args[3].integer());
  const bool sums_floats = dtype == DType::F32 || is_half(dtype);
  for (const DType operand : {args[0].tensor().dtype(), args[1].tensor().dtype()}) {
    const DType held = register_type(operand);
    if ((!sums_floats && dtype != DType::I32) || (held != DType::I32 && (held != DType::F32 || !sums_floats)))
      fail("products of {} cannot be summed in {}", name_of(operand), name_of(dtype));
  }
  return layout_of_sums<N>(args, dtype);
}

template <class N>
BasicLayouts<N> reduced_layout(const Args& args) {
  if (args[0].tensor().dtype() != DType::U8 || args[1].tensor().dtype() != DType::I8)
    fail("the operands must be uint8 and int8");
  return layout_of_sums<N>(args, DType::I32);
}

TensorRef select_axes(const Tensor& tensor, const Shape& first, const Shape& second) {
  Shape sizes;
  Shape strides;
  for (const Shape* axes : {&first, &second}) {
    for (const int64_t axis : *axes) {
      sizes.push_back(tensor.sizes()[axis]);
      strides.push_back(tensor.strides()[axis]);
    }
  }
  return tensor.view(sizes, strides);
}

/// The size and stride of these axes merged into one, if a single stride walks them in order.
std::optional<std::pair<int64_t, int64_t>> as_one_axis(const Tensor& tensor, const Shape& axes) {
  int64_t size = 1;
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (size == 1) stride = tensor.strides()[*axis];
    if (tensor.strides()[*axis] != size * stride) return std::nullopt;
    size *= tensor.sizes()[*axis];
  }
  return std::pair(size, stride);
}

std::optional<MatrixRef> in_place(const Tensor& tensor, const Shape& rows, const Shape& columns) {
  const auto down = as_one_axis(tensor, rows);
  const auto across = as_one_axis(tensor, columns);
  if (!down || !across || across->second != 1) return std::nullopt;
  const int64_t row_stride = down->first == 1 ? across->first : down->second;
  if (row_stride < across->first) return std::nullopt;
  return MatrixRef{tensor.data(), down->first, across->first, row_stride};
}

/// `copy` keeps the elements alive if they had to be gathered.
MatrixRef as_matrix(const Tensor& tensor, const Shape& rows, const Shape& columns, TensorRef& copy) {
  if (const auto matrix = in_place(tensor, rows, columns)) return *matrix;
  copy = contiguous_copy(*select_axes(tensor, rows, columns), tensor.dtype());
  const int64_t width = select_axes(tensor, columns, {})->numel();
  return {copy->data(), copy->numel() / width, width, width};
}

TensorRef at_index(const Tensor& tensor, int64_t axis, int64_t index) {
  Shape sizes = tensor.sizes();
  sizes[axis] = 1;
  return tensor.view(sizes, tensor.strides(), index * tensor.strides()[axis]);
}

MatrixRef rows_between(MatrixRef matrix, int64_t first, int64_t end, DType dtype) {
  return {matrix.first + first * matrix.row_stride * element_size(dtype), end - first, matrix.columns,
          matrix.row_stride};
}

MatrixRef columns_between(MatrixRef matrix, int64_t first, int64_t end, DType dtype) {
  return {matrix.first + first * element_size(dtype), matrix.rows, end - first, matrix.row_stride};
}

template <class T>
void add_elements(const Tensor& total, const Tensor& addend) {
  std::transform(total.data<T>(), total.data<T>() + total.numel(), addend.data<T>(), total.edit<T>(),
                 std::plus<>{});
}

void multiply_pairwise(const Tensor& product, const MatrixRef& a, const MatrixRef& b, bool transpose_b) {
  const DType dtype = product.dtype();
  const bool has_vector = a.rows == 1 || product.numel() == a.rows;
  if (!is_floating(dtype) || a.columns <= (has_vector ? longest_sum_with_a_vector : longest_sum_of_matrices))
    return gemm(dtype, product.edit(), a, b, transpose_b);
  const auto sum_terms = [&](const Tensor& into, int64_t first, int64_t end) {
    multiply_pairwise(into, columns_between(a, first, end, dtype),
                      (transpose_b ? columns_between : rows_between)(b, first, end, dtype), transpose_b);
  };
  sum_terms(product, 0, a.columns / 2);
  const TensorRef rest = Tensor::empty(dtype, product.sizes());
  sum_terms(*rest, a.columns / 2, a.columns);
  (dtype == DType::F32 ? add_elements<float> : add_elements<double>)(product, *rest);
}

/// The axes longer than 1, grouped by which operands vary along them.
struct Axes {
  Shape batch, rows, columns, summed;

  Axes(const Tensor& a, const Tensor& b, int64_t kept) {
    for (int64_t axis = 0; axis < a.rank(); ++axis) {
      if (a.sizes()[axis] == 1) continue;
      Shape& own = b.strides()[axis] == 0 ? rows : a.strides()[axis] == 0 ? columns : batch;
      (axis >= kept ? summed : own).push_back(axis);
    }
  }
};

/// The operands have the same sizes, none of them 0.
void multiply(const Tensor& a, const Tensor& b, const Tensor& result) {
  const auto [batch, rows, columns, summed] = Axes(a, b, result.rank());
  const bool b_is_ready = in_place(b, columns, summed) || in_place(b, summed, columns);
  const bool splits_b =
      !b_is_ready && columns.size() > 1 && select_axes(b, columns, summed)->numel() > largest_gather;
  if (!batch.empty() || splits_b) {
    const int64_t axis = batch.empty() ? columns[0] : batch[0];
    for (int64_t index = 0; index < a.sizes()[axis]; ++index) {
      multiply(*at_index(a, axis, index), *at_index(b, axis, index), *at_index(result, axis, index));
    }
    return;
  }
  TensorRef a_copy;
  TensorRef b_copy;
  const bool transpose_b = in_place(b, columns, summed).has_value();
  const MatrixRef left = as_matrix(a, rows, summed, a_copy);
  const MatrixRef right =
      transpose_b ? as_matrix(b, columns, summed, b_copy) : as_matrix(b, summed, columns, b_copy);
  const TensorRef target = select_axes(result, rows, columns);
  const TensorRef product =
      target->layout().is_contiguous() ? target : Tensor::empty(a.dtype(), target->sizes());
  multiply_pairwise(*product, left, right, transpose_b);
  copy_elements(*target, *product);
}

/// The operand in another dtype, broadcast to `sizes`. Elements that it repeats, as the windows of a
/// convolution do, are converted only once.
TensorRef as_operand(Tensor& operand, DType dtype, const Shape& sizes) {
  TensorRef converted(&operand);
  if (operand.dtype() != dtype) {
    const auto [low, high] = operand.layout().reach();
    converted = high - low > operand.numel() ? contiguous_copy(operand, dtype)
                                             : contiguous_copy(*operand.view({high - low}, {1}, low), dtype)
                                                   ->view(operand.sizes(), operand.strides(), -low);
  }
  return converted->view(sizes, broadcast_strides(converted->layout(), sizes));
}

/// A weight is read as it is, since it may have been packed. The other operand is widened to suit it.
bool multiply_natively(Tensor& a, Tensor& b, const Shape& sizes, const Tensor& totals, Context& context,
                       bool has_reduced_range) {
  if (context.kernels == nullptr || totals.dtype() == DType::I64) return false;
  const bool a_is_weight = !has_reduced_range && a.storage().weight() && !b.storage().weight();
  Tensor& weight = a_is_weight ? a : b;
  Tensor& other = a_is_weight ? b : a;
  const bool is_real = is_floating(totals.dtype());
  const TensorRef packed =
      as_operand(weight, is_real && !weight.storage().weight() ? totals.dtype() : weight.dtype(), sizes);
  const CostModel& costs = context.kernels->costs();
  const bool goes_in_pairs = other.dtype() == DType::BF16 &&
                             costs.terms_in_a_lane(other.dtype(), packed->dtype(), false) > 1 &&
                             other.rank() > 0 && other.strides().back() == 1 && sizes.back() % 2 == 0;
  const DType factor_dtype = goes_in_pairs ? other.dtype()
                             : is_real     ? totals.dtype()
                                       : costs.best_factor(other.dtype(), weight.dtype(), has_reduced_range);
  const TensorRef factor = as_operand(other, factor_dtype, sizes);
  return a_is_weight ? multiply_generated(*packed, *factor, totals, context)
                     : multiply_generated(*factor, *packed, totals, context, has_reduced_range);
}

/// `sizes` are the operands' joint sizes, none of them 0.
void contract_real(Tensor& a, Tensor& b, const Shape& sizes, Tensor& result, Context& context,
                   bool has_reduced_range = false) {
  const auto totals_of = [&](DType dtype) {
    return result.dtype() == dtype ? TensorRef(&result) : Tensor::empty(dtype, result.sizes());
  };
  TensorRef totals = totals_of(register_type(result.dtype()));
  if (!multiply_natively(a, b, sizes, *totals, context, has_reduced_range)) {
    if (totals->dtype() == DType::I32) totals = totals_of(DType::I64);
    multiply(*as_operand(a, totals->dtype(), sizes), *as_operand(b, totals->dtype(), sizes), *totals);
  }
  copy_elements(result, *totals);
}

/// `terms` holds the four real products one after another: re re, re im, im re and im im.
template <class T>
void join_terms(const T* terms, int64_t count, T* parts) {
  for (int64_t index = 0; index < count; ++index) {
    parts[2 * index] = terms[index] - terms[3 * count + index];
    parts[2 * index + 1] = terms[count + index] + terms[2 * count + index];
  }
}

void contract_complex(const Tensor& a, const Tensor& b, const Shape& sizes, const Tensor& result,
                      Context& context) {
  const DType dtype = part_dtype(result.dtype());
  const int64_t count = result.numel();
  const TensorRef terms = Tensor::empty(dtype, {4, count});
  for (int term = 0; term < 4; ++term) {
    contract_real(*part_of(a, term / 2), *part_of(b, term % 2), sizes,
                  *terms->view(result.sizes(), result.strides(), term * count), context);
  }
  if (dtype == DType::F32) return join_terms(terms->data<float>(), count, result.edit<float>());
  join_terms(terms->data<double>(), count, result.edit<double>());
}

template <bool has_reduced_range = false>
void fill(const Args& args, std::span<const TensorRef> results) {
  Tensor& result = *results[0];
  const Shape sizes = broadcast_sizes(args[0].tensor().sizes(), args[1].tensor().sizes());
  if (std::ranges::count(sizes, 0) > 0) {
    std::fill_n(result.edit(), result.numel() * element_size(result.dtype()), std::byte{0});
  } else if (is_complex(result.dtype())) {
    contract_complex(args[0].tensor(), args[1].tensor(), sizes, result, args.context);
  } else {
    contract_real(args[0].tensor(), args[1].tensor(), sizes, result, args.context, has_reduced_range);
  }
}

/// Like `broadcast_sizes`, for sizes that are known to broadcast. It needs no guard.
Sizes joint_sizes(Sizes a, Sizes b) {
  if (a.size() < b.size()) a.swap(b);
  const size_t lead = a.size() - b.size();
  for (size_t dim = 0; dim < b.size(); ++dim) {
    if (proven(a[lead + dim] == 1)) a[lead + dim] = b[dim];
  }
  return a;
}

template <bool has_reduced_range = false>
bool lower(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  if (is_complex(result.dtype)) return false;
  const Sizes sizes =
      joint_sizes(args[0].tensor().symbolic_layout().sizes, args[1].tensor().symbolic_layout().sizes);
  const DType type = register_type(result.dtype);
  const bool is_dot = type != DType::I64;
  BodyBuilder inner;
  Expr a = cast(read_argument(inner, args, 0, sizes), type);
  if (has_reduced_range) a = apply(ScalarOp::Min, a, a.like(Kernel::reduced_range));
  const Expr b = cast(read_argument(inner, args, 1, sizes), type);
  is_dot ? apply(ScalarOp::Accumulate, a, b) : apply(ScalarOp::Accumulate, a * b);
  BodyBuilder outer;
  kernel = finish_map(outer.emit(ScalarOp::Reduced, type), result, args.values.size());
  kernel.extents = sizes;
  kernel.reduction = is_dot ? Reduction::Dot : Reduction::Sum;
  kernel.inner = inner.finish();
  return true;
}

}  // namespace

void declare_contract(Declarations& declarations) {
  declarations.compute("rl::contract(Tensor a, Tensor b, int count, bool stays_wide=False) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(contracted_layout)}, fill<>, lower<>);
  declarations.admit_complex("rl::contract");
  declarations.compute("rl::contract_mixed(Tensor a, Tensor b, int count, ScalarType dtype) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(mixed_layout)}, fill<>, lower<>);
  declarations.compute("rl::contract_reduced(Tensor a, Tensor b, int count) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(reduced_layout)}, fill<true>, lower<true>);
}

}  // namespace rushlight::core
