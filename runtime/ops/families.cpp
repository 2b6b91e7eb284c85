#include "runtime/ops/families.h"

namespace rushlight::core {

void declare_operators(Declarations& declarations) {
  declare_numbers(declarations);
  declare_number_functions(declarations);
  declare_conversions(declarations);
  declare_language(declarations);
  declare_devices(declarations);
  declare_lists(declarations);
  declare_list_contents(declarations);
  declare_dicts(declarations);
  declare_strings(declarations);
  declare_queries(declarations);
  declare_views(declarations);
  declare_slices(declarations);
  declare_reshaping(declarations);
  declare_in_place_shapes(declarations);
  declare_pointwise(declarations);
  declare_copy(declarations);
  declare_reduce(declarations);
  declare_contract(declarations);
  declare_gather_scatter(declarations);
  declare_ordering(declarations);
  declare_tensor_literals(declarations);
  declare_random_stream(declarations);
  declare_pointwise_script(declarations);
  declare_special_values(declarations);
  declare_factories(declarations);
  declare_joining(declarations);
  declare_padding(declarations);
  declare_reductions(declarations);
  declare_statistics(declarations);
  declare_normalization(declarations);
  declare_indexing(declarations);
  declare_products(declarations);
  declare_convolution(declarations);
  declare_recurrent(declarations);
  declare_pooling(declarations);
  declare_resampling(declarations);
  declare_grid_sampling(declarations);
  declare_einsum(declarations);
  declare_attention(declarations);
  declare_losses(declarations);
  declare_distributions(declarations);
  declare_dropout(declarations);
  declare_random_keys(declarations);
}

}  // namespace rushlight::core
