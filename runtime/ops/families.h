#pragma once

#include "runtime/ops/registry.h"

// Each family of operators lives in the file of its name.

namespace rushlight::core {

// Plain values and containers.
void declare_numbers(Declarations& declarations);
void declare_number_functions(Declarations& declarations);
void declare_conversions(Declarations& declarations);
void declare_language(Declarations& declarations);
void declare_devices(Declarations& declarations);
void declare_lists(Declarations& declarations);
void declare_list_contents(Declarations& declarations);
void declare_dicts(Declarations& declarations);
void declare_strings(Declarations& declarations);

// Layouts.
void declare_queries(Declarations& declarations);
void declare_views(Declarations& declarations);
void declare_slices(Declarations& declarations);
void declare_reshaping(Declarations& declarations);
void declare_in_place_shapes(Declarations& declarations);

// Primitives that compute.
void declare_pointwise(Declarations& declarations);
void declare_copy(Declarations& declarations);
void declare_reduce(Declarations& declarations);
void declare_contract(Declarations& declarations);
void declare_gather_scatter(Declarations& declarations);
void declare_ordering(Declarations& declarations);
void declare_tensor_literals(Declarations& declarations);
void declare_random_stream(Declarations& declarations);

// Script over the above.
void declare_pointwise_script(Declarations& declarations);
void declare_special_values(Declarations& declarations);
void declare_factories(Declarations& declarations);
void declare_joining(Declarations& declarations);
void declare_padding(Declarations& declarations);
void declare_reductions(Declarations& declarations);
void declare_statistics(Declarations& declarations);
void declare_normalization(Declarations& declarations);
void declare_indexing(Declarations& declarations);
void declare_products(Declarations& declarations);
void declare_convolution(Declarations& declarations);
void declare_recurrent(Declarations& declarations);
void declare_pooling(Declarations& declarations);
void declare_resampling(Declarations& declarations);
void declare_grid_sampling(Declarations& declarations);
void declare_einsum(Declarations& declarations);
void declare_attention(Declarations& declarations);
void declare_losses(Declarations& declarations);
void declare_distributions(Declarations& declarations);
void declare_dropout(Declarations& declarations);
void declare_random_keys(Declarations& declarations);

}  // namespace rushlight::core
