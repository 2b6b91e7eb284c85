#include "passes/pack_weights.h"

#include <algorithm>
#include <map>

#include "runtime/ir/builder.h"
#include "runtime/ops/copy.h"
#include "runtime/profile/size_variables.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// Lays an operand out as [other kept axes, tile, summed axes, `width`], leaving out the axes along
/// which it does not vary. Sets the strides, and returns the number of elements.
int64_t lay_out(const Kernel& kernel, Tiling& tiling, int64_t width, Shape& strides) {
  int64_t size = width;
  const auto stack = [&](size_t first, size_t last) {
    for (size_t axis = last; axis-- > first;) {
      if (axis == tiling.axis || strides[axis] == 0) continue;
      strides[axis] = std::exchange(size, size * kernel.extents[axis]);
    }
  };
  stack(kernel.kept, kernel.extents.size());
  if (tiling.padded) tiling.tile_stride = size;
  size *= (kernel.extents[tiling.axis] + width - 1) / width;
  stack(0, kernel.kept);
  strides[tiling.axis] = 1;
  return size;
}

Shape extents_read_by(const Kernel& kernel, const Access& access) {
  Shape extents = kernel.extents;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (access.strides[axis] == 0) extents[axis] = 1;
  }
  return extents;
}

class Packer {
 public:
  Packer(const Backend& backend, const SizeVariables* sizes) : backend_(backend), sizes_(sizes) {}

  void tile(Node& node) {
    Kernel& kernel = node.payload_as<Launch>().kernel;
    const auto is_constant = [&](size_t operand) {
      const Access& read = kernel.inner.accesses[operand];
      return node.input(read.buffer)->constant() != nullptr &&
             (sizes_ == nullptr ||
              !(sizes_->varies(read.offset) ||
                sizes_->varies({read.dtype, extents_read_by(kernel, read), read.strides})));
    };
    kernel.tiling = backend_.choose_tiling(kernel, {is_constant(0), is_constant(1)});
    if (!kernel.tiling) return;
    Access& access = kernel.inner.accesses[kernel.tiling->operand];
    if (is_constant(kernel.tiling->operand)) {
      redirect(node, access, pack(node, kernel, access));
    } else if (access.strides[kernel.tiling->axis] != 1) {
      redirect(node, access, gather(node, kernel, access));
    }
  }

  /// Puts all the packed weights in one block, in the order in which a call reads them.
  void gather_packed() {
    const auto bytes_of = [](const Var* packed) {
      return (packed->constant()->tensor().storage().size() + Pool::buffer_alignment - 1) /
             Pool::buffer_alignment * Pool::buffer_alignment;
    };
    size_t total = 0;
    for (const Var* packed : in_order_) total += bytes_of(packed);
    if (total == 0) return;
    const std::shared_ptr<std::byte> block = allocate_for_streaming(total);
    std::byte* next = block.get();
    for (const Var* packed : in_order_) {
      const Storage& tiles = packed->constant()->tensor().storage();
      std::copy_n(tiles.data(), tiles.size(), next);
      packed->node()->set_attribute(
          "value", Tensor::over(Storage::share(next, tiles.size(), block), packed->layout(), 0));
      next += bytes_of(packed);
    }
  }

 private:
  static void redirect(Node& node, Access& access, Var* buffer) {
    Kernel& kernel = node.payload_as<Launch>().kernel;
    const auto users = [&](const Body& body) {
      return std::ranges::count(body.accesses, access.buffer, &Access::buffer);
    };
    access.offset = 0;
    if (users(kernel.inner) + users(kernel.outer) == 1) return node.set_input(access.buffer, buffer);
    access.buffer = static_cast<int>(node.inputs().size());
    node.add_input(buffer);
  }

  Var* pack(Node& node, Kernel& kernel, Access& access) {
    Tiling& tiling = *kernel.tiling;
    const Var& constant = *node.input(access.buffer);
    Shape extents = extents_read_by(kernel, access);
    const TensorRef weight = constant.constant()->tensor().view(extents, access.strides, access.offset);
    tiling.padded = true;
    const int64_t size = lay_out(kernel, tiling, tiling.width, access.strides);
    if (sizes_ != nullptr && (sizes_->varies(size) || sizes_->varies({access.dtype, {}, access.strides})))
      refuse("a packed weight's stride looks like a stand-in");
    // An unrolled loop uses one weight many times.
    Var*& packed = packed_[fmt::format("{} {} {} {} {} {}", static_cast<const void*>(weight->data()),
                                       to_string(weight->layout()), to_string(weight->strides()),
                                       to_string(access.strides), tiling.width, tiling.axis)];
    if (packed != nullptr) return packed;

    const TensorRef tiles = Tensor::empty(access.dtype, {size});
    std::fill_n(tiles->edit(), size * element_size(access.dtype), std::byte{0});
    for (int64_t first = 0; first < kernel.extents[tiling.axis]; first += tiling.width) {
      extents[tiling.axis] = std::min(tiling.width, kernel.extents[tiling.axis] - first);
      copy_elements(*tiles->view(extents, access.strides, first / tiling.width * tiling.tile_stride),
                    *weight->view(extents, weight->strides(), first * weight->strides()[tiling.axis]));
    }
    packed = Builder(node).constant(tiles, Type::tensor(tiles->layout()));
    packed->name = constant.name;
    return in_order_.emplace_back(packed);
  }

  static Var* gather(Node& node, Kernel& kernel, Access& access) {
    const Layout scattered{access.dtype, extents_read_by(kernel, access), access.strides};
    const int64_t size = lay_out(kernel, *kernel.tiling, kernel.extents[kernel.tiling->axis], access.strides);
    auto copy = std::make_shared<Launch>();
    copy->label = "copy";
    copy->kernel = copy_kernel({access.dtype, scattered.sizes, access.strides}, scattered);
    copy->kernel.outer.accesses[0].offset = access.offset;
    simplify_axes(copy->kernel);
    Builder builder(node, node.location);
    Var* dense = builder.make(NodeKind::Allocate, {}, Type::tensor(Layout::contiguous(access.dtype, {size})));
    builder.add(NodeKind::Launch, {node.input(access.buffer), dense}).payload = std::move(copy);
    return dense;
  }

  const Backend& backend_;
  const SizeVariables* sizes_;
  std::map<std::string, Var*> packed_;
  Vars in_order_;
};

}  // namespace

void pack_weights(Graph& graph, const Backend& backend) {
  Packer packer(backend, SizeVariables::of(graph));
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::Launch) && node->payload_as<Launch>().kernel.reduction == Reduction::Dot)
      packer.tile(*node);
  }
  packer.gather_packed();
}

}  // namespace rushlight::core
