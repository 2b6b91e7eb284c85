#include "operators/families.h"

namespace rushlight::core {

void declare_operators(Declarations& declarations) {
  declare_complex_numbers(declarations);  // Before the overloads for Scalar, which would take them too.
  declare_numbers(declarations);
  declare_number_functions(declarations);
  declare_conversions(declarations);
  declare_language(declarations);
  declare_long_lists(declarations);
  declare_devices(declarations);
  declare_lists(declarations);
  declare_list_contents(declarations);
  declare_dicts(declarations);
  declare_strings(declarations);
  declare_string_editing(declarations);
  declare_complex_tensors(declarations);
  declare_special_functions(declarations);
  declare_fourier_lines(declarations);
  declare_short_time(declarations);
  declare_elimination(declarations);
  declare_indefinite(declarations);
  declare_reflectors(declarations);
  declare_spectral_primitives(declarations);
  declare_queries(declarations);
  declare_views(declarations);
  declare_encoded_tensors(declarations);
  declare_slices(declarations);
  declare_reshaping(declarations);
  declare_in_place_shapes(declarations);
  declare_pointwise(declarations);
  declare_copy(declarations);
  declare_reduce(declarations);
  declare_contract(declarations);
  declare_distances(declarations);
  declare_attention(declarations);
  declare_bags(declarations);
  declare_gather_scatter(declarations);
  declare_compaction(declarations);
  declare_ordering(declarations);
  declare_detection(declarations);
  declare_scans(declarations);
  declare_tensor_literals(declarations);
  declare_random_stream(declarations);
  declare_rejection_samplers(declarations);
  declare_environment(declarations);
  declare_exported(declarations);

  declare_tape_operators(declarations);
  declare_backward_nodes(declarations);
  declare_view_gradients(declarations);
}

}  // namespace rushlight::core
