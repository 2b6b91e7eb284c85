#include "passes/simplify/keep_weights_narrow.h"

#include "passes/node_effects.h"
#include "passes/simplify/seen.h"
#include "runtime/kernel/kernel.h"

namespace rushlight::core {
namespace {

/// Smaller weights stay in the cache, where widening them on each load would only cost time.
constexpr int64_t fewest_narrow_elements = 16 << 10;

bool is_large_weight(const Var& tensor) {
  return tensor.constant() != nullptr && tensor.layout().numel().exact() >= fewest_narrow_elements;
}

bool is_narrow_weight(const Var& tensor) {
  const DType dtype = tensor.layout().dtype;
  return is_large_weight(tensor) && (is_half(dtype) || dtype == DType::I8 || dtype == DType::U8);
}

}  // namespace

void keep_weights_narrow(Graph& graph, const Backend& backend, bool rounds_products) {
  if (backend.cost_model() == nullptr) return;
  std::vector<Node*> products = graph.all_nodes();
  std::erase_if(products, [](const Node* node) { return !is_product(*node); });
  for (Node* product : products) {
    for (size_t side = 0; side < 2; ++side) {
      Var* const base = Seen::of(product->input(side)).base;
      if (product->input(side)->layout().dtype != DType::F32 || base->layout().dtype != DType::F32) continue;
      if (const std::optional<Seen> original = converted_from(*base);
          original && is_narrow_weight(*original->base)) {
        product = &read_operand_from(*product, side, original->base, original->window.offset);
      } else if (rounds_products && is_large_weight(*base) && is_proven_dense(base->layout())) {
        product = &read_operand_from(*product, side, add_conversion(base, DType::BF16, *product));
      }
    }
  }
}

}  // namespace rushlight::core
