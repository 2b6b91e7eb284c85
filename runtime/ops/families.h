#pragma once

#include "runtime/ops/registry.h"

// Each family of operators lives in the file of its name.

namespace rushlight::core {

// Plain values and containers.
void declare_numbers(Declarations& declarations);
void declare_number_functions(Declarations& declarations);
void declare_conversions(Declarations& declarations);
void declare_language(Declarations& declarations);
void declare_chunks(Declarations& declarations);
void declare_devices(Declarations& declarations);
void declare_lists(Declarations& declarations);
void declare_list_contents(Declarations& declarations);
void declare_dicts(Declarations& declarations);
void declare_strings(Declarations& declarations);
void declare_string_editing(Declarations& declarations);

// In the folders complex, special, fourier and linalg.
void declare_complex_numbers(Declarations& declarations);
void declare_complex_tensors(Declarations& declarations);
void declare_special_functions(Declarations& declarations);
void declare_fourier_lines(Declarations& declarations);
void declare_fourier(Declarations& declarations);
void declare_short_time(Declarations& declarations);
void declare_elimination(Declarations& declarations);
void declare_indefinite(Declarations& declarations);
void declare_reflectors(Declarations& declarations);
void declare_spectral_primitives(Declarations& declarations);
void declare_linear_systems(Declarations& declarations);
void declare_decompositions(Declarations& declarations);
void declare_matrix_functions(Declarations& declarations);

// Layouts.
void declare_queries(Declarations& declarations);
void declare_views(Declarations& declarations);
void declare_slices(Declarations& declarations);
void declare_reshaping(Declarations& declarations);
void declare_splitting(Declarations& declarations);
void declare_view_copies(Declarations& declarations);
void declare_in_place_shapes(Declarations& declarations);

// Primitives that compute.
void declare_pointwise(Declarations& declarations);
void declare_copy(Declarations& declarations);
void declare_reduce(Declarations& declarations);
void declare_contract(Declarations& declarations);
void declare_gather_scatter(Declarations& declarations);
void declare_ordering(Declarations& declarations);
void declare_detection(Declarations& declarations);
void declare_scans(Declarations& declarations);
void declare_tensor_literals(Declarations& declarations);
void declare_random_stream(Declarations& declarations);
void declare_rejection_samplers(Declarations& declarations);

// Script over the above.
void declare_pointwise_script(Declarations& declarations);
void declare_special_values(Declarations& declarations);
void declare_factories(Declarations& declarations);
void declare_patterns(Declarations& declarations);
void declare_joining(Declarations& declarations);
void declare_padding(Declarations& declarations);
void declare_reductions(Declarations& declarations);
void declare_statistics(Declarations& declarations);
void declare_calculus(Declarations& declarations);
void declare_normalization(Declarations& declarations);
void declare_normalization_statistics(Declarations& declarations);
void declare_indexing(Declarations& declarations);
void declare_advanced_indexing(Declarations& declarations);
void declare_sets(Declarations& declarations);
void declare_histograms(Declarations& declarations);
void declare_embeddings(Declarations& declarations);
void declare_products(Declarations& declarations);
void declare_convolution(Declarations& declarations);
void declare_recurrent(Declarations& declarations);
void declare_packed_sequences(Declarations& declarations);
void declare_pooling(Declarations& declarations);
void declare_folding(Declarations& declarations);
void declare_resampling(Declarations& declarations);
void declare_image_filters(Declarations& declarations);
void declare_grid_sampling(Declarations& declarations);
void declare_einsum(Declarations& declarations);
void declare_attention(Declarations& declarations);
void declare_fake_quantization(Declarations& declarations);
void declare_environment(Declarations& declarations);
void declare_exported(Declarations& declarations);
void declare_losses(Declarations& declarations);
void declare_class_losses(Declarations& declarations);
void declare_distributions(Declarations& declarations);
void declare_dropout(Declarations& declarations);
void declare_random_keys(Declarations& declarations);

// In the folder gradients.
void declare_tape_operators(Declarations& declarations);
void declare_backward_nodes(Declarations& declarations);
void declare_layer_gradients(Declarations& declarations);
void declare_view_gradients(Declarations& declarations);
void declare_formula_parts(Declarations& declarations);
void declare_matrix_gradients(Declarations& declarations);

}  // namespace rushlight::core
