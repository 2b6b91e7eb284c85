#include "passes/schedule/pack_weights.h"

#include <algorithm>
#include <map>

#include "operators/elementwise/copy.h"
#include "passes/launches.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// An operand as [other kept axes, panel, summed axes, `width`], without the axes along which it does not
/// vary.
struct Panels {
  Panels(const Kernel& kernel, const Access& source, size_t along, int64_t panel_width)
      : axis(along),
        width(panel_width),
        extents(extents_read_by(kernel, source)),
        strides(source.strides),
        size(width) {
    const auto stack = [&](size_t first, size_t last) {
      for (size_t next = last; next-- > first;) {
        if (next != axis && strides[next] != 0) strides[next] = std::exchange(size, size * extents[next]);
      }
    };
    stack(kernel.kept, extents.size());
    panel_stride = size;
    size *= (extents[axis] + width - 1) / width;
    stack(0, kernel.kept);
    strides[axis] = 1;
  }

  /// A strided copy that fills some of the panels.
  struct Copy {
    Layout to, from;
    int64_t to_offset, from_offset;
  };

  /// One for the whole panels and one for the rest, where there are any.
  std::vector<Copy> copies_from(const Access& source) const {
    std::vector<Copy> copies;
    const auto add = [&](int64_t first, int64_t count, int64_t columns) {
      if (count == 0 || columns == 0) return;
      Shape sizes = extents;
      sizes[axis] = columns;
      sizes.push_back(count);
      Copy copy{{source.dtype, sizes, strides},
                {source.dtype, sizes, source.strides},
                first * panel_stride,
                source.offset + first * width * source.strides[axis]};
      copy.to.strides.push_back(panel_stride);
      copy.from.strides.push_back(width * source.strides[axis]);
      copies.push_back(std::move(copy));
    };
    add(0, extents[axis] / width, width);
    add(extents[axis] / width, 1, extents[axis] % width);
    return copies;
  }

  size_t axis;
  int64_t width;
  Shape extents;
  Shape strides;
  int64_t size;
  int64_t panel_stride;
};

class Packer {
 public:
  Packer(const Graph& graph, const CostModel& costs) : costs_(costs), stand_ins_(graph) {}

  void prepare(Node& node) {
    Kernel& kernel = kernel_in(node);
    const std::vector<Freedom> freedoms = freedoms_of(node, stand_ins_);
    const Estimate best = costs_.estimate(kernel, freedoms);
    const auto is_constant = [&](const Access& access) { return freedoms[access.buffer].is_constant; };
    if (!best.tiling) {
      for (Access& access : kernel.inner.accesses) {
        const bool is_strided = best.vector_axis && access.strides[*best.vector_axis] > 1;
        if (is_strided && is_constant(access)) make_dense(node, access, *best.vector_axis);
      }
      return;
    }
    Tiling& tiling = kernel.tiling.emplace(*best.tiling);
    Access& operand = kernel.inner.accesses[tiling.operand];
    const bool may_have_panels = !stand_ins_.any() && best.wants_panels;
    if (!is_constant(operand) && !may_have_panels && operand.strides[tiling.axis] == 1) return;
    // The copy can follow any order of the terms, so the other operand's decides.
    order_terms(kernel, kernel.inner.accesses[1 - tiling.operand], operand);
    const bool has_panels = is_constant(operand) || may_have_panels;
    const Panels panels(kernel, operand, tiling.axis,
                        has_panels ? tiling.width : kernel.extents[tiling.axis]);
    tiling.padded = is_constant(operand);
    if (has_panels) tiling.tile_stride = panels.panel_stride;
    redirect(node, operand, panels,
             tiling.padded ? pack(node, operand, panels) : copy(node, operand, panels));
    simplify_terms(kernel);
  }

  /// Puts all the packed weights in one block, in the order in which a call reads them.
  void fill_packed() {
    const auto bytes_of = [](const Packing& packing) {
      const size_t bytes = packing.panels.size * element_size(packing.source.dtype);
      return (bytes + Pool::buffer_alignment - 1) / Pool::buffer_alignment * Pool::buffer_alignment;
    };
    size_t total = 0;
    for (const Packing& packing : packings_) total += bytes_of(packing);
    if (total == 0) return;
    const std::shared_ptr<std::byte> block = allocate_for_streaming(total);
    std::byte* next = block.get();
    for (Packing& packing : packings_) {
      const Layout& layout = packing.packed->layout();
      const TensorRef target = Tensor::borrow(next, layout, true);
      for (const auto& [to, from, to_offset, from_offset] : packing.panels.copies_from(packing.source)) {
        copy_elements(*target->view(to.sizes, to.strides, to_offset),
                      *packing.weight->view(from.sizes, from.strides, from_offset));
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
    Shape* const strides[] = {&guide.strides, &other.strides};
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
    if (stand_ins_.varies(panels.size) || stand_ins_.varies(panels.strides))
      refuse("a packed weight's stride looks like a stand-in");
    // An unrolled loop uses one weight many times.
    Var*& packed =
        packed_[fmt::format("{} {} {} {} {} {} {} {}", static_cast<const void*>(weight.data()),
                            name_of(access.dtype), access.offset, to_string(panels.extents),
                            to_string(access.strides), to_string(panels.strides), panels.width, panels.axis)];
    if (packed != nullptr) return packed;
    const Layout layout = Layout::contiguous(access.dtype, {panels.size});
    packed = Builder(node).constant(Tensor::meta(layout), Type::tensor(layout));
    packed->name = constant.name;
    packings_.push_back({weight.view(weight.sizes(), weight.strides()), access, panels, packed});
    return packed;
  }

  static Var* copy(Node& node, const Access& access, const Panels& panels) {
    Var* const target = add_temporary(access.dtype, panels.size, node);
    for (const auto& [to, from, to_offset, from_offset] : panels.copies_from(access)) {
      Kernel kernel = copy_kernel(to, from);
      for (Access& moved : kernel.outer.accesses) moved.offset = moved.buffer == 0 ? from_offset : to_offset;
      add_launch(std::move(kernel), {node.input(access.buffer), target}, "copy", node);
    }
    return target;
  }

  const CostModel& costs_;
  StandIns stand_ins_;
  std::map<std::string, Var*> packed_;
  std::vector<Packing> packings_;
};

}  // namespace

void pack_weights(Graph& graph, const Backend& backend) {
  if (backend.cost_model() == nullptr) return;
  Packer packer(graph, *backend.cost_model());
  std::vector<Node*> products = graph.nodes();
  std::erase_if(products, [](const Node* node) {
    return !node->is(NodeKind::Launch) || kernel_in(*node).reduction != Reduction::Dot ||
           kernel_in(*node).tiling;
  });
  for (Node* product : products) packer.prepare(*product);
  packer.fill_packed();
}

}  // namespace rushlight::core
