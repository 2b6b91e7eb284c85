/* The C functions as they were first released. One whose type changes in the header conflicts with its line
 * here, where a caller would have been converted in silence. */

#pragma once

#include <rushlight/rushlight.h>

const char* rushlight_version(void);
const char* rushlight_error_message(void);
rushlight_status rushlight_load(const char*, const char* const*, rushlight_module**);
rushlight_status rushlight_load_from_memory(const void*, size_t, const char* const*, rushlight_module**);
rushlight_status rushlight_module_clone(const rushlight_module*, rushlight_module**);
void rushlight_module_free(rushlight_module*);
rushlight_status rushlight_module_method(const rushlight_module*, const char*, rushlight_method**);
rushlight_status rushlight_module_method_names(const rushlight_module*, rushlight_value**);
rushlight_status rushlight_module_missing_operators(const rushlight_module*, rushlight_value**);
rushlight_status rushlight_module_extra_files(const rushlight_module*, rushlight_value**);
rushlight_status rushlight_module_parameters(const rushlight_module*, rushlight_value**);
rushlight_status rushlight_module_get_attribute(const rushlight_module*, const char*, rushlight_value**);
rushlight_status rushlight_module_set_attribute(rushlight_module*, const char*, const rushlight_value*);
rushlight_status rushlight_module_train(rushlight_module*, bool);
rushlight_status rushlight_module_get_rng_state(const rushlight_module*, uint64_t*, uint64_t*);
rushlight_status rushlight_module_set_rng_state(rushlight_module*, uint64_t, uint64_t);
rushlight_status rushlight_module_set_cuda_stream(rushlight_module*, void*);
rushlight_status rushlight_module_counter(const rushlight_module*, const char*, uint64_t*);
rushlight_status rushlight_module_wait_for_compiler(const rushlight_module*);
rushlight_status rushlight_module_save_profile(const rushlight_module*, const char*);
rushlight_status rushlight_module_save(const rushlight_module*, const char*);
rushlight_status rushlight_module_interrupt(rushlight_module*);
void rushlight_method_free(rushlight_method*);
rushlight_status rushlight_method_signature(const rushlight_method*, rushlight_value**);
rushlight_status rushlight_method_graph(const rushlight_method*, const char*, rushlight_value**);
rushlight_status rushlight_prepare(const rushlight_method*, rushlight_value* const*, size_t);
rushlight_status rushlight_call(const rushlight_method*, rushlight_value* const*, size_t, rushlight_value**);
rushlight_status rushlight_call_into(const rushlight_method*, rushlight_value* const*, size_t,
                                     rushlight_value* const*, size_t);
rushlight_status rushlight_vjp(const rushlight_method*, rushlight_value* const*, size_t, const int64_t*,
                               size_t, rushlight_value**, rushlight_recording**);
rushlight_status rushlight_backward(const rushlight_recording*, rushlight_value* const*, size_t,
                                    rushlight_value**, rushlight_value**);
void rushlight_recording_free(rushlight_recording*);
rushlight_status rushlight_value_none(rushlight_value**);
rushlight_status rushlight_value_bool(bool, rushlight_value**);
rushlight_status rushlight_value_int(int64_t, rushlight_value**);
rushlight_status rushlight_value_float(double, rushlight_value**);
rushlight_status rushlight_value_string(const char*, size_t, rushlight_value**);
rushlight_status rushlight_value_tuple(rushlight_value* const*, size_t, rushlight_value**);
rushlight_status rushlight_value_list(rushlight_value* const*, size_t, rushlight_value**);
rushlight_status rushlight_value_dict(rushlight_value* const*, rushlight_value* const*, size_t,
                                      rushlight_value**);
void rushlight_value_free(rushlight_value*);
rushlight_status rushlight_value_kind(const rushlight_value*, rushlight_kind*);
rushlight_status rushlight_value_to_bool(const rushlight_value*, bool*);
rushlight_status rushlight_value_to_int(const rushlight_value*, int64_t*);
rushlight_status rushlight_value_to_double(const rushlight_value*, double*);
rushlight_status rushlight_value_to_string(const rushlight_value*, const char**, size_t*);
rushlight_status rushlight_value_size(const rushlight_value*, size_t*);
rushlight_status rushlight_value_item(const rushlight_value*, size_t, rushlight_value**);
rushlight_status rushlight_value_key(const rushlight_value*, size_t, rushlight_value**);
rushlight_status rushlight_value_at(const rushlight_value*, const char*, rushlight_value**);
rushlight_status rushlight_value_text(const rushlight_value*, rushlight_value**);
rushlight_status rushlight_tensor_zeros(rushlight_dtype, size_t, const int64_t*, rushlight_value**);
rushlight_status rushlight_tensor_clone(const rushlight_value*, rushlight_value**);
rushlight_status rushlight_tensor_borrow(const void*, rushlight_dtype, size_t, const int64_t*, const int64_t*,
                                         uint32_t, rushlight_value**);
rushlight_status rushlight_tensor_set_requires_grad(rushlight_value*, bool);
rushlight_status rushlight_tensor_layout(const rushlight_value*, rushlight_dtype*, size_t*, const int64_t**,
                                         const int64_t**);
rushlight_status rushlight_tensor_read(const rushlight_value*, rushlight_dtype, void*, size_t);
rushlight_status rushlight_tensor_copy_to(const rushlight_value*, rushlight_value*);
rushlight_status rushlight_tensor_data(const rushlight_value*, rushlight_dtype, const void**);
rushlight_status rushlight_tensor_mutable_data(rushlight_value*, rushlight_dtype, void**);
rushlight_status rushlight_tensor_cuda_data(const rushlight_value*, int*, void**);
rushlight_status rushlight_register_operator(const char*, rushlight_operator, void*, const char* const*,
                                             const char*);
rushlight_status rushlight_fail(const char*);
