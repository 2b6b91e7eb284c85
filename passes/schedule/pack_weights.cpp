#include "passes/schedule/pack_weights.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "operators/elementwise/copy.h"
#include "operators/generated/panels.h"
#include "passes/launches.h"
#include "passes/loops.h"
#include "runtime/ir/builder.h"
#include "runtime/kernel/axes.h"
#include "runtime/support/system.h"
#include "runtime/value/weight.h"

namespace rushlight::core {
namespace {

/// A form that exists is used unless it is slower than a new one by this factor. A second copy of a large
/// weight is worth much time.
constexpr double tolerance_for_small_forms = 1.03;
constexpr double tolerance_for_large_forms = 2;
/// A large weight's panels suit this many rows, even if the first version has fewer.
constexpr int64_t usual_rows = 96;

/// An operand that is copied at run time, as [other kept axes, panel, summed axes, `width`], without the axes
/// along which it does not vary.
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

bool is_untiled_product(const Node& node) {
  return node.is(NodeKind::Launch) && kernel_in(node).reduction == Reduction::Dot && !kernel_in(node).tiling;
}

/// Tells constants over the same bytes from others, without reading them.
uintptr_t identity_of(const Tensor& constant) { return constant.storage().home_address(); }

/// The large constants that a kernel gathers from, such as an embedding that the last layer shares. Packing
/// one would hold it twice.
std::set<uintptr_t> needed_as_they_are(Graph& graph) {
  std::set<uintptr_t> needed;
  for (const Node* node : graph.all_nodes()) {
    if (!node->is(NodeKind::Launch) || kernel_in(*node).reduction == Reduction::Dot) continue;
    for_each_access(kernel_in(*node), [&](const Access& access) {
      const Value* constant = access.is_indexed() ? node->input(access.buffer)->constant() : nullptr;
      if (constant != nullptr && constant->tensor().storage().size() >= Weight::fewest_replaced_bytes)
        needed.insert(identity_of(constant->tensor()));
    });
  }
  return needed;
}

class Packer {
 public:
  Packer(Graph& graph, const CostModel& costs, std::shared_ptr<Budget> budget)
      : costs_(costs), budget_(std::move(budget)), unpackable_(needed_as_they_are(graph)) {}

  void prepare(Node& node) {
    std::vector<Freedom> freedoms = freedoms_of(node);
    for (size_t buffer = 0; buffer < freedoms.size(); ++buffer) {
      const Value* constant = node.input(buffer)->constant();
      freedoms[buffer].is_constant = freedoms[buffer].is_constant && constant->is_tensor() &&
                                     !unpackable_.contains(identity_of(constant->tensor()));
    }
    const Estimate best = costs_.estimate(kernel_in(node), freedoms);
    if (adopt_form(node, freedoms, best.cycles) || follow(node, best, freedoms)) return;
    follow(node, costs_.estimate(kernel_in(node)), std::vector<Freedom>(freedoms.size()));
  }

  /// Puts all the new forms in one block, in the order in which a call reads them.
  void fill_packed() {
    const auto room_for = [](const Form& form) {
      return form.made ? 0
                       : (form.packing.bytes() + Pool::buffer_alignment - 1) / Pool::buffer_alignment *
                             Pool::buffer_alignment;
    };
    size_t total = 0;
    for (const Form* form : order_) total += room_for(*form);
    const std::shared_ptr<std::byte> block = total > 0 ? allocate_for_streaming(total) : nullptr;
    std::byte* next = block.get();
    for (Form* form : order_) {
      Interruption::poll_current();
      const std::shared_ptr<std::byte> place(block, next);
      next += room_for(*form);
      fill(*form, place);
    }
  }

 private:
  /// A packed form that this graph may use.
  struct Form {
    Packing packing;
    bool suits_tiles;
    std::shared_ptr<const PackedForm> made{};
    Ref<Storage> source{};
    Var* constant = nullptr;  // Null until the graph uses it.
  };

  static const Tensor& weight_of(const Node& node, const Access& access) {
    return node.input(access.buffer)->constant()->tensor();
  }

  std::deque<Form>& forms_of(const Tensor& weight) {
    const auto [entry, is_new] = forms_.try_emplace(identity_of(weight));
    if (const std::shared_ptr<Weight>& shared = weight.storage().weight(); shared && is_new) {
      for (const auto& made : shared->forms(*budget_))
        entry->second.push_back({made->packing, made->suits_tiles, made});
    }
    return entry->second;
  }

  /// Tiles the product over a form that exists, if one will do.
  bool adopt_form(Node& node, const std::vector<Freedom>& freedoms, double best_cycles) {
    for (size_t operand = 0; kernel_in(node).inner.accesses.size() == 2 && operand < 2; ++operand) {
      const Access access = kernel_in(node).inner.accesses[operand];
      if (!freedoms[access.buffer].is_constant) continue;
      for (Form& form : forms_of(weight_of(node, access))) {
        Kernel tiled = kernel_in(node);
        if (!form.suits_tiles ||
            !tile_over(tiled, operand, weight_of(node, access).offset(), form.packing, costs_))
          continue;
        const double tolerance =
            Weight::is_replaced_by(form.packing) ? tolerance_for_large_forms : tolerance_for_small_forms;
        if (costs_.estimate(tiled, freedoms).cycles > best_cycles * tolerance) continue;
        kernel_in(node) = std::move(tiled);
        use(form, node, kernel_in(node).inner.accesses[operand]);
        return true;
      }
    }
    return false;
  }

  /// Returns false, with the kernel still untiled, if the weight that the estimate would pack has no room.
  bool follow(Node& node, const Estimate& best, const std::vector<Freedom>& freedoms) {
    Kernel& kernel = kernel_in(node);
    if (!best.tiling) {
      for (Access& access : kernel.inner.accesses) {
        const bool is_strided = best.vector_axis && access.strides[*best.vector_axis].sample() > 1;
        if (is_strided && freedoms[access.buffer].is_constant) make_dense(node, access, *best.vector_axis);
      }
      return true;
    }
    Tiling tiling = *best.tiling;
    Access& operand = kernel.inner.accesses[tiling.operand];
    const bool is_constant = freedoms[operand.buffer].is_constant;
    if (is_constant || best.wants_panels || !operand.strides[tiling.axis].is(1)) {
      // The copy can follow any order of the terms, so the other operand's decides.
      order_terms_by(kernel, 1 - tiling.operand);
      if (is_constant) return pack_for_tiles(node, tiling);
      const Panels panels(kernel, operand, tiling.axis,
                          best.wants_panels ? tiling.width : kernel.extents[tiling.axis]);
      if (best.wants_panels) tiling.depth = panels.depth;
      Var* const buffer = copy(node, operand, panels);
      operand.offset = 0;
      operand.strides = panels.strides;
      redirect(node, operand, buffer);
      order_terms_by(kernel, tiling.operand);
    }
    kernel.tiling = tiling;
    return true;
  }

  bool pack_for_tiles(Node& node, const Tiling& tiling) {
    Kernel tiled = kernel_in(node);
    const Access access = tiled.inner.accesses[tiling.operand];
    const Tensor& weight = weight_of(node, access);
    Packing packing = packing_of(tiled, access, tiling.axis, tiling.width);
    if (Weight::is_replaced_by(packing))
      packing = packing_of(tiled, access, tiling.axis, width_for_any_rows(tiled, tiling));
    packing.offset += weight.offset();
    packing.group = group_for(tiled, tiling.operand, costs_);
    if (!tile_over(tiled, tiling.operand, weight.offset(), packing, costs_)) return false;
    Form* const form = form_for(weight, packing, true);
    if (form == nullptr) return false;
    kernel_in(node) = std::move(tiled);
    use(*form, node, kernel_in(node).inner.accesses[tiling.operand]);
    return true;
  }

  /// The tiles of a single row are too wide to leave registers for more rows, which later versions may have.
  int64_t width_for_any_rows(Kernel kernel, const Tiling& tiling) const {
    Access& weight = kernel.inner.accesses[tiling.operand];
    int64_t rows = 1;
    for (size_t axis = 0; axis < kernel.kept; ++axis)
      rows *= weight.strides[axis].is(0) ? kernel.extents[axis].sample() : 1;
    if (rows >= usual_rows / 8) return tiling.width;
    std::vector<Freedom> freedoms(buffer_count(kernel));
    freedoms[weight.buffer].is_constant = true;
    kernel.extents.insert(kernel.extents.begin(), usual_rows);
    ++kernel.kept;
    for_each_access(kernel, [&](Access& access) {
      constexpr int64_t far_apart = 1040;
      access.strides.insert(access.strides.begin(), &access == &weight ? 0 : far_apart);
    });
    const std::optional<Tiling> usual = costs_.estimate(kernel, freedoms).tiling;
    return usual && usual->axis == tiling.axis + 1 ? usual->width : tiling.width;
  }

  void make_dense(Node& node, Access& access, size_t axis) {
    const Kernel& kernel = kernel_in(node);
    const Tensor& weight = weight_of(node, access);
    Packing packing = packing_of(kernel, access, axis, kernel.extents[axis].exact());
    packing.offset += weight.offset();
    Access packed = access;
    Form* const form =
        read_packed(kernel, packed, weight.offset(), packing) ? form_for(weight, packing, false) : nullptr;
    if (form != nullptr) use(*form, node, access = packed);
  }

  /// Null if it is new, and the budget has no room for it.
  Form* form_for(const Tensor& weight, const Packing& packing, bool suits_tiles) {
    std::deque<Form>& forms = forms_of(weight);
    for (Form& form : forms) {
      if (form.packing == packing && form.suits_tiles == suits_tiles) return &form;
    }
    if (!budget_->has_room_for(growth_ + packing.bytes())) return nullptr;
    const std::shared_ptr<Weight>& shared = weight.storage().weight();
    const bool replaces = shared && Weight::is_replaced_by(packing) && forms.empty() && !shared->is_held();
    const Reach freed = replaces ? packing.covered().value_or(Reach{}) : Reach{};
    growth_ += packing.bytes() - (freed.high - freed.low) * element_size(packing.dtype);
    return &forms.emplace_back(Form{packing, suits_tiles});
  }

  /// Gives the form's buffer to an access that has its strides already.
  void use(Form& form, Node& node, Access& access) {
    if (form.constant == nullptr) {
      const Layout layout = Layout::contiguous(access.dtype, {form.packing.size});
      // Outside any block, since launches in others may share it.
      form.constant = Builder(outermost_around(node)).constant(Tensor::meta(layout), Type::tensor(layout));
      form.constant->name = node.input(access.buffer)->name;
      form.source = Ref(&weight_of(node, access).storage());
      order_.push_back(&form);
    }
    redirect(node, access, form.constant);
  }

  /// The source is let go at once, so that its pages are free before the next form takes its own.
  void fill(Form& form, std::shared_ptr<std::byte> place) const {
    const Ref<Storage> source = std::exchange(form.source, {});
    if (!form.made) {
      const Ref<Storage> reader = source->weight() ? source->snapshot() : source;
      form.made = std::make_shared<PackedForm>(form.packing, form.suits_tiles, reader->data(),
                                               std::move(place), budget_);
      if (source->weight()) source->weight()->add(form.made);
    }
    // Later versions find the form through its weight. That matters for a folded one, which has no other
    // owner.
    const auto keeper =
        std::make_shared<std::pair<std::shared_ptr<const PackedForm>, std::shared_ptr<Weight>>>(
            form.made, source->weight());
    const Ref<Storage> packed = Storage::share(form.made->bytes.get(), form.packing.bytes(), keeper);
    form.constant->node()->set_attribute("value", Tensor::over(packed, exact(form.constant->layout()), 0));
  }

  static void redirect(Node& node, Access& access, Var* buffer) {
    int users = 0;
    for_each_access(kernel_in(node),
                    [&](const Access& other) { users += other.buffer == access.buffer ? 1 : 0; });
    if (users > 1) {
      access.buffer = static_cast<int>(node.inputs().size());
      return node.add_input(buffer);
    }
    Var* const source = node.input(access.buffer);
    node.set_input(access.buffer, buffer);
    if (source->constant() != nullptr && source->uses().empty()) source->node()->erase();
  }

  static Var* copy(Node& node, const Access& access, const Panels& panels) {
    Var* const target = add_temporary(access.dtype, panels.size, node);
    for (const Panels::Copy& part : panels.copies_from(access))
      add_launch(kernel_for(part, access.dtype), {node.input(access.buffer), target}, "copy", node);
    return target;
  }

  const CostModel& costs_;
  std::shared_ptr<Budget> budget_;
  std::set<uintptr_t> unpackable_;
  std::map<uintptr_t, std::deque<Form>> forms_;  // By constant.
  std::vector<Form*> order_;
  size_t growth_ = 0;  // What the new forms add to the budget.
};

}  // namespace

void pack_weights(Graph& graph, const Backend& backend, const std::shared_ptr<Budget>& budget) {
  if (backend.cost_model() == nullptr) return;
  Packer packer(graph, *backend.cost_model(), budget);
  std::vector<Node*> products = graph.all_nodes();
  std::erase_if(products, [](const Node* node) { return !is_untiled_product(*node); });
  for (Node* product : products) packer.prepare(*product);
  packer.fill_packed();
}

}  // namespace rushlight::core
