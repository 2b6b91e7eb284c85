#include "passes/schedule/pack_weights.h"

#include <algorithm>
#include <map>

#include "operators/elementwise/copy.h"
#include "passes/launches.h"
#include "passes/loops.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// An operand as [other kept axes, panel, summed axes, `width`], without the axes along which it does not
/// vary.
struct Panels {
  Panels(const Kernel& kernel, const Access& source, size_t along, Size panel_width)
      : axis(along),
        width(panel_width),
        extents(extents_read_by(kernel, source)),
        strides(source.strides),
        size(width) {
    const auto stack = [&](size_t first, size_t last) {
      for (size_t next = last; next-- > first;) {
        if (next != axis && !strides[next].is(0)) strides[next] = std::exchange(size, size * extents[next]);
      }
    };
    stack(kernel.kept, extents.size());
    panel_stride = size;
    for (size_t next = kernel.kept; next < extents.size(); ++next) depth *= extents[next];
    if (!is_single()) size *= floor_div(extents[axis] + width - 1, width);
    stack(0, kernel.kept);
    strides[axis] = 1;
  }

  bool is_single() const { return same(extents[axis], width); }

  /// A strided copy that fills some of the panels. A size that varies may be zero.
  struct Copy {
    Sizes sizes, to_strides, from_strides;
    Size to_offset, from_offset;
  };

  /// One for the whole panels and one for the rest, where there may be any.
  std::vector<Copy> copies_from(const Access& source) const {
    std::vector<Copy> copies;
    const auto add = [&](Size first, Size count, Size columns) {
      if (count.is(0) || columns.is(0)) return;
      Copy copy{extents, strides, source.strides, first * panel_stride,
                source.offset + first * width * source.strides[axis]};
      copy.sizes[axis] = columns;
      copy.sizes.push_back(count);
      copy.to_strides.push_back(panel_stride);
      copy.from_strides.push_back(width * source.strides[axis]);
      copies.push_back(std::move(copy));
    };
    const Size whole = is_single() ? 1 : floor_div(extents[axis], width);
    add(0, whole, width);
    add(whole, 1, extents[axis] - whole * width);
    return copies;
  }

  size_t axis;
  Size width;  // It varies only if there is a single panel.
  Sizes extents;
  Sizes strides;
  Size size;
  Size depth = 1;
  Size panel_stride;
};

Kernel kernel_for(const Panels::Copy& copy, DType dtype) {
  // The axes are added here, since a layout's sizes cannot be zero in some calls only.
  const SymbolicLayout element{dtype, {}, {}};
  Kernel kernel = copy_kernel(element, element);
  kernel.extents = copy.sizes;
  kernel.kept = copy.sizes.size();
  for (Access& access : kernel.outer.accesses) {
    access.offset = access.buffer == 0 ? copy.from_offset : copy.to_offset;
    access.strides = access.buffer == 0 ? copy.from_strides : copy.to_strides;
  }
  return kernel;
}

class Packer {
 public:
  explicit Packer(const CostModel& costs) : costs_(costs) {}

  void prepare(Node& node) {
    Kernel& kernel = kernel_in(node);
    const std::vector<Freedom> freedoms = freedoms_of(node);
    const Estimate best = costs_.estimate(kernel, freedoms);
    const auto is_constant = [&](const Access& access) { return freedoms[access.buffer].is_constant; };
    if (!best.tiling) {
      for (Access& access : kernel.inner.accesses) {
        const bool is_strided = best.vector_axis && access.strides[*best.vector_axis].sample() > 1;
        if (is_strided && is_constant(access)) make_dense(node, access, *best.vector_axis);
      }
      return;
    }
    Tiling& tiling = kernel.tiling.emplace(*best.tiling);
    Access& operand = kernel.inner.accesses[tiling.operand];
    const bool has_panels = is_constant(operand) || best.wants_panels;
    if (!has_panels && operand.strides[tiling.axis].is(1)) return;
    // The copy can follow any order of the terms, so the other operand's decides.
    order_terms(kernel, kernel.inner.accesses[1 - tiling.operand], operand);
    const Panels panels(kernel, operand, tiling.axis,
                        has_panels ? tiling.width : kernel.extents[tiling.axis]);
    tiling.padded = is_constant(operand);
    tiling.streamed = tiling.padded && bytes_touched_by(kernel, operand) >= Tiling::fewest_streamed_bytes;
    if (has_panels) tiling.depth = panels.depth;
    redirect(node, operand, panels,
             tiling.padded ? pack(node, operand, panels) : copy(node, operand, panels));
    simplify_terms(kernel);
  }

  /// Puts all the packed weights in one block, in the order in which a call reads them.
  void fill_packed() {
    const auto bytes_of = [](const Packing& packing) {
      const size_t bytes = packing.panels.size.exact() * element_size(packing.source.dtype);
      return (bytes + Pool::buffer_alignment - 1) / Pool::buffer_alignment * Pool::buffer_alignment;
    };
    size_t total = 0;
    for (const Packing& packing : packings_) total += bytes_of(packing);
    if (total == 0) return;
    const std::shared_ptr<std::byte> block = allocate_for_streaming(total);
    std::byte* next = block.get();
    for (Packing& packing : packings_) {
      const Layout layout = exact(packing.packed->layout());
      const TensorRef target = Tensor::borrow(next, layout, true);
      for (const Panels::Copy& copy : packing.panels.copies_from(packing.source)) {
        const Shape sizes = exact(copy.sizes);
        copy_elements(*target->view(sizes, exact(copy.to_strides), copy.to_offset.exact()),
                      *packing.weight->view(sizes, exact(copy.from_strides), copy.from_offset.exact()));
      }
      // Releasing the source now frees a folded constant before the next one is copied.
      packing.weight = TensorRef();
      packing.packed->node()->set_attribute(
          "value", Tensor::over(Storage::share(next, bytes_of(packing), block), layout, 0));
      next += bytes_of(packing);
    }
  }

 private:
  struct Packing {
    TensorRef weight;
    Access source;
    Panels panels;
    Var* packed;
  };

  static void order_terms(Kernel& kernel, Access& guide, Access& other) {
    Sizes* const strides[] = {&guide.strides, &other.strides};
    simplify_axes(kernel.extents, kernel.kept, kernel.extents.size(), strides);
  }

  static void simplify_terms(Kernel& kernel) {
    std::vector<Access>& operands = kernel.inner.accesses;
    order_terms(kernel, operands[kernel.tiling->operand], operands[1 - kernel.tiling->operand]);
  }

  void make_dense(Node& node, Access& access, size_t axis) {
    const Panels panels(kernel_in(node), access, axis, kernel_in(node).extents[axis]);
    redirect(node, access, panels, pack(node, access, panels));
  }

  static void redirect(Node& node, Access& access, const Panels& panels, Var* buffer) {
    int users = 0;
    for_each_access(kernel_in(node),
                    [&](const Access& other) { users += other.buffer == access.buffer ? 1 : 0; });
    access.offset = 0;
    access.strides = panels.strides;
    if (users > 1) {
      access.buffer = static_cast<int>(node.inputs().size());
      return node.add_input(buffer);
    }
    Var* const source = node.input(access.buffer);
    node.set_input(access.buffer, buffer);
    if (source->constant() != nullptr && source->uses().empty()) source->node()->erase();
  }

  Var* pack(Node& node, const Access& access, const Panels& panels) {
    const Var& constant = *node.input(access.buffer);
    const Tensor& weight = constant.constant()->tensor();
    // An unrolled loop uses one weight many times.
    Var*& packed =
        packed_[fmt::format("{} {} {} {} {} {} {} {}", static_cast<const void*>(weight.data()),
                            name_of(access.dtype), access.offset, to_string(panels.extents),
                            to_string(access.strides), to_string(panels.strides), panels.width, panels.axis)];
    if (packed != nullptr) return packed;
    const Layout layout = Layout::contiguous(access.dtype, {panels.size.exact()});
    // Outside any block, since launches in others may share it.
    packed = Builder(outermost_around(node)).constant(Tensor::meta(layout), Type::tensor(layout));
    packed->name = constant.name;
    packings_.push_back({weight.view(weight.sizes(), weight.strides()), access, panels, packed});
    return packed;
  }

  static Var* copy(Node& node, const Access& access, const Panels& panels) {
    Var* const target = add_temporary(access.dtype, panels.size, node);
    for (const Panels::Copy& part : panels.copies_from(access))
      add_launch(kernel_for(part, access.dtype), {node.input(access.buffer), target}, "copy", node);
    return target;
  }

  const CostModel& costs_;
  std::map<std::string, Var*> packed_;
  std::vector<Packing> packings_;
};

}  // namespace

void pack_weights(Graph& graph, const Backend& backend) {
  if (backend.cost_model() == nullptr) return;
  Packer packer(*backend.cost_model());
  std::vector<Node*> products = graph.all_nodes();
  std::erase_if(products, [](const Node* node) {
    return !node->is(NodeKind::Launch) || kernel_in(*node).reduction != Reduction::Dot ||
           kernel_in(*node).tiling;
  });
  for (Node* product : products) packer.prepare(*product);
  packer.fill_packed();
}

}  // namespace rushlight::core
