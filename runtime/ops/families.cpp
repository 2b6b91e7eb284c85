#include "runtime/ops/families.h"

namespace rushlight::core {

void declare_operators(Declarations& declarations) {
  declare_complex_numbers(declarations);  // Before the overloads for Scalar, which would take them too.
  declare_numbers(declarations);
  declare_number_functions(declarations);
  declare_conversions(declarations);
  declare_language(declarations);
  declare_chunks(declarations);
  declare_devices(declarations);
  declare_lists(declarations);
  declare_list_contents(declarations);
  declare_dicts(declarations);
  declare_strings(declarations);
  declare_string_editing(declarations);
  declare_complex_tensors(declarations);
  declare_special_functions(declarations);
  declare_fourier_lines(declarations);
  declare_fourier(declarations);
  declare_short_time(declarations);
  declare_elimination(declarations);
  declare_indefinite(declarations);
  declare_reflectors(declarations);
  declare_spectral_primitives(declarations);
  declare_linear_systems(declarations);
  declare_decompositions(declarations);
  declare_matrix_functions(declarations);
  declare_queries(declarations);
  declare_views(declarations);
  declare_slices(declarations);
  declare_reshaping(declarations);
  declare_splitting(declarations);
  declare_view_copies(declarations);
  declare_in_place_shapes(declarations);
  declare_pointwise(declarations);
  declare_copy(declarations);
  declare_reduce(declarations);
  declare_contract(declarations);
  declare_gather_scatter(declarations);
  declare_ordering(declarations);
  declare_detection(declarations);
  declare_scans(declarations);
  declare_tensor_literals(declarations);
  declare_random_stream(declarations);
  declare_rejection_samplers(declarations);
  declare_pointwise_script(declarations);
  declare_special_values(declarations);
  declare_factories(declarations);
  declare_patterns(declarations);
  declare_joining(declarations);
  declare_padding(declarations);
  declare_reductions(declarations);
  declare_statistics(declarations);
  declare_calculus(declarations);
  declare_normalization(declarations);
  declare_normalization_statistics(declarations);
  declare_indexing(declarations);
  declare_advanced_indexing(declarations);
  declare_sets(declarations);
  declare_histograms(declarations);
  declare_embeddings(declarations);
  declare_products(declarations);
  declare_convolution(declarations);
  declare_recurrent(declarations);
  declare_packed_sequences(declarations);
  declare_pooling(declarations);
  declare_folding(declarations);
  declare_resampling(declarations);
  declare_image_filters(declarations);
  declare_grid_sampling(declarations);
  declare_einsum(declarations);
  declare_attention(declarations);
  declare_fake_quantization(declarations);
  declare_environment(declarations);
  declare_exported(declarations);
  declare_losses(declarations);
  declare_class_losses(declarations);
  declare_distributions(declarations);
  declare_dropout(declarations);
  declare_random_keys(declarations);

  declare_tape_operators(declarations);
  declare_backward_nodes(declarations);
  declare_layer_gradients(declarations);
  declare_view_gradients(declarations);
  declare_formula_parts(declarations);
  declare_matrix_gradients(declarations);
}

}  // namespace rushlight::core
