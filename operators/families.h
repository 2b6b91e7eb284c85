#pragma once

#include "operators/registry.h"

// Each family of primitives lives in the file of its name.

namespace rushlight::core {

// Plain values and containers.
void declare_numbers(Declarations& declarations);
void declare_number_functions(Declarations& declarations);
void declare_conversions(Declarations& declarations);
void declare_language(Declarations& declarations);
void declare_long_lists(Declarations& declarations);
void declare_devices(Declarations& declarations);
void declare_lists(Declarations& declarations);
void declare_list_contents(Declarations& declarations);
void declare_dicts(Declarations& declarations);
void declare_strings(Declarations& declarations);
void declare_string_editing(Declarations& declarations);

// Complex numbers, special functions, Fourier transforms and linear algebra.
void declare_complex_numbers(Declarations& declarations);
void declare_complex_tensors(Declarations& declarations);
void declare_special_functions(Declarations& declarations);
void declare_fourier_lines(Declarations& declarations);
void declare_short_time(Declarations& declarations);
void declare_elimination(Declarations& declarations);
void declare_indefinite(Declarations& declarations);
void declare_reflectors(Declarations& declarations);
void declare_spectral_primitives(Declarations& declarations);

// Layouts.
void declare_queries(Declarations& declarations);
void declare_views(Declarations& declarations);
void declare_encoded_tensors(Declarations& declarations);
void declare_slices(Declarations& declarations);
void declare_reshaping(Declarations& declarations);
void declare_in_place_shapes(Declarations& declarations);

// Primitives that compute.
void declare_pointwise(Declarations& declarations);
void declare_copy(Declarations& declarations);
void declare_reduce(Declarations& declarations);
void declare_contract(Declarations& declarations);
void declare_distances(Declarations& declarations);
void declare_attention(Declarations& declarations);
void declare_bags(Declarations& declarations);
void declare_gather_scatter(Declarations& declarations);
void declare_compaction(Declarations& declarations);
void declare_ordering(Declarations& declarations);
void declare_detection(Declarations& declarations);
void declare_scans(Declarations& declarations);
void declare_tensor_literals(Declarations& declarations);
void declare_random_stream(Declarations& declarations);
void declare_rejection_samplers(Declarations& declarations);

// Queries about the run-time environment.
void declare_environment(Declarations& declarations);
void declare_exported(Declarations& declarations);

// Gradients. The first is defined in autograd/, since it works on the tape.
void declare_tape_operators(Declarations& declarations);
void declare_backward_nodes(Declarations& declarations);
void declare_view_gradients(Declarations& declarations);

}  // namespace rushlight::core
