#include "operators/generated/generated.h"

#include <algorithm>
#include <cmath>

#include "operators/generated/panels.h"
#include "operators/generated/pieces.h"
#include "runtime/kernel/axes.h"
#include "runtime/kernel/expr.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/support/stack.h"
#include "runtime/value/weight.h"

namespace rushlight::core {
namespace {

// The sizes of pieces. Each takes far longer than handing it to a thread.
constexpr int64_t iterations_in_a_piece = 128 << 10;
constexpr int64_t products_in_a_piece = 16 << 20;
constexpr int64_t shortest_row_of_a_piece = 256;
/// Panels that stay in the second-level cache, while all rows are multiplied with them.
constexpr int64_t panel_bytes_in_a_piece = 128 << 10;
/// Each piece packs its panels anew, which fewer rows would not repay.
constexpr int64_t fewest_rows_in_a_piece = 512;
constexpr double most_panel_growth = 8;

// What the portable code takes longer, in nanoseconds.
constexpr double saving_per_instruction = 0.15;
constexpr double saving_per_reduced_term = 1;
constexpr double saving_per_row = 20;
constexpr double saving_per_product = 0.01;
constexpr double saving_per_integer_product = 0.5;
constexpr double saving_per_operand_element = 0.3;
constexpr double saving_per_matrix = 400;
/// Less would not repay the cost model's choice of a tiling.
constexpr double least_saving_of_a_product = 20e3;

/// Compiling, and a product's partial sums, need this much.
bool has_stack_for_kernels() try {
  check_stack(stack_reserve + (size_t{32} << 10));
  return true;
} catch (const StackExhausted&) {
  return false;
}

/// The kept axes for which `wanted` holds, the innermost first.
Shape kept_axes_where(const Kernel& kernel, const std::function<bool(size_t)>& wanted) {
  Shape axes;
  for (size_t axis = kernel.kept; axis-- > 0;) {
    if (wanted(axis)) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

int64_t terms_of(const Kernel& kernel) {
  return product_of_all({kernel.extents.nth(kernel.kept), kernel.extents.end()}).exact();
}

/// A piece moves buffers, and so cannot change what an index counts from.
bool counts_along(const Kernel& kernel, size_t axis) {
  bool counts = false;
  for_each_access(kernel, [&](const Access& access) {
    counts |= access.buffer == Access::no_buffer && !access.strides[axis].is(0);
  });
  return counts;
}

bool run_untiled(const Kernel& kernel, double saving, std::span<const void* const> buffers, Context& context,
                 Interruption* interruption) {
  Pieces pieces(kernel);
  const Shape axes = kept_axes_where(kernel, [&](size_t axis) { return !counts_along(kernel, axis); });
  pieces.cut(axes, iterations_in_a_piece / terms_of(kernel),
             axes.empty() ? 1 : std::min(shortest_row_of_a_piece, kernel.extents[axes[0]].exact()));
  return pieces.find_code(pieces.narrowed(kernel), saving, context) &&
         pieces.run(buffers, context, interruption);
}

Kernel product_kernel(const Tensor& a, const Tensor& b, const Tensor& result, bool has_reduced_range) {
  BodyBuilder inner;
  Expr left = cast(inner.load({0, a.dtype(), 0, sizes_of(a.strides())}), result.dtype());
  if (has_reduced_range) left = apply(ScalarOp::Min, left, left.like(Kernel::reduced_range));
  apply(ScalarOp::Accumulate, left,
        cast(inner.load({1, b.dtype(), 0, sizes_of(b.strides())}), result.dtype()));
  BodyBuilder outer;
  outer.store({2, result.dtype(), 0, sizes_of(result.strides())},
              outer.emit(ScalarOp::Reduced, result.dtype()));
  Kernel kernel{sizes_of(a.sizes()), result.sizes().size(), Reduction::Dot,
                inner.finish(),      outer.finish(),        {}};
  simplify_axes(kernel);
  return kernel;
}

double saving_of_product(const Tensor& a, const Tensor& b, const Tensor& result) {
  double products = 1, matrices = 1, in_a = 1, in_b = 1;
  for (int64_t dim = 0; dim < a.rank(); ++dim) {
    const auto size = static_cast<double>(a.sizes()[dim]);
    products *= size;
    in_a *= a.strides()[dim] != 0 ? size : 1;
    in_b *= b.strides()[dim] != 0 ? size : 1;
    matrices *= dim < result.rank() && a.strides()[dim] != 0 && b.strides()[dim] != 0 ? size : 1;
  }
  return products * (is_floating(result.dtype()) ? saving_per_product : saving_per_integer_product) +
         matrices * saving_per_matrix + (in_a + in_b) * saving_per_operand_element;
}

Pieces pieces_of_tiles(const Kernel& kernel) {
  const Tiling& tiling = *kernel.tiling;
  const Access& operand = kernel.inner.accesses[tiling.operand];
  Shape across = kept_axes_where(
      kernel, [&](size_t axis) { return axis != tiling.axis && !operand.strides[axis].is(0); });
  across.insert(across.begin(), static_cast<int64_t>(tiling.axis));
  Pieces pieces(kernel);
  pieces.cut(across, panel_bytes_in_a_piece / element_size(operand.dtype) / terms_of(kernel), tiling.width);
  const int64_t elements = product_of_all(extents_read_by(pieces.narrowed(kernel), operand)).exact();
  pieces.cut(kept_axes_where(kernel, [&](size_t axis) { return operand.strides[axis].is(0); }),
             std::max(products_in_a_piece / elements, fewest_rows_in_a_piece), 1);
  return pieces;
}

/// Rebuilding the weight would take longer than compiling, so this does not wait for savings to add up.
bool multiply_by_packed(const Kernel& plain, size_t operand, const Tensor& weight, const Tensor& other,
                        const Tensor& result, Context& context) {
  for (const auto& form : weight.storage().weight()->forms(context.kernels->budget())) {
    Kernel kernel = plain;
    if (!form->suits_tiles ||
        !tile_over(kernel, operand, weight.offset(), form->packing, context.kernels->costs()))
      continue;
    Pieces pieces = pieces_of_tiles(kernel);
    const void* buffers[] = {other.data(), other.data(), result.edit()};
    buffers[operand] = form->bytes.get();
    return pieces.find_code(pieces.narrowed(kernel), HUGE_VAL, context) &&
           pieces.run(buffers, context, &context.interruption);
  }
  return false;
}

/// Makes the vector operand read the packing that was made from it. Unlike `tile_over`, this keeps each axis
/// to its own dimension even where windows overlap, so that a piece may be shorter than the others.
void read_panels(Kernel& kernel, const Packing& packing) {
  Tiling& tiling = *kernel.tiling;
  Sizes& strides = kernel.inner.accesses[tiling.operand].strides;
  auto outer = packing.outer.begin(), term = packing.terms.begin();
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis].is(0)) continue;
    strides[axis] = axis == tiling.axis ? 1 : (axis < kernel.kept ? outer : term)++->packed_stride;
  }
  tiling.depth = packing.panel_stride / tiling.width;
  tiling.group = packing.group;
  tiling.padded = element_size(packing.dtype) < 4;  // Not every processor can mask such loads.
  order_terms_by(kernel, tiling.operand);
}

/// Each piece first copies its part of the vector operand into panels.
bool multiply_in_panels(const Kernel& untiled, const Tiling& tiling, double saving,
                        std::span<const void* const> buffers, Context& context) {
  Kernel whole = untiled;
  whole.tiling = tiling;
  order_terms_by(whole, 1 - tiling.operand);
  const Access& source = whole.inner.accesses[tiling.operand];
  Pieces pieces = pieces_of_tiles(whole);
  Kernel kernel = pieces.narrowed(whole);
  Packing packing = packing_of(kernel, source, tiling.axis, tiling.width);
  packing.group = group_for(kernel, tiling.operand, context.kernels->costs());
  // Windows that overlap can make a single panel far larger than its operand.
  if (static_cast<double>(packing.bytes()) >
      most_panel_growth * bytes_touched_by(untiled, untiled.inner.accesses[tiling.operand]) +
          panel_bytes_in_a_piece)
    return false;
  read_panels(kernel, packing);
  if (!pieces.find_code(kernel, saving, context)) return false;
  const Ref<Storage> scratch = Storage::allocate(packing.bytes() * pieces.threads(context));
  std::byte* const panels = scratch->edit();
  const auto pack = [&](int thread, const Pieces::Piece& piece, void** addresses) {
    Packing part = packing;
    part.columns = piece.extents[tiling.axis];
    auto dim = part.outer.begin();
    for (size_t axis = 0; axis < whole.kept; ++axis) {
      part.offset += piece.first[axis] * source.strides[axis].exact();
      if (axis != tiling.axis && !source.strides[axis].is(0)) dim++->extent = piece.extents[axis];
    }
    std::byte* const own = panels + thread * packing.bytes();
    part.pack(static_cast<const std::byte*>(buffers[source.buffer]), own);
    addresses[source.buffer] = own;
  };
  return pieces.run(buffers, context, &context.interruption, std::cref(pack));
}

bool is_replaced(const Tensor& operand) {
  return operand.storage().weight() && operand.storage().weight()->has_replacement();
}

}  // namespace

bool run_generated(Kernel kernel, std::span<const void* const> buffers, Context& context,
                   Interruption* interruption) {
  simplify_axes(kernel);
  if (kernel.extents.empty() || !has_stack_for_kernels()) return false;
  const double per_iteration =
      (kernel.reduction != Reduction::None
           ? saving_per_reduced_term
           : saving_per_instruction * static_cast<double>(kernel.outer.instructions.size())) +
      saving_per_row / static_cast<double>(kernel.extents.back().exact());
  return run_untiled(kernel, per_iteration * static_cast<double>(iterations_of(kernel)), buffers, context,
                     interruption);
}

bool fill_generated(const Args& args, const Tensor& result) {
  Kernel kernel;
  if (!args.op.lower(args, result.symbolic_layout(), kernel)) return false;
  SmallVector<const void*, 6> buffers;
  for (const Value& value : args.values)
    buffers.push_back(value.is_tensor() ? value.tensor().data() : nullptr);
  buffers.push_back(result.edit());
  return run_generated(std::move(kernel), {buffers.data(), buffers.size()}, args.context,
                       &args.context.interruption);
}

bool multiply_generated(const Tensor& a, const Tensor& b, const Tensor& result, Context& context,
                        bool has_reduced_range) {
  if (context.kernels == nullptr) return false;
  const double saving = saving_of_product(a, b, result);
  if ((saving < least_saving_of_a_product && !is_replaced(a) && !is_replaced(b)) || !has_stack_for_kernels())
    return false;
  Kernel kernel = product_kernel(a, b, result, has_reduced_range);
  if (is_replaced(a) && multiply_by_packed(kernel, 0, a, b, result, context)) return true;
  if (is_replaced(b) && multiply_by_packed(kernel, 1, b, a, result, context)) return true;
  const void* const buffers[] = {a.data(), b.data(), result.edit()};
  // Integers and bfloat16 multiply so much faster in groups that packing them always pays.
  const bool has_pairs = a.dtype() == DType::BF16 && b.dtype() == DType::BF16;
  const auto is_packed = [&](const Tensor& operand) {
    return has_pairs || (operand.dtype() == DType::I8 && result.dtype() == DType::I32);
  };
  const Freedom freedoms[] = {{is_packed(a)}, {is_packed(b)}};
  const Estimate best = context.kernels->costs().estimate(kernel, freedoms);
  if (!best.tiling) return run_untiled(kernel, saving, buffers, context, &context.interruption);
  const Tiling& tiling = *best.tiling;
  if (best.wants_panels || freedoms[tiling.operand].is_constant ||
      !kernel.inner.accesses[tiling.operand].strides[tiling.axis].is(1))
    return multiply_in_panels(kernel, tiling, saving, buffers, context);
  kernel.tiling = tiling;
  Pieces pieces = pieces_of_tiles(kernel);
  return pieces.find_code(pieces.narrowed(kernel), saving, context) &&
         pieces.run(buffers, context, &context.interruption);
}

}  // namespace rushlight::core
