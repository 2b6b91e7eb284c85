#include "passes/simplify/widen_factors.h"

#include <algorithm>
#include <map>

#include "passes/node_effects.h"
#include "passes/simplify/seen.h"
#include "runtime/ir/builder.h"

namespace rushlight::core {
namespace {

constexpr double fewest_reads_of_an_element = 8;
constexpr int64_t fewest_paired_terms = 8;
/// Padding takes two writes for each dimension, and one for the inside.
constexpr int most_repeated_writes = 8;

double elements_in(const Sizes& sizes) {
  double count = 1;
  for (const Size size : sizes) count *= static_cast<double>(size.sample());
  return count;
}

double terms_in(const Node& product) {
  const Sizes& sizes = product.input(0)->layout().sizes;
  const auto count = std::min<size_t>(product.input(2)->constant()->integer(), sizes.size());
  return elements_in(product.output()->layout().sizes) *
         elements_in({sizes.nth(sizes.size() - count), sizes.end()});
}

/// Whether one of the summed dimensions has an even size, and has its elements side by side or may get them
/// so. The layout of the caller's own tensor is fixed.
bool has_pairs(const Node& product, size_t side) {
  const SymbolicLayout& layout = product.input(side)->layout();
  const bool is_temporary = Seen::of(product.input(side)).base->node() != nullptr;
  const int64_t count = std::min(product.input(2)->constant()->integer(), layout.rank());
  for (int64_t dim = layout.rank() - count; dim < layout.rank(); ++dim) {
    const Size size = layout.sizes[dim];
    if (size.is_constant() && size.exact() % 2 == 0 && size.exact() >= fewest_paired_terms &&
        (is_temporary || layout.strides[dim].is(1)))
      return true;
  }
  return false;
}

/// Whether the node only puts elements of its own dtype into part of a tensor, as padding and `cat` do.
bool is_partial_write(const Node* node) {
  return node != nullptr && node->is(NodeKind::Scatter) && !scattering_of(*node) &&
         node->input(1)->type->layout && node->input(1)->layout().dtype == node->output()->layout().dtype &&
         Window::of(*node).layout.dtype == node->output()->layout().dtype;
}

/// Whether a few such writes fill a new tensor in this block.
bool is_assembled(const Var* tensor, const Block* block) {
  for (int writes = 0;
       writes < most_repeated_writes && tensor->block() == block && is_partial_write(tensor->node());
       ++writes)
    tensor = tensor->node()->input(0);
  return tensor->is_made_by(NodeKind::Allocate);
}

/// Repeats the writes in a wide tensor, since a copy of the whole could not fuse with them.
Var* assemble_wide(const Var& tensor, DType dtype, Node& position) {
  SymbolicLayout layout = tensor.layout();
  layout.dtype = dtype;
  Builder builder(position, position.location);
  const Node& write = *tensor.node();
  if (write.is(NodeKind::Allocate)) return builder.make(NodeKind::Allocate, {}, Type::tensor(layout));
  Var* const base = assemble_wide(*write.input(0), dtype, position);
  const auto window = std::make_shared<Window>(Window::of(write));
  window->layout.dtype = dtype;
  Node& wide = builder.add(NodeKind::Scatter, {base, write.input(1)}, {Type::tensor(layout)});
  wide.payload = window;
  return wide.output();
}

class Widener {
 public:
  Widener(const CostModel& costs, bool may_round) : costs_(costs), may_round_(may_round) {}

  /// Returns the node that has replaced the product, or the product itself.
  Node& widen(Node& product, size_t side) {
    Var* const base = Seen::of(product.input(side)).base;
    const DType dtype = product.input(side)->layout().dtype;
    const DType sums = register_type(product.output()->layout().dtype);
    if (element_size(dtype) > 4 || base->constant() != nullptr || base->layout().dtype != dtype ||
        (sums != DType::F32 && product.output()->layout().dtype != DType::I32) ||
        product.input(2)->constant() == nullptr || !is_proven_dense(base->layout()) ||
        terms_in(product) < fewest_reads_of_an_element * elements_in(base->layout().sizes))
      return product;
    const bool meets_weight = Seen::of(product.input(1 - side)).base->constant() != nullptr;
    const DType weight = product.input(1 - side)->layout().dtype;
    DType wanted = sums == DType::I32 && meets_weight ? costs_.best_factor(dtype, weight) : sums;
    if (meets_weight && (dtype == DType::BF16 || (dtype == DType::F32 && may_round_)) &&
        costs_.terms_in_a_lane(DType::BF16, weight, false) > 1 && has_pairs(product, side))
      wanted = DType::BF16;
    if (wanted == dtype) return product;
    Var*& wide = made_[{base, product.owner(), wanted}];
    if (wide == nullptr) {
      wide = is_assembled(base, product.owner()) ? assemble_wide(*base, wanted, product)
                                                 : add_conversion(base, wanted, product);
    }
    return read_operand_from(product, side, wide);
  }

 private:
  const CostModel& costs_;
  bool may_round_;
  std::map<std::tuple<const Var*, const Block*, DType>, Var*> made_;
};

}  // namespace

void widen_factors(Graph& graph, const Backend& backend, const Tuning& tuning) {
  if (backend.cost_model() == nullptr) return;
  std::vector<Node*> nodes = graph.all_nodes();
  // The commits before a host's operator overwrite tensors whose copies may be read afterwards.
  if (std::ranges::any_of(nodes, [](const Node* node) { return node->is(NodeKind::AutoFunctionalized); }))
    return;
  std::erase_if(nodes, [](const Node* node) { return !is_product(*node); });
  Widener widener(*backend.cost_model(), tuning.bfloat16_products != 0);
  for (Node* product : nodes) widener.widen(widener.widen(*product, 0), 1);
}

}  // namespace rushlight::core
