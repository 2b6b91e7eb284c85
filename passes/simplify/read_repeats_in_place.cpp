#include "passes/simplify/read_repeats_in_place.h"

#include <algorithm>

#include "passes/node_effects.h"
#include "passes/simplify/seen.h"
#include "runtime/ir/builder.h"
#include "runtime/ir/hints.h"
#include "runtime/kernel/axes.h"

namespace rushlight::core {
namespace {

/// One loop of a copy.
struct CopiedAxis {
  Size extent, to, from;
  Size reached = 0;  // The highest index at which the reader looks.
};

/// A part of a reader's dimension, with its stride in the original.
struct Run {
  Size extent, stride;
};
using Runs = SmallVector<Run, 2>;

/// An operand as its elements lie in the original.
struct Origin {
  Seen source;
  std::vector<Runs> dims;  // The runs of each are outermost first.
};

/// The loops of a copy that repeats elements, outermost first. Empty for any other node.
std::vector<CopiedAxis> axes_of_repeat(const Node& copy) {
  if (!copy.is(NodeKind::Scatter) || scattering_of(copy) || !copy.input(1)->type->layout) return {};
  const Window& window = Window::of(copy);
  const SymbolicLayout& source = copy.input(1)->layout();
  if (!window.covers(copy.output()->layout()) || !window.offset.is(0) ||
      source.dtype != window.layout.dtype || source.rank() > window.layout.rank())
    return {};
  Sizes extents = window.layout.sizes;
  Sizes to = window.layout.strides;
  Sizes from(extents.size());
  const size_t lead = extents.size() - source.sizes.size();
  for (size_t dim = 0; dim < source.sizes.size(); ++dim) {
    if (source.sizes[dim].is(1)) continue;
    if (!same(source.sizes[dim], extents[lead + dim])) return {};
    from[lead + dim] = source.strides[dim];
  }
  Sizes* const strides[] = {&to, &from};
  simplify_axes(extents, 0, extents.size(), strides);
  std::vector<CopiedAxis> axes;
  if (std::ranges::none_of(from, [](Size stride) { return stride.is(0); })) return axes;
  for (size_t axis = 0; axis < extents.size(); ++axis) axes.push_back({extents[axis], to[axis], from[axis]});
  return axes;
}

/// Splits a dimension of the copy where it crosses from one of the axes into the next.
std::optional<Runs> follow_dimension(Size extent, Size stride, std::vector<CopiedAxis>& axes) {
  if (extent.is(1) || stride.is(0)) return Runs{{extent, 0}};
  Runs runs;
  while (!extent.is(1) && runs.size() < axes.size()) {
    const auto axis =
        std::ranges::find_if(axes, [&](const CopiedAxis& one) { return divides(one.to, stride); });
    if (axis == axes.end()) return std::nullopt;
    const Size step = *exact_quotient(stride, axis->to);
    if (!surely(step > 0)) return std::nullopt;
    const std::optional<Size> run =
        surely((extent - 1) * step < axis->extent) ? extent : exact_quotient(axis->extent, step);
    if (!run || !divides(*run, extent)) return std::nullopt;
    runs.insert(runs.begin(), {*run, step * axis->from});
    axis->reached += (*run - 1) * step;
    extent = *exact_quotient(extent, *run);
    stride *= *run;
  }
  return extent.is(1) ? std::optional(runs) : std::nullopt;
}

/// Nothing unless the operand shows a repeating copy, in a way that strides can express.
std::optional<Origin> origin_of(Var* operand) {
  const Seen seen = Seen::of(operand);
  const Node* copy = first_with_contents_of(seen.base)->node();
  if (copy == nullptr || !seen.window.offset.is(0)) return std::nullopt;
  std::vector<CopiedAxis> axes = axes_of_repeat(*copy);
  const SymbolicLayout& layout = seen.window.layout;
  if (axes.empty() || layout.dtype != copy->input(1)->layout().dtype) return std::nullopt;
  Origin origin{Seen::of(copy->input(1)), {}};
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    const std::optional<Runs> runs = follow_dimension(layout.sizes[dim], layout.strides[dim], axes);
    if (!runs) return std::nullopt;
    origin.dims.push_back(*runs);
  }
  // Otherwise the dimensions' indices could add up to a carry into the next axis.
  const auto stays_inside = [](const CopiedAxis& axis) { return surely(axis.reached < axis.extent); };
  return std::ranges::all_of(axes, stays_inside) ? std::optional(std::move(origin)) : std::nullopt;
}

Var* add_view_of(const Origin& origin, Node& position) {
  SymbolicLayout layout{origin.source.window.layout.dtype, {}, {}};
  for (const Runs& runs : origin.dims) {
    for (const Run& run : runs) {
      layout.sizes.push_back(run.extent);
      layout.strides.push_back(run.stride);
    }
  }
  return add_view(origin.source.base, layout, origin.source.window.offset, position);
}

/// The other operand of a product, with its dimensions split as those of `guide` are.
Origin split_like(Var* operand, const Origin& guide) {
  const SymbolicLayout& layout = operand->layout();
  Origin split{Seen::of(operand), {}};
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim)
    split.dims.push_back({{layout.sizes[dim], layout.strides[dim]}});
  for (size_t back = 1; back <= std::min(split.dims.size(), guide.dims.size()); ++back) {
    Runs& runs = split.dims[split.dims.size() - back];
    const Runs& pattern = guide.dims[guide.dims.size() - back];
    if (pattern.size() == 1) continue;
    Run whole = runs[0];
    runs = pattern;
    for (size_t index = runs.size(); index-- > 0;) {
      runs[index] = {whole.extent.is(1) ? 1 : runs[index].extent, whole.stride};
      whole.stride *= runs[index].extent;
    }
  }
  return split;
}

/// A copy may put the elements in a better order for the product, and so earn its cost.
bool is_cheaper(const Node& direct, const Node& product, const Var& copied, const CostModel& costs) {
  const std::optional<Kernel> kernels[] = {kernel_of(direct), kernel_of(product)};
  if (!kernels[0] || !kernels[1]) return false;
  const auto cycles = [&](Kernel kernel) {
    simplify_axes(kernel);
    return costs.estimate(kernel).cycles;
  };
  const SymbolicLayout& layout = copied.layout();
  const auto bytes = static_cast<double>(layout.numel().sample() * element_size(layout.dtype));
  return cycles(*kernels[0]) <= cycles(*kernels[1]) + 2 * bytes * CostModel::cycles_per_byte_of_shared_cache;
}

/// Returns the node that has replaced the product, or the product itself.
Node& forward_into_product(Node& product, size_t side, const CostModel& costs) {
  const std::optional<Origin> origin = origin_of(product.input(side));
  if (!origin || product.input(2)->constant() == nullptr) return product;
  const SymbolicLayout& result = product.output()->layout();
  const size_t rank = result.sizes.size() + product.input(2)->constant()->integer();
  Sizes sizes;
  int64_t summed = 0;
  for (size_t dim = 0; dim < rank; ++dim) {
    const Runs* runs =
        dim + origin->dims.size() >= rank ? &origin->dims[dim + origin->dims.size() - rank] : nullptr;
    if (dim >= result.sizes.size()) {
      summed += runs != nullptr ? std::ssize(*runs) : 1;
    } else if (runs == nullptr || runs->size() == 1) {
      sizes.push_back(result.sizes[dim]);
    } else {
      for (const Run& run : *runs) sizes.push_back(run.extent);
    }
  }
  Builder builder(product, product.location);
  Vars inputs = product.inputs();
  inputs[side] = add_view_of(*origin, product);
  inputs[1 - side] = add_view_of(split_like(product.input(1 - side), *origin), product);
  inputs[2] = builder.constant(summed);
  Node& direct =
      builder.apply(*product.op, inputs, {Type::tensor(SymbolicLayout::contiguous(result.dtype, sizes))});
  if (!is_cheaper(direct, product, *Seen::of(product.input(side)).base, costs)) {
    direct.erase();
    return product;
  }
  set_hints(direct, hints_of(product));
  // A view cannot stand in for a tensor that is viewed or written in turn. This copy fuses with the product.
  const TypePtr& type = product.output()->type;
  Var* const whole = add_view(direct.output(), result, 0, product);
  Node& copy = builder.add(NodeKind::Scatter, {builder.make(NodeKind::Allocate, {}, type), whole}, {type});
  copy.payload = std::make_shared<Window>(result, 0);
  product.output()->replace_uses_with(copy.output());
  product.erase();
  return direct;
}

/// Drops the repeats of each head. False if that leaves some dimension in several runs.
bool keep_distinct_heads(Origin& origin) {
  Runs& heads = origin.dims[1];
  if (heads.back().stride.is(0)) heads.pop_back();
  if (heads.empty()) heads.push_back({1, 0});
  return std::ranges::all_of(origin.dims, [](const Runs& runs) { return runs.size() == 1; });
}

/// Half-precision heads are widened after they are repeated. This widens the original instead.
std::optional<Origin> origin_of_heads(Var* heads, Node& position) {
  Seen seen = Seen::of(heads);
  const std::optional<Seen> narrow = converted_from(*seen.base);
  if (!narrow || seen.window.layout.dtype != seen.base->layout().dtype) return origin_of(heads);
  const DType wide = std::exchange(seen.window.layout.dtype, narrow->window.layout.dtype);
  std::optional<Origin> origin = origin_of(
      add_view(narrow->base, seen.window.layout, narrow->window.offset + seen.window.offset, position));
  if (!origin || origin->source.base->layout().dtype != seen.window.layout.dtype ||
      !is_proven_dense(origin->source.base->layout()))
    return std::nullopt;
  origin->source.base = add_conversion(origin->source.base, wide, position);
  origin->source.window.layout.dtype = wide;
  return origin;
}

void forward_into_attention(Node& attention) {
  std::optional<Origin> keys = origin_of_heads(attention.input(1), attention);
  std::optional<Origin> values = origin_of_heads(attention.input(2), attention);
  if (!keys || !values || !keep_distinct_heads(*keys) || !keep_distinct_heads(*values) ||
      !same(keys->dims[1][0].extent, values->dims[1][0].extent))
    return;
  attention.set_input(1, add_view_of(*keys, attention));
  attention.set_input(2, add_view_of(*values, attention));
}

}  // namespace

void read_repeats_in_place(Graph& graph, const Backend& backend) {
  const CostModel* costs = backend.cost_model();
  if (costs == nullptr) return;
  const std::vector<Node*> nodes = graph.all_nodes();
  // The commits before a host's operator overwrite tensors whose copies may be read afterwards.
  if (std::ranges::any_of(nodes, [](const Node* node) { return node->is(NodeKind::AutoFunctionalized); }))
    return;
  for (Node* node : nodes) {
    if (!node->is(NodeKind::Operator)) continue;
    if (node->op->schema.name == "rl::attend") {
      forward_into_attention(*node);
    } else if (is_product(*node)) {
      forward_into_product(forward_into_product(*node, 0, *costs), 1, *costs);
    }
  }
}

}  // namespace rushlight::core
